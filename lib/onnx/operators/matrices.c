/* Matrix products. */
#include "onnx/operators.h"

ts_tensor build_matmul(node *n) {
  operand x = input_operand(n, 0), y = input_operand(n, 1);
  require_same_type(n, &x, &y);
  return ts_matmul(n->b, x.id, y.id);
}

/* Before opset 29, A is a matrix. From then on it has any rank but 0. */
static operand gemm_product(node *n) {
  operand x = input_operand(n, 0), y = input_operand(n, 1);
  require_same_type(n, &x, &y);
  int last = x.shape.rank - 1;
  bool turn_x = node_integer(n, "transA", 0) && last > 0, turn_y = node_integer(n, "transB", 0);
  if (y.shape.rank != 2 || last < 0 || (last != 1 && n->opset < 29) ||
      x.shape.extents[last - turn_x] != y.shape.extents[turn_y])
    NODE_INVALID(n, "the shapes %s and %s cannot be multiplied with transA = %d and transB = %d",
                 shape_text(n->arena, &x.shape), shape_text(n->arena, &y.shape), turn_x, turn_y);

  shape s = x.shape;
  s.extents[last - turn_x] = x.shape.extents[last];
  s.extents[last] = y.shape.extents[!turn_y];
  indices axes = new_axes(n, &s), in_x = axes, in_y = {2};
  ts_expr k = ts_axis(n->b, y.shape.extents[turn_y]);
  in_x.at[last] = axes.at[last - turn_x];
  in_x.at[last - turn_x] = in_y.at[turn_y] = k;
  in_y.at[!turn_y] = axes.at[last];
  ts_expr left = widened(n, element(n, &x, &in_x)), right = widened(n, element(n, &y, &in_y));
  return compute(n, TS_SUM(n->b, ts_mul(n->b, left, right), k), &axes);
}

static ts_expr times(node *n, ts_expr x, ts_type type, double factor) {
  if (factor == 1)
    return x;
  if (!type_is_float(type) && scalar_to_double(type, scalar_from_double(type, factor)) != factor)
    NODE_UNSUPPORTED(n, "an alpha or a beta that is not an exact %s is not supported",
                     ts_type_name(type));
  return ts_mul(n->b, x, number(n, type, factor));
}

ts_tensor build_gemm(node *n) {
  double alpha = node_real(n, "alpha", 1), beta = node_real(n, "beta", 1);
  operand product = gemm_product(n);
  bool adds = node_has_input(n, 2) && beta != 0;
  ts_type type = n->inputs[0]->type;
  if (alpha == 1 && !adds)
    return converted(n, &product, type).id;
  indices axes = new_axes(n, &product.shape);
  ts_expr result = times(n, element(n, &product, &axes), product.type, alpha);
  if (adds) {
    operand addend = input_operand(n, 2);
    require_same_type(n, &(operand){.type = type}, &addend);
    require_broadcast(n, &addend, &product.shape);
    result = ts_add(n->b, result,
                    times(n, widened(n, broadcast_element(n, &addend, &axes)), product.type, beta));
  }
  return compute(n, ts_cast(n->b, type, result), &axes).id;
}

/* Each token's row meets the matrices of the groups that were chosen for it. */
ts_tensor build_grouped_matmul(node *n) {
  ts_builder *b = n->b;
  operand x = float_input(n, 0, 2), weights = input_operand(n, 1), groups = index_input(n, 2);
  require_exact_rank(n, &x, 2);
  require_exact_rank(n, &weights, 3);
  require_exact_rank(n, &groups, 2);
  require_same_type(n, &x, &weights);
  int turned = node_integer(n, "transB", 0) != 0;
  int64_t rows = x.shape.extents[0], depth = x.shape.extents[1];
  int64_t columns = weights.shape.extents[2 - turned];
  shaped_input(n, 1, with_extent(weights.shape, 1 + turned, depth));
  shaped_input(n, 2, with_extent(groups.shape, 0, rows));

  indices axes = new_axes(n, &SHAPE(rows, groups.shape.extents[1], columns));
  ts_expr k = ts_axis(b, depth), column = axes.at[2];
  ts_expr group = ts_cast(b, TS_I64, TS_AT(b, groups.id, axes.at[0], axes.at[1]));
  ts_expr weight = TS_AT(b, weights.id, group, turned ? column : k, turned ? k : column);
  ts_expr sum =
      TS_SUM(b, ts_mul(b, widened(n, TS_AT(b, x.id, axes.at[0], k)), widened(n, weight)), k);
  if (node_has_input(n, 3)) {
    operand bias = shaped_input(n, 3, SHAPE(weights.shape.extents[0], columns));
    sum = ts_add(b, sum, widened(n, TS_AT(b, bias.id, group, column)));
  }
  return compute(n, ts_cast(b, x.type, sum), &axes).id;
}
