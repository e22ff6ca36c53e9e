/* The losses of a classifier, over [N, C, positions...]. */
#include "onnx/operators.h"
#include "onnx/operators/folds.h"

static ts_tensor likelihood_loss(node *n, const operand *log_shares, ts_type type) {
  enum { MEAN, SUM, NONE };
  ts_builder *b = n->b;
  shape s = log_shares->shape;
  s.rank--;
  for (int d = 1; d < s.rank; d++)
    s.extents[d] = s.extents[d + 1];
  operand targets = shaped_input(n, 1, s);
  index_input(n, 1);
  indices axes = new_axes(n, &s);
  ts_expr target = ts_cast(b, TS_I64, element(n, &targets, &axes));
  indices at = insert_index(n, axes, 1, target);
  ts_expr loss = ts_unary(b, TS_NEG, widened(n, element(n, log_shares, &at)));
  ts_expr weight = like(n, loss, 1), zero = like(n, loss, 0);
  if (node_has_input(n, 2))
    weight =
        widened(n, TS_AT(b, shaped_input(n, 2, SHAPE(log_shares->shape.extents[1])).id, target));
  const wire_attribute *ignored = node_attribute(n, "ignore_index", ATTRIBUTE_INTEGER);
  ts_expr counts = ignored ? and_also(n, 0, TS_NE, target, ignored->integer) : 0;
  loss = provided(n, counts, ts_mul(b, loss, weight), zero);

  int reduction = NODE_CHOICE(n, "reduction", "mean", "sum", "none");
  if (reduction == NONE)
    return compute(n, ts_cast(b, type, loss), &axes).id;
  loss = fold_over(n, TS_ADD, loss, &axes);
  if (reduction == MEAN)
    loss = ts_div(b, loss, fold_over(n, TS_ADD, provided(n, counts, weight, zero), &axes));
  return compute(n, ts_cast(b, type, loss), &(indices){0}).id;
}

ts_tensor build_likelihood_loss(node *n) {
  operand x = float_input(n, 0, 2);
  return likelihood_loss(n, &x, x.type);
}

ts_tensor build_cross_entropy_loss(node *n) {
  operand x = float_input(n, 0, 2);
  folding f = fold_axes(n, &x.shape, 1U << 1, true);
  operand log_shares =
      compute(n, log_softmax_of(n, &f, widened(n, element(n, &x, &f.all))), &f.all);
  node_give(n, 1, converted(n, &log_shares, x.type).id);
  return likelihood_loss(n, &log_shares, x.type);
}
