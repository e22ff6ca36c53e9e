/* Plans a program in a test, and checks the plan against the interpreter. */
#pragma once

#include "graph/plan.h"
#include "support/building.h"

/* Fails the arena unless running the kernels one by one gives the program's outputs. */
void check_plan(arena *a, const program *p, const plan *planned, uint64_t seed);
/* The greedy plan, checked likewise. */
const plan *checked_plan(arena *a, const program *p, uint64_t seed);
/* Makes the tensor an output, finishes the builder and does the same. */
const plan *checked_plan_of(arena *a, ts_builder *b, ts_tensor result);

/* Random f32 weights, which differ from call to call. */
ts_tensor random_weights(arena *a, ts_builder *b, uint32_t rank, const int64_t *extents);

/* x op y, where a y of rank 1 runs along the channels, which are dimension 1. */
ts_tensor combine(ts_builder *b, ts_op op, ts_tensor x, ts_tensor y);
ts_tensor apply(ts_builder *b, ts_op op, ts_tensor x);
