/* The steps that move elements about, which several operators share. */
#pragma once

#include "onnx/formula.h"

/* ---- reshapes.c ---- */

/* The shapes must have as many elements. */
operand reshape(node *n, const operand *x, const shape *s);

/* ---- slices.c: there must be at least one part ---- */

operand join(node *n, const operand *all, int count, int axis);
/* Along a new axis. */
operand stack(node *n, const operand *all, int count, int axis);
operand cut_along(node *n, const operand *x, int axis, int64_t start, int64_t count);

/* ---- pads.c ---- */

/* The elements to add around each dimension. Negative ones remove elements. */
typedef struct margins {
  int64_t before[MAX_RANK], after[MAX_RANK];
} margins;

operand pad(node *n, const operand *x, const margins *m, ts_expr filler);

/* What lies beyond the edges of a b c. */
typedef enum edge_rule {
  EDGE_FILL,
  EDGE_REPEAT,  /* a a | a b c */
  EDGE_REFLECT, /* c b | a b c */
  EDGE_WRAP,    /* b c | a b c */
  EDGE_MIRROR,  /* b a | a b c */
} edge_rule;

/* The element that stands at any index. With EDGE_FILL, it is the nearest. */
ts_expr index_within(node *n, ts_expr index, int64_t extent, edge_rule rule);

/* ---- gathers.c ---- */

/* An element as an index, where a negative one counts from the end. */
ts_expr position_at(node *n, const operand *positions, const indices *at, int64_t extent);
/* For the node's second input, of which each element is a position along the axis. */
void require_positions_fit(node *n, const operand *x, const operand *positions, int axis);
/* Of the tuples of indices in the last dimension, which must fit `x` after so many batch axes. */
int tuple_length(node *n, const operand *x, const operand *tuples, int64_t batches);
