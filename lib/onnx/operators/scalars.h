/* Functions of single floats, which several operators share. */
#pragma once

#include "onnx/operators.h"

/* ---- transcendental.c ---- */

ts_expr exp_minus_one(node *n, ts_expr x);
ts_expr log_one_plus(node *n, ts_expr x);
/* log(exp(x) + exp(y)) */
ts_expr log_of_exp_sum(node *n, ts_expr x, ts_expr y);

/* ---- arithmetic.c ---- */

/* Whether the sign is set, as it is in -0. */
ts_expr is_negative(node *n, ts_expr x);
ts_expr is_infinite(node *n, ts_expr x);
ts_expr negated_if(node *n, ts_expr condition, ts_expr x);
/* `x` must not be negative, unless the exponent is whole. */
ts_expr constant_power(node *n, ts_expr x, double exponent);

/* ---- quantization.c: the numbers are of the node's inputs, of which a zero may be left out ----
 */

/* To f32, with one scale for all or one for each index of the axis. */
operand dequantize_along(node *n, const operand *codes, int scale, int zero, int axis);
operand quantize_whole(node *n, const operand *x, int scale, int zero, ts_type type);

/* ---- casts.c ---- */

/* The number that an element of the value stands for. */
ts_expr decoded(node *n, const value *v, ts_expr code);
/* The nearest number of a narrow float type, as its code. It reads the node's "saturate". */
ts_expr narrow_float_code(node *n, const element_type *e, ts_expr x);
/* The least number of a narrow type of integers. The greatest is 2^bits - 1 more. */
static inline int narrow_least(const element_type *e) {
  return e->kind == NARROW_SIGNED ? -(1 << (e->bits - 1)) : 0;
}
/* Hands over the first output, whose elements are of that type or its codes, and returns 0. */
ts_tensor give_as(node *n, const element_type *narrow, ts_expr x, const indices *axes);
