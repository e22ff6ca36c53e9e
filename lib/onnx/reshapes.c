/* Operators that give the same elements another shape. */
#include "onnx/operators.h"

#include <inttypes.h>

/* The shapes have as many elements. Planning simplifies the divisions away where it can. */
static ts_tensor reshape(node *n, const operand *x, const shape *s) {
  ts_builder *b = n->b;
  if (shape_equal(&x->shape, s))
    return x->id;
  if (!shape_elements(s))
    return fill(n, number(n, x->type, 0), s).id;
  indices axes = new_axes(n, s), at = {x->shape.rank};
  ts_expr offset = ts_index(b, 0);
  for (int d = 0; d < s->rank; d++)
    offset = ts_add(b, affine_index(n, offset, s->extents[d], 0), axes.at[d]);
  int64_t stride = 1;
  for (int d = at.rank - 1; d >= 0; d--) {
    ts_expr row = ts_binary(b, TS_FLOOR_DIV, offset, ts_index(b, stride));
    at.at[d] = ts_binary(b, TS_FLOOR_MOD, row, ts_index(b, x->shape.extents[d]));
    stride *= x->shape.extents[d];
  }
  return compute(n, element(n, x, &at), &axes).id;
}

/* 0 copies the input's size unless `allowzero` is set, and -1 takes what is left. */
ts_tensor build_reshape(node *n) {
  operand x = input_operand(n, 0);
  integer_list wanted = node_required_list(n, "shape", 1);
  bool zero_copies = !node_integer(n, "allowzero", 0);
  int64_t *extents = COPY_ARRAY(n->arena, int64_t, wanted.items, wanted.count);
  size_t open = wanted.count;
  for (size_t d = 0; d < wanted.count; d++)
    if (extents[d] == 0 && zero_copies && d < (size_t)x.shape.rank) {
      extents[d] = x.shape.extents[d];
    } else if (extents[d] == -1 && open == wanted.count) {
      open = d;
      extents[d] = 1;
    }
  shape s = checked_shape(n->arena, extents, wanted.count, "its result");
  int64_t elements = shape_elements(&x.shape), known = shape_elements(&s);
  if (open < wanted.count && known)
    s.extents[open] = elements / known;
  if (shape_elements(&s) != elements || (open < wanted.count && !known))
    NODE_INVALID(n, "the shape %s cannot be reshaped to %s", shape_text(n->arena, &x.shape),
                 list_text(n, wanted.items, wanted.count));
  return reshape(n, &x, &s);
}

ts_tensor build_flatten(node *n) {
  operand x = input_operand(n, 0);
  int64_t axis = node_integer(n, "axis", 1);
  int cut = axis == x.shape.rank ? x.shape.rank : node_axis(n, axis, x.shape.rank);
  shape s = {2, {1, 1}};
  for (int d = 0; d < x.shape.rank; d++)
    s.extents[d >= cut] *= x.shape.extents[d];
  return reshape(n, &x, &s);
}

ts_tensor build_squeeze(node *n) {
  operand x = input_operand(n, 0);
  integer_list axes = node_list(n, "axes", 1);
  unsigned listed = node_axis_set(n, axes, x.shape.rank);
  shape s = {0};
  for (int d = 0; d < x.shape.rank; d++) {
    int64_t extent = x.shape.extents[d];
    if (!(axes.count ? listed >> d & 1 : extent == 1))
      s.extents[s.rank++] = extent;
    else if (extent != 1)
      NODE_INVALID(n, "the axis %d has the size %" PRId64 ", not 1", d, extent);
  }
  return reshape(n, &x, &s);
}

ts_tensor build_unsqueeze(node *n) {
  operand x = input_operand(n, 0);
  integer_list axes = node_required_list(n, "axes", 1);
  size_t rank = (size_t)x.shape.rank + axes.count;
  shape s = checked_shape(n->arena, NEW_ARRAY(n->arena, int64_t, rank), rank, "its result");
  unsigned added = node_axis_set(n, axes, s.rank);
  for (int d = 0, next = 0; d < s.rank; d++)
    s.extents[d] = added >> d & 1 ? 1 : x.shape.extents[next++];
  return reshape(n, &x, &s);
}

ts_tensor build_transpose(node *n) {
  operand x = input_operand(n, 0);
  int rank = x.shape.rank;
  integer_list order = node_integers(n, "perm");
  if (order.given && node_axis_set(n, order, rank) != (1U << rank) - 1)
    NODE_INVALID(n, "perm is %s, but the input has %d dimensions",
                 list_text(n, order.items, order.count), rank);
  indices at = new_axes(n, &x.shape), axes = {rank};
  for (int d = 0; d < rank; d++)
    axes.at[d] = at.at[order.given ? node_axis(n, order.items[d], rank) : rank - 1 - d];
  return compute(n, element(n, &x, &at), &axes).id;
}
