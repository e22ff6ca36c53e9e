/* The formulas of the functions that follow from exp, log, tanh, sin, cos and atan. They are
 * arranged so that nothing cancels near 0 or 1, and nothing overflows before the result does. */
#include "onnx/operators/scalars.h"

#include <math.h>

/* From here on, 1 is lost beside the square of any float. */
static const double LARGE = 1e9;

static ts_expr root(node *n, ts_expr x) { return ts_unary(n->b, TS_SQRT, x); }
static ts_expr size_of(node *n, ts_expr x) { return ts_unary(n->b, TS_ABS, x); }

/* exp x = (1 + t) / (1 - t), where t = tanh(x / 2). */
ts_expr exp_minus_one(node *n, ts_expr x) {
  ts_expr t = ts_unary(n->b, TS_TANH, by(n, x, TS_MUL, 0.5));
  ts_expr near = ts_div(n->b, ts_add(n->b, t, t), from(n, 1, TS_SUB, t));
  ts_expr far = by(n, ts_unary(n->b, TS_EXP, x), TS_SUB, 1);
  ts_expr tiny = by(n, size_of(n, x), TS_LT, 1 / (LARGE * LARGE));
  return ts_select(n->b, tiny, x, ts_select(n->b, by(n, x, TS_LT, 1), near, far));
}

/* log(u) / (u - 1) hardly changes with the rounding of u = 1 + x. */
ts_expr log_one_plus(node *n, ts_expr x) {
  ts_expr u = by(n, x, TS_ADD, 1), logarithm = ts_unary(n->b, TS_LOG, u);
  ts_expr mended = ts_mul(n->b, logarithm, ts_div(n->b, x, by(n, u, TS_SUB, 1)));
  return ts_select(n->b, by(n, u, TS_EQ, 1), x,
                   ts_select(n->b, by(n, x, TS_GT, 1), logarithm, mended));
}

ts_expr log_of_exp_sum(node *n, ts_expr x, ts_expr y) {
  ts_expr most = ts_max(n->b, x, y), gap = ts_sub(n->b, ts_min(n->b, x, y), most);
  ts_expr sum = ts_add(n->b, most, log_one_plus(n, ts_unary(n->b, TS_EXP, gap)));
  return ts_select(n->b, is_infinite(n, most), most, sum);
}

ts_expr expm1_formula(node *n, const ts_expr *x) { return exp_minus_one(n, *x); }
ts_expr log1p_formula(node *n, const ts_expr *x) { return log_one_plus(n, *x); }

ts_expr tangent(node *n, const ts_expr *x) {
  return ts_div(n->b, ts_unary(n->b, TS_SIN, *x), ts_unary(n->b, TS_COS, *x));
}

ts_expr arcsine(node *n, const ts_expr *x) {
  ts_expr cosine = root(n, ts_mul(n->b, from(n, 1, TS_SUB, *x), by(n, *x, TS_ADD, 1)));
  return ts_unary(n->b, TS_ATAN, ts_div(n->b, *x, cosine));
}

ts_expr arccosine(node *n, const ts_expr *x) {
  ts_expr half = root(n, ts_div(n->b, from(n, 1, TS_SUB, *x), by(n, *x, TS_ADD, 1)));
  return by(n, ts_unary(n->b, TS_ATAN, half), TS_MUL, 2);
}

ts_expr hyperbolic_cosine(node *n, const ts_expr *x) {
  ts_expr h = ts_unary(n->b, TS_EXP, by(n, size_of(n, *x), TS_MUL, 0.5));
  return ts_add(n->b, ts_mul(n->b, by(n, h, TS_MUL, 0.5), h),
                from(n, 0.5, TS_DIV, ts_mul(n->b, h, h)));
}

ts_expr hyperbolic_sine(node *n, const ts_expr *x) {
  return ts_mul(n->b, ts_unary(n->b, TS_TANH, *x), hyperbolic_cosine(n, x));
}

/* log(1 + excess), where that is about log(2 size) for a large size. */
static ts_expr log_of_about_twice(node *n, ts_expr size, ts_expr excess) {
  ts_expr far = by(n, ts_unary(n->b, TS_LOG, size), TS_ADD, M_LN2);
  return ts_select(n->b, by(n, size, TS_GT, LARGE), far, log_one_plus(n, excess));
}

ts_expr area_sine(node *n, const ts_expr *x) {
  ts_expr size = size_of(n, *x), square = ts_mul(n->b, *x, *x);
  ts_expr rest = ts_div(n->b, square, by(n, root(n, by(n, square, TS_ADD, 1)), TS_ADD, 1));
  return negated_if(n, is_negative(n, *x), log_of_about_twice(n, size, ts_add(n->b, size, rest)));
}

ts_expr area_cosine(node *n, const ts_expr *x) {
  ts_expr above = by(n, *x, TS_SUB, 1);
  ts_expr sine = ts_mul(n->b, root(n, above), root(n, by(n, *x, TS_ADD, 1)));
  return log_of_about_twice(n, *x, ts_add(n->b, above, sine));
}

ts_expr area_tangent(node *n, const ts_expr *x) {
  ts_expr size = size_of(n, *x);
  ts_expr excess = ts_div(n->b, ts_add(n->b, size, size), from(n, 1, TS_SUB, size));
  return negated_if(n, is_negative(n, *x), by(n, log_one_plus(n, excess), TS_MUL, 0.5));
}
