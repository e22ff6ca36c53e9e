/* Conversions between numbers and their codes, which several operators share. */
#pragma once

#include "onnx/formula.h"

/* ---- quantization.c: `scale` and `zero` number inputs, and the zero may be left out ---- */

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
