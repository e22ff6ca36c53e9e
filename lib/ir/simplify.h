/* Simplifies and bounds i64 index expressions, and the conditions on them. */
#pragma once

#include "ir/program.h"

/* Both ends are included. A value that is unknown, or may have wrapped, has every i64. */
typedef struct interval {
  int64_t low, high;
} interval;

/* What is known at a place in a program. Facts are immutable, and null knows nothing. */
typedef struct facts facts;

const facts *assume_range(arena *a, const facts *known, const expr *e, int64_t low, int64_t high);
/* Learns what it can from a condition's being true, or false. */
const facts *assume(arena *a, const facts *known, const expr *condition, bool truth);
/* Variable `first` + d runs over extent d of the shape. */
const facts *assume_axes(arena *a, const facts *known, int first, const shape *s);

static inline const facts *assume_stage_axes(arena *a, const stage *s) {
  return assume_axes(a, assume_axes(a, NULL, 0, &s->space), s->space.rank, &s->reduction);
}

/* An equal expression, of any type, with its indices in canonical form. Floats are left alone. */
const expr *simplify(arena *a, const facts *known, const expr *e);
interval bounds(arena *a, const facts *known, const expr *e);
/* Whether the condition certainly holds. */
bool prove(arena *a, const facts *known, const expr *condition);
