/* Operators that fold each prefix of an axis. */
#include "onnx/operators/scalars.h"

typedef struct prefixes {
  int axis;
  int direction; /* 1 if a prefix ends at its element, and -1 if it starts there */
} prefixes;

/* The index so many elements back, and whether it exists. */
static indices back(node *n, prefixes p, const operand *x, const indices *axes, int64_t distance,
                    ts_expr *exists) {
  ts_expr index = affine_index(n, axes->at[p.axis], 1, -p.direction * distance);
  *exists = p.direction > 0 ? and_also(n, 0, TS_GE, index, 0)
                            : and_also(n, 0, TS_LT, index, x->shape.extents[p.axis]);
  return with_index(*axes, p.axis, index);
}

/* Each round doubles the span that an element covers. An `op` of TS_LOG sums exponentials. */
static operand fold_prefixes(node *n, prefixes p, const operand *x, ts_op op) {
  operand sums = converted(n, x, working_type(x->type));
  indices axes = new_axes(n, &x->shape);
  for (int64_t distance = 1; distance < x->shape.extents[p.axis]; distance *= 2) {
    ts_expr exists, own = element(n, &sums, &axes);
    indices at = back(n, p, x, &axes, distance, &exists);
    ts_expr earlier = element(n, &sums, &at);
    ts_expr merged =
        op == TS_LOG ? log_of_exp_sum(n, earlier, own) : ts_binary(n->b, op, earlier, own);
    sums = compute(n, ts_select(n->b, exists, merged, own), &axes);
  }
  return converted(n, &sums, x->type);
}

ts_tensor build_cumulative(node *n) {
  operand x = input_operand(n, 0);
  prefixes p = {node_axis(n, node_known_integer(n, 1), x.shape.rank),
                node_integer(n, "reverse", 0) ? -1 : 1};
  operand sums = fold_prefixes(n, p, &x, n->row->op);
  if (!node_integer(n, "exclusive", 0))
    return sums.id;
  ts_expr exists;
  indices axes = new_axes(n, &x.shape), at = back(n, p, &x, &axes, 1, &exists);
  ts_expr identity = number(n, x.type, n->row->op == TS_MUL);
  return compute(n, ts_select(n->b, exists, element(n, &sums, &at), identity), &axes).id;
}

ts_tensor build_log_cumulative(node *n) {
  operand x = float_input(n, 0, 1);
  prefixes p = {node_axis(n, node_integer(n, "axis", 0), x.shape.rank), 1};
  return fold_prefixes(n, p, &x, TS_LOG).id;
}
