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
