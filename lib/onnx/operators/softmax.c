/* Softmax and its logarithm. The maximum is taken out first, so that no exponential overflows. */
#include "onnx/operators/folds.h"
#include "onnx/operators/scalars.h"

#include <math.h>

static ts_expr below_peak(node *n, const folding *f, ts_expr score, bool spares_masked) {
  operand peaks = folded(n, f, TS_MAX, score);
  ts_expr peak = spread(n, f, &peaks);
  if (spares_masked)
    peak = ts_select(n->b, by(n, peak, TS_EQ, -INFINITY), like(n, peak, 0), peak);
  return ts_sub(n->b, score, peak);
}

/* Each row takes one division, rather than one for each element. */
ts_expr softmax_of(node *n, const folding *f, ts_expr score, bool spares_masked) {
  ts_expr excess = below_peak(n, f, score, spares_masked);
  operand weights = compute(n, ts_unary(n->b, TS_EXP, excess), &f->all);
  ts_expr weight = element(n, &weights, &f->all);
  operand totals = folded(n, f, TS_ADD, weight);
  ts_expr total = element(n, &totals, &f->kept);
  if (spares_masked)
    total = ts_select(n->b, by(n, total, TS_EQ, 0), like(n, total, 1), total);
  operand inverses = compute(n, from(n, 1, TS_DIV, total), &f->kept);
  return ts_mul(n->b, weight, spread(n, f, &inverses));
}

/* The peak's term is 1, beside which the others may be tiny. So narrower floats are summed in f64,
 * and the sum of f64 terms leaves that 1 out. */
static ts_expr log_of_total(node *n, const folding *f, ts_expr excess) {
  ts_builder *b = n->b;
  ts_expr term = ts_cast(b, TS_F64, ts_unary(b, TS_EXP, excess));
  if (builder_type(b, excess) != TS_F64)
    return ts_unary(b, TS_LOG, fold_over(n, TS_ADD, term, &f->folded));
  ts_expr is_peak = ts_cast(b, TS_F64, by(n, excess, TS_EQ, 0));
  ts_expr further_peaks = by(n, fold_over(n, TS_ADD, is_peak, &f->folded), TS_SUB, 1);
  return log_one_plus(
      n, ts_add(b, fold_over(n, TS_ADD, ts_sub(b, term, is_peak), &f->folded), further_peaks));
}

ts_expr log_softmax_of(node *n, const folding *f, ts_expr score) {
  ts_expr excess = below_peak(n, f, score, false);
  operand logarithms =
      compute(n, ts_cast(n->b, builder_type(n->b, score), log_of_total(n, f, excess)), &f->kept);
  return ts_sub(n->b, excess, spread(n, f, &logarithms));
}

/* Before opset 13, the axis and all after it make up one row. */
unsigned row_axes(node *n, int rank) {
  int axis = node_axis(n, node_integer(n, "axis", n->opset < 13 ? 1 : -1), rank);
  return n->opset < 13 ? axes_from(axis, rank) : 1U << axis;
}

ts_tensor build_softmax(node *n) {
  operand x = float_input(n, 0, 0);
  folding f = fold_axes(n, &x.shape, row_axes(n, x.shape.rank), true);
  ts_expr score = widened(n, element(n, &x, &f.all));
  ts_expr y = n->row->op == TS_LOG ? log_softmax_of(n, &f, score) : softmax_of(n, &f, score, false);
  return compute(n, ts_cast(n->b, x.type, y), &f.all).id;
}
