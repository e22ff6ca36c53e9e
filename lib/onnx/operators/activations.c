/* The formulas of the activation functions. */
#include "onnx/operators/scalars.h"

#include <math.h>

static ts_expr below_zero(node *n, ts_expr x, ts_expr instead) {
  return ts_select(n->b, by(n, x, TS_LT, 0), instead, x);
}

ts_expr relu(node *n, const ts_expr *x) { return by(n, *x, TS_MAX, 0); }

ts_expr leaky_relu(node *n, const ts_expr *x) {
  return below_zero(n, *x, by(n, *x, TS_MUL, node_real(n, "alpha", 0.01F)));
}

ts_expr parametric_relu(node *n, const ts_expr *x) {
  return below_zero(n, x[0], ts_mul(n->b, x[0], x[1]));
}

ts_expr thresholded_relu(node *n, const ts_expr *x) {
  return ts_select(n->b, by(n, *x, TS_GT, node_real(n, "alpha", 1)), *x, like(n, *x, 0));
}

static ts_expr exponential_unit(node *n, ts_expr x, double height, double width) {
  return below_zero(n, x, by(n, exp_minus_one(n, by(n, x, TS_MUL, 1 / width)), TS_MUL, height));
}

ts_expr elu(node *n, const ts_expr *x) {
  return exponential_unit(n, *x, node_real(n, "alpha", 1), 1);
}

ts_expr celu(node *n, const ts_expr *x) {
  double alpha = node_real(n, "alpha", 1);
  return exponential_unit(n, *x, alpha, alpha);
}

ts_expr selu(node *n, const ts_expr *x) {
  ts_expr unit = exponential_unit(n, *x, node_real(n, "alpha", 1.67326319F), 1);
  return by(n, unit, TS_MUL, node_real(n, "gamma", 1.05070102F));
}

/* size / (1 + exp(-x)) */
static ts_expr gated(node *n, ts_expr size, ts_expr x) {
  return ts_div(n->b, size, by(n, ts_unary(n->b, TS_EXP, ts_unary(n->b, TS_NEG, x)), TS_ADD, 1));
}

ts_expr sigmoid(node *n, const ts_expr *x) { return gated(n, like(n, *x, 1), *x); }

ts_expr swish(node *n, const ts_expr *x) {
  return gated(n, *x, by(n, *x, TS_MUL, node_real(n, "alpha", 1)));
}

static ts_expr ramp(node *n, ts_expr x, double slope, double offset) {
  return clamped(n, by(n, by(n, x, TS_MUL, slope), TS_ADD, offset), 0, 1);
}

ts_expr hard_sigmoid(node *n, const ts_expr *x) {
  return ramp(n, *x, node_real(n, "alpha", 0.2F), node_real(n, "beta", 0.5));
}

ts_expr hard_swish(node *n, const ts_expr *x) {
  return ts_mul(n->b, *x, ramp(n, *x, 1.0 / 6, 0.5));
}

/* (1 + tanh u) / 2 is the sigmoid of 2u, which costs less and does not cancel. */
ts_expr gelu(node *n, const ts_expr *x) {
  ts_builder *b = n->b;
  if (NODE_CHOICE(n, "approximate", "none", "tanh")) {
    ts_expr bend = by(n, by(n, ts_mul(b, *x, *x), TS_MUL, 0.044715), TS_ADD, 1);
    return gated(n, *x, ts_mul(b, by(n, *x, TS_MUL, M_SQRT2 * M_2_SQRTPI), bend));
  }
  ts_expr share = by(n, ts_unary(b, TS_ERF, by(n, *x, TS_MUL, M_SQRT1_2)), TS_ADD, 1);
  return ts_mul(b, by(n, *x, TS_MUL, 0.5), share);
}

ts_expr gelu_gate(node *n, const ts_expr *x) { return ts_mul(n->b, gelu(n, x), x[1]); }
ts_expr swish_gate(node *n, const ts_expr *x) { return ts_mul(n->b, swish(n, x), x[1]); }

ts_expr softplus(node *n, const ts_expr *x) { return log_of_exp_sum(n, *x, like(n, *x, 0)); }

/* With e = exp x, tanh(log(1 + e)) = e (e + 2) / (e (e + 2) + 2), which is 1 long before x = 40. */
ts_expr mish(node *n, const ts_expr *x) {
  ts_expr e = ts_unary(n->b, TS_EXP, by(n, *x, TS_MIN, 40));
  ts_expr grown = ts_mul(n->b, e, by(n, e, TS_ADD, 2));
  return ts_mul(n->b, *x, ts_div(n->b, grown, by(n, grown, TS_ADD, 2)));
}

ts_expr softsign(node *n, const ts_expr *x) {
  return ts_div(n->b, *x, by(n, ts_unary(n->b, TS_ABS, *x), TS_ADD, 1));
}

ts_expr shrink(node *n, const ts_expr *x) {
  double threshold = node_real(n, "lambd", 0.5), bias = node_real(n, "bias", 0);
  ts_expr real = type_is_float(builder_type(n->b, *x)) ? *x : ts_cast(n->b, TS_F64, *x);
  ts_expr rest =
      ts_select(n->b, by(n, real, TS_GT, threshold), by(n, real, TS_SUB, bias), like(n, real, 0));
  return ts_select(n->b, by(n, real, TS_LT, -threshold), by(n, real, TS_ADD, bias), rest);
}
