/* The vocabulary in which operators write their stages: tensors that know their shape, whole lists
 * of indices, broadcasting, and arithmetic with plain numbers. */
#pragma once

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

/* ---- Operands ---- */

static inline ts_tensor value_as_constant(ts_builder *b, const value *v) {
  return builder_lasting_constant(b, v->name, v->type, &v->shape, v->data);
}

/* Fails with the builder's error, if it has latched one. */
operand operand_of(node *n, ts_tensor id);
operand value_operand(node *n, value *v);
/* These fail if the input is left out. */
operand input_operand(node *n, int input);
operand float_input(node *n, int input, int least_rank);
/* One whose elements are i32 or i64. */
operand index_input(node *n, int input);
operand shaped_input(node *n, int input, shape expected);
/* The value of an input that has one element, of this type. */
ts_expr input_scalar(node *n, int input, ts_type type);
/* A constant of the operator's own making. */
operand table(node *n, ts_type type, shape s, const void *data);

void require_same_type(node *n, const operand *x, const operand *y);
void require_float(node *n, const operand *x);
void require_rank(node *n, const operand *x, int least);
void require_exact_rank(node *n, const operand *x, int rank);
/* That `x` broadcasts to the shape without stretching it. */
void require_broadcast(node *n, const operand *x, const shape *to);

/* The type for the steps inside an operator, since narrow floats would overflow or lose digits. */
static inline ts_type working_type(ts_type type) { return type_is_half(type) ? TS_F32 : type; }

/* ---- Shapes and indices ---- */

#define SHAPE(...) ((shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define INDICES(...) ((indices){COUNT_OF(((ts_expr[]){__VA_ARGS__})), {__VA_ARGS__}})

shape with_extent(shape s, int axis, int64_t extent);
shape broadcast_shapes(node *n, const shape *x, const shape *y);
/* x * y, for sizes that must stay within the limit on elements. */
int64_t size_product(node *n, int64_t x, int64_t y);

indices new_axes(node *n, const shape *s);
indices with_index(indices at, int axis, ts_expr index);
indices without_index(indices at, int axis);
indices insert_index(node *n, indices at, int axis, ts_expr index);
/* Returns the index. */
ts_expr append_index(node *n, indices *list, ts_expr index);
/* The row-major offset of the indices from `first` on. */
ts_expr flat_index(node *n, const indices *at, const shape *s, int first);
/* An index that is loaded, so that the steps of an unrolled loop make equal kernels. */
ts_expr step_index(node *n, int64_t number);

/* ---- Scalars ---- */

ts_expr literal(node *n, ts_type type, scalar x);
ts_expr number(node *n, ts_type type, double x);
/* A number of the type of `x`. */
ts_expr like(node *n, ts_expr x, double c);
/* x op c, and c op x. */
ts_expr by(node *n, ts_expr x, ts_op op, double c);
ts_expr from(node *n, double c, ts_op op, ts_expr x);
ts_expr clamped(node *n, ts_expr x, double low, double high);
/* Cast to its working type. */
ts_expr widened(node *n, ts_expr x);
ts_expr is_nan(node *n, ts_expr x);
/* index * scale + offset */
ts_expr affine_index(node *n, ts_expr index, int64_t scale, int64_t offset);
/* Either condition may be 0, which means true. */
ts_expr both(node *n, ts_expr x, ts_expr y);
/* Joins the comparison of an index with a limit to a condition, or to none if that is 0. */
ts_expr and_also(node *n, ts_expr condition, ts_op comparison, ts_expr axis, int64_t limit);
/* As ts_select, but a condition of 0 always holds. */
ts_expr provided(node *n, ts_expr condition, ts_expr then, ts_expr otherwise);

/* ---- Stages ---- */

ts_expr element(node *n, const operand *x, const indices *at);
/* Aligns the last dimensions, and repeats those of size 1, as NumPy does. */
ts_expr broadcast_element(node *n, const operand *x, const indices *at);
ts_expr fold_over(node *n, ts_op op, ts_expr term, const indices *axes);

operand compute(node *n, ts_expr formula, const indices *axes);
operand fill(node *n, ts_expr formula, const shape *s);
operand converted(node *n, const operand *x, ts_type type);
