/* An i64 expression as a sum of scaled atoms: the canonical form of an index. */
#pragma once

#include "ir/expr.h"

typedef struct term {
  const expr *atom; /* anything but a constant, a sum or a multiple */
  int64_t scale;    /* never 0 */
} term;

/* The terms are distinct, and sorted by their innermost variable. The arithmetic wraps, as the
 * expression's own does. It starts as {0}, and only linear_add and linear_add_expr change it. */
typedef struct linear {
  term *terms;
  int count;
  int64_t constant;
} linear;

static inline bool expr_is_index(const expr *e) { return e->type == TS_I64 && e->lanes == 1; }

/* Whether it is x op c, for a constant c > 0. */
static inline bool expr_is_by_constant(const expr *e, opcode op) {
  return e->op == op && e->args[1]->op == OP_CONSTANT && e->args[1]->integer > 0;
}

linear linear_of(arena *a, const expr *e);
linear linear_difference(arena *a, const expr *x, const expr *y);
void linear_add_expr(arena *a, linear *sum, const expr *e, int64_t scale);
void linear_add(arena *a, linear *sum, const linear *other, int64_t scale);
const expr *linear_expr(arena *a, const linear *sum);

/* The place of an atom among the terms, or -1. */
int linear_find(const linear *sum, const expr *atom);
/* The k for which `sum` has k times each term of `part`, or 0 if there is none. */
int64_t linear_multiple(const linear *sum, const linear *part);
/* The greatest common divisor of the scales, or 0 if there are none. */
int64_t linear_step(const linear *sum);
/* Gives false if the variable is inside an atom. Otherwise `stride` is its scale, perhaps 0. */
bool linear_stride(const linear *sum, int variable, int64_t *stride);
