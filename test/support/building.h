/* Builds programs in tests. */
#pragma once

#include "graph/plan.h"
#include "ir/builder.h"

/* The rank and extents that ts_input and ts_constant take. */
#define SHAPE(...)                                                                                 \
  (uint32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

/* Finishes the builder into a program that lives as long as the arena, or fails the arena. */
const ts_program *finish_in(arena *a, ts_builder *b);

/* y[i] = -x[i], in f32. */
const ts_program *negation_program(arena *a, int64_t length);

/* The greedy plan. */
const plan *plan_program(arena *a, const program *p);

/* The value and index of the greatest element along the axis; of equal ones, the first. */
void build_argmax(ts_builder *b, ts_type type, ts_expr value, ts_expr axis, ts_expr results[2]);
