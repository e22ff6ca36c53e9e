/* The vocabulary in which operators write their stages: tensors that know their shape, whole lists
 * of indices, broadcasting and padding. */
#pragma once

#include "ir/scalar.h"
#include "onnx/node.h"

typedef struct operand {
  ts_tensor id;
  ts_type type;
  shape shape;
} operand;

typedef struct indices {
  int rank;
  ts_expr at[MAX_RANK];
} indices;

/* Fails with the builder's error, if it has latched one. */
operand operand_of(node *n, ts_tensor id);
/* Fails if the input is left out. */
operand input_operand(node *n, int input);
/* The value of an input that has one element, of this type. */
ts_expr input_scalar(node *n, int input, ts_type type);
void require_same_type(node *n, const operand *x, const operand *y);
void require_float(node *n, const operand *x);
void require_rank(node *n, const operand *x, int least);

/* The type for the steps inside an operator, since narrow floats would overflow or lose digits. */
static inline ts_type working_type(ts_type type) { return type_is_half(type) ? TS_F32 : type; }

ts_expr literal(node *n, ts_type type, scalar x);
ts_expr number(node *n, ts_type type, double x);
/* index * scale + offset */
ts_expr affine_index(node *n, ts_expr index, int64_t scale, int64_t offset);
/* Joins the comparison of an index with a limit to a condition, or to none if that is 0. */
ts_expr and_also(node *n, ts_expr condition, ts_op comparison, ts_expr axis, int64_t limit);

indices new_axes(node *n, const shape *s);
ts_expr element(node *n, const operand *x, const indices *at);
/* Aligns the last dimensions, and repeats those of size 1, as NumPy does. */
ts_expr broadcast_element(node *n, const operand *x, const indices *at);
shape broadcast_shapes(node *n, const shape *x, const shape *y);

/* A new tensor, named after the node's output. */
operand compute(node *n, ts_expr formula, const indices *axes);
operand fill(node *n, ts_expr formula, const shape *s);

/* The elements to add around each dimension. Negative ones remove elements. */
typedef struct margins {
  int64_t before[MAX_RANK], after[MAX_RANK];
} margins;

operand pad(node *n, const operand *x, const margins *m, ts_expr filler);
