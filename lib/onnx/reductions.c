/* Operators that fold whole axes. */
#include "onnx/operators.h"
#include "onnx/wire.h"

typedef struct reduction {
  unsigned axes; /* as bits */
  bool keep;     /* whether they stay, with size 1 */
} reduction;

static unsigned axes_from(int first, int rank) { return (1U << rank) - (1U << first); }

/* Folds the elements, after casting them to `type`. */
static operand fold(node *n, const operand *x, reduction r, ts_op op, ts_type type) {
  indices all = new_axes(n, &x->shape), kept = {0}, folded = {0};
  for (int d = 0; d < all.rank; d++) {
    bool folds = r.axes >> d & 1;
    if (folds)
      folded.at[folded.rank++] = all.at[d];
    if (!folds || r.keep)
      kept.at[kept.rank++] = folds ? ts_axis(n->b, 1) : all.at[d];
  }
  ts_expr term = ts_cast(n->b, type, element(n, x, &all));
  return compute(n, ts_reduce(n->b, op, term, (uint32_t)folded.rank, folded.at), &kept);
}

static operand mean(node *n, const operand *x, reduction r, ts_type type) {
  operand sum = fold(n, x, r, TS_ADD, working_type(x->type));
  double count = 1;
  for (int d = 0; d < x->shape.rank; d++)
    count *= r.axes >> d & 1 ? (double)x->shape.extents[d] : 1;
  indices axes = new_axes(n, &sum.shape);
  ts_expr quotient = ts_div(n->b, element(n, &sum, &axes), number(n, sum.type, count));
  return compute(n, ts_cast(n->b, type, quotient), &axes);
}

static reduction read_reduction(node *n, int rank) {
  integer_list axes = node_list(n, "axes", 1);
  bool all = !node_integer(n, "noop_with_empty_axes", 0) && !axes.count;
  unsigned set = all ? axes_from(0, rank) : node_axis_set(n, axes, rank);
  return (reduction){set, node_integer(n, "keepdims", 1)};
}

ts_tensor build_reduce(node *n) {
  operand x = input_operand(n, 0);
  ts_op op = n->row->op;
  if (x.type == TS_BOOL && op != TS_ADD)
    op = op == TS_MAX ? TS_OR : TS_AND;
  return fold(n, &x, read_reduction(n, x.shape.rank), op, x.type).id;
}

ts_tensor build_reduce_mean(node *n) {
  operand x = input_operand(n, 0);
  return mean(n, &x, read_reduction(n, x.shape.rank), x.type).id;
}

static reduction over_space(node *n, const operand *x) {
  require_rank(n, x, 2);
  return (reduction){axes_from(2, x->shape.rank), true};
}

ts_tensor build_global_average_pool(node *n) {
  operand x = input_operand(n, 0);
  return mean(n, &x, over_space(n, &x), x.type).id;
}

ts_tensor build_global_max_pool(node *n) {
  operand x = input_operand(n, 0);
  return fold(n, &x, over_space(n, &x), TS_MAX, x.type).id;
}

/* The maximum is subtracted first, so that no exponential overflows. */
static operand softmax(node *n, const operand *x, unsigned over) {
  ts_builder *b = n->b;
  require_float(n, x);
  ts_type type = working_type(x->type);
  reduction r = {over, true};
  indices axes = new_axes(n, &x->shape);
  operand peak = fold(n, x, r, TS_MAX, type);
  ts_expr score = ts_cast(b, type, element(n, x, &axes));
  ts_expr excess = ts_sub(b, score, broadcast_element(n, &peak, &axes));
  operand weights = compute(n, ts_unary(b, TS_EXP, excess), &axes);
  operand total = fold(n, &weights, r, TS_ADD, type);
  ts_expr weight = element(n, &weights, &axes);
  ts_expr share = ts_div(b, weight, broadcast_element(n, &total, &axes));
  return compute(n, ts_cast(b, x->type, share), &axes);
}

/* Before opset 13, the axis and all after it make up one row. */
ts_tensor build_softmax_of_rows(node *n) {
  operand x = input_operand(n, 0);
  int first = node_axis(n, node_integer(n, "axis", 1), x.shape.rank);
  return softmax(n, &x, axes_from(first, x.shape.rank)).id;
}

ts_tensor build_softmax(node *n) {
  operand x = input_operand(n, 0);
  return softmax(n, &x, 1U << node_axis(n, node_integer(n, "axis", -1), x.shape.rank)).id;
}

/* The element of a scale or a bias, which may not stretch the input. */
static ts_expr layer_parameter(node *n, int input, const operand *x, const indices *axes) {
  operand parameter = input_operand(n, input);
  require_same_type(n, x, &parameter);
  shape both = broadcast_shapes(n, &x->shape, &parameter.shape);
  if (!shape_equal(&both, &x->shape))
    NODE_INVALID(n, "the shape %s does not broadcast to the input's, %s",
                 shape_text(n->arena, &parameter.shape), shape_text(n->arena, &x->shape));
  return ts_cast(n->b, working_type(x->type), broadcast_element(n, &parameter, axes));
}

static operand inverse_deviation(node *n, const operand *squares, reduction r) {
  ts_type type = squares->type;
  operand variance = mean(n, squares, r, type);
  indices axes = new_axes(n, &variance.shape);
  ts_expr epsilon = number(n, type, node_real(n, "epsilon", 1e-5F));
  ts_expr root = ts_unary(n->b, TS_SQRT, ts_add(n->b, element(n, &variance, &axes), epsilon));
  return compute(n, ts_div(n->b, number(n, type, 1), root), &axes);
}

static ts_tensor stashed(node *n, const operand *statistic) {
  ts_type type = wire_element_type(n->arena, node_integer(n, "stash_type", 1), "its stash");
  if (!type_is_float(type))
    NODE_INVALID(n, "stash_type is %s, but must be a float", ts_type_name(type));
  if (type == statistic->type)
    return statistic->id;
  indices axes = new_axes(n, &statistic->shape);
  return compute(n, ts_cast(n->b, type, element(n, statistic, &axes)), &axes).id;
}

/* The mean is subtracted before squaring, so that a large one does not swamp the variance. */
ts_tensor build_layer_normalization(node *n) {
  ts_builder *b = n->b;
  operand x = input_operand(n, 0);
  require_float(n, &x);
  int first = node_axis(n, node_integer(n, "axis", -1), x.shape.rank);
  reduction r = {axes_from(first, x.shape.rank), true};
  operand centre = mean(n, &x, r, working_type(x.type));
  indices axes = new_axes(n, &x.shape);
  ts_expr offset = ts_sub(b, ts_cast(b, centre.type, element(n, &x, &axes)),
                          broadcast_element(n, &centre, &axes));
  operand squares = compute(n, ts_mul(b, offset, offset), &axes);
  operand inverse = inverse_deviation(n, &squares, r);
  n->further[0] = stashed(n, &centre);
  n->further[1] = stashed(n, &inverse);
  ts_expr y = ts_mul(b, offset, broadcast_element(n, &inverse, &axes));
  y = ts_mul(b, y, layer_parameter(n, 1, &x, &axes));
  if (node_has_input(n, 2))
    y = ts_add(b, y, layer_parameter(n, 2, &x, &axes));
  return compute(n, ts_cast(b, x.type, y), &axes).id;
}
