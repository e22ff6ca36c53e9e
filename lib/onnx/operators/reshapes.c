/* Operators that give the same elements another shape. */
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

/* Planning simplifies the divisions away where it can. */
operand reshape(node *n, const operand *x, const shape *s) {
  ts_builder *b = n->b;
  if (shape_equal(&x->shape, s))
    return *x;
  if (!shape_elements(s))
    return fill(n, number(n, x->type, 0), s);
  indices axes = new_axes(n, s), at = {x->shape.rank};
  ts_expr offset = flat_index(n, &axes, s, 0);
  int64_t stride = 1;
  for (int d = at.rank - 1; d >= 0; d--) {
    ts_expr row = ts_binary(b, TS_FLOOR_DIV, offset, ts_index(b, stride));
    at.at[d] = ts_binary(b, TS_FLOOR_MOD, row, ts_index(b, x->shape.extents[d]));
    stride *= x->shape.extents[d];
  }
  return compute(n, element(n, x, &at), &axes);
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
  return reshape(n, &x, &s).id;
}

ts_tensor build_flatten(node *n) {
  operand x = input_operand(n, 0);
  int64_t axis = node_integer(n, "axis", 1);
  int cut = axis == x.shape.rank ? x.shape.rank : node_axis(n, axis, x.shape.rank);
  shape s = {2, {1, 1}};
  for (int d = 0; d < x.shape.rank; d++)
    s.extents[d >= cut] *= x.shape.extents[d];
  return reshape(n, &x, &s).id;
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
  return reshape(n, &x, &s).id;
}

ts_tensor build_unsqueeze(node *n) {
  operand x = input_operand(n, 0);
  integer_list axes = node_required_list(n, "axes", 1);
  size_t rank = (size_t)x.shape.rank + axes.count;
  shape s = checked_shape(n->arena, NEW_ARRAY(n->arena, int64_t, rank), rank, "its result");
  unsigned added = node_axis_set(n, axes, s.rank);
  for (int d = 0, next = 0; d < s.rank; d++)
    s.extents[d] = added >> d & 1 ? 1 : x.shape.extents[next++];
  return reshape(n, &x, &s).id;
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

ts_tensor build_expand(node *n) {
  operand x = input_operand(n, 0);
  integer_list extents = node_required_list(n, "shape", 1);
  shape wanted = checked_shape(n->arena, extents.items, extents.count, "its result");
  wanted = broadcast_shapes(n, &x.shape, &wanted);
  if (shape_equal(&wanted, &x.shape))
    return x.id;
  indices axes = new_axes(n, &wanted);
  return compute(n, broadcast_element(n, &x, &axes), &axes).id;
}

/* ---- Between depth and space ---- */

typedef struct blocking {
  operand x;
  int64_t size;
  bool depth_first; /* whether the place in a block is the slower part of a deep channel */
} blocking;

static blocking read_blocking(node *n) {
  blocking k = {input_operand(n, 0), node_count(n, "blocksize", 0)};
  k.depth_first = !NODE_CHOICE(n, "mode", "DCR", "CRD");
  require_exact_rank(n, &k.x, 4);
  return k;
}

static int64_t divided_extent(node *n, const shape *s, int axis, int64_t divisor) {
  if (s->extents[axis] % divisor)
    NODE_INVALID(n, "axis %d of the shape %s does not divide by %" PRId64, axis,
                 shape_text(n->arena, s), divisor);
  return s->extents[axis] / divisor;
}

ts_tensor build_depth_to_space(node *n) {
  blocking k = read_blocking(n);
  const int64_t *in = k.x.shape.extents, area = k.size * k.size;
  int64_t channels = divided_extent(n, &k.x.shape, 1, area);
  indices axes = new_axes(
      n, &SHAPE(in[0], channels, size_product(n, in[2], k.size), size_product(n, in[3], k.size)));
  indices at = axes;
  ts_expr place = ts_index(n->b, 0);
  for (int d = 2; d < 4; d++) {
    ts_expr within = by(n, axes.at[d], TS_FLOOR_MOD, (double)k.size);
    place = ts_add(n->b, affine_index(n, place, k.size, 0), within);
    at.at[d] = by(n, axes.at[d], TS_FLOOR_DIV, (double)k.size);
  }
  at.at[1] = k.depth_first ? ts_add(n->b, affine_index(n, place, channels, 0), axes.at[1])
                           : ts_add(n->b, affine_index(n, axes.at[1], area, 0), place);
  return compute(n, element(n, &k.x, &at), &axes).id;
}

ts_tensor build_space_to_depth(node *n) {
  blocking k = read_blocking(n);
  const int64_t *in = k.x.shape.extents, area = k.size * k.size;
  indices axes = new_axes(n, &SHAPE(in[0], size_product(n, in[1], area),
                                    divided_extent(n, &k.x.shape, 2, k.size),
                                    divided_extent(n, &k.x.shape, 3, k.size)));
  double faster = (double)(k.depth_first ? in[1] : area);
  ts_expr parts[] = {by(n, axes.at[1], TS_FLOOR_MOD, faster),
                     by(n, axes.at[1], TS_FLOOR_DIV, faster)};
  indices at = with_index(axes, 1, parts[!k.depth_first]);
  for (int d = 2; d < 4; d++) {
    ts_expr within =
        by(n, parts[k.depth_first], d == 2 ? TS_FLOOR_DIV : TS_FLOOR_MOD, (double)k.size);
    at.at[d] = ts_add(n->b, affine_index(n, axes.at[d], k.size, 0), within);
  }
  return compute(n, element(n, &k.x, &at), &axes).id;
}
