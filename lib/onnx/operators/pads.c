/* Operators that surround a tensor, or blank a part of it. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

static shape padded_shape(const operand *x, const margins *m) {
  shape padded = x->shape;
  for (int d = 0; d < padded.rank; d++)
    padded.extents[d] += m->before[d] + m->after[d];
  return padded;
}

operand pad(node *n, const operand *x, const margins *m, ts_expr filler) {
  shape padded = padded_shape(x, m);
  bool changed = false, keeps_any = true;
  for (int d = 0; d < padded.rank; d++) {
    int64_t extent = x->shape.extents[d];
    changed |= m->before[d] || m->after[d];
    keeps_any &= extent > 0 && extent + m->before[d] > 0 && extent + m->after[d] > 0;
  }
  if (!changed)
    return *x;
  if (!keeps_any)
    return fill(n, filler, &padded);
  indices axes = new_axes(n, &padded), at = axes;
  ts_expr inside = 0;
  for (int d = 0; d < padded.rank; d++) {
    at.at[d] = affine_index(n, axes.at[d], 1, -m->before[d]);
    if (m->before[d] > 0)
      inside = and_also(n, inside, TS_GE, axes.at[d], m->before[d]);
    if (m->after[d] > 0)
      inside = and_also(n, inside, TS_LT, axes.at[d], m->before[d] + x->shape.extents[d]);
  }
  return compute(n, provided(n, inside, element(n, x, &at), filler), &axes);
}

ts_expr index_within(node *n, ts_expr index, int64_t extent, edge_rule rule) {
  int64_t mirror = rule == EDGE_MIRROR ? 2 * extent - 1 : 2 * extent - 2;
  if (rule == EDGE_WRAP)
    return by(n, index, TS_FLOOR_MOD, (double)extent);
  if (extent > 1 && (rule == EDGE_REFLECT || rule == EDGE_MIRROR)) {
    ts_expr phase = by(n, index, TS_FLOOR_MOD, (double)(mirror + (rule == EDGE_MIRROR)));
    index = ts_min(n->b, phase, affine_index(n, phase, -1, mirror));
  }
  return clamped(n, index, 0, (double)(extent - 1));
}

/* Negative margins crop first, and what is left is then continued. */
static operand continue_edges(node *n, const operand *x, const margins *m, edge_rule rule) {
  shape padded = padded_shape(x, m);
  indices axes = new_axes(n, &padded), at = axes;
  for (int d = 0; d < padded.rank; d++) {
    int64_t first = max64(-m->before[d], 0),
            kept = x->shape.extents[d] - first + min64(m->after[d], 0);
    bool grows = m->before[d] > 0 || m->after[d] > 0;
    if (grows && kept < 1)
      NODE_INVALID(n, "axis %d has no element to continue from", d);
    ts_expr index = affine_index(n, axes.at[d], 1, -max64(m->before[d], 0));
    at.at[d] = affine_index(n, grows ? index_within(n, index, kept, rule) : index, 1, first);
  }
  return compute(n, element(n, x, &at), &axes);
}

static margins read_margins(node *n, int rank) {
  integer_list pads = node_required_list(n, "pads", 1), axes = node_list(n, "axes", 3);
  size_t count = axes.given ? axes.count : (size_t)rank;
  if (pads.count != 2 * count)
    NODE_INVALID(n, "pads has %zu numbers, but %zu axes need twice as many", pads.count, count);
  for (size_t i = 0; i < pads.count; i++)
    if (pads.items[i] < -MAX_ELEMENTS || pads.items[i] > MAX_ELEMENTS)
      NODE_INVALID(n, "the pad %" PRId64 " is larger than any tensor", pads.items[i]);
  const int *listed = node_listed_axes(n, axes, count, rank);
  margins m = {0};
  for (size_t i = 0; i < count; i++) {
    m.before[listed[i]] = pads.items[i];
    m.after[listed[i]] = pads.items[count + i];
  }
  return m;
}

ts_tensor build_pad(node *n) {
  edge_rule rule = NODE_CHOICE(n, "mode", "constant", "edge", "reflect", "wrap");
  operand x = input_operand(n, 0);
  margins m = read_margins(n, x.shape.rank);
  ts_expr filler = node_has_input(n, 2)
                       ? input_scalar(n, 2, x.type)
                       : number(n, x.type, n->opset < 11 ? node_real(n, "value", 0) : 0);
  return (rule == EDGE_FILL ? pad(n, &x, &m, filler) : continue_edges(n, &x, &m, rule)).id;
}

/* An odd difference takes its extra element from, or adds it to, the end. */
ts_tensor build_center_crop_pad(node *n) {
  operand x = input_operand(n, 0);
  integer_list sizes = node_required_list(n, "shape", 1);
  const int *listed = node_listed_axes(n, node_integers(n, "axes"), sizes.count, x.shape.rank);
  checked_shape(n->arena, sizes.items, sizes.count, "its result");
  margins m = {0};
  for (size_t i = 0; i < sizes.count; i++) {
    int64_t growth = sizes.items[i] - x.shape.extents[listed[i]];
    m.before[listed[i]] = growth / 2;
    m.after[listed[i]] = growth - growth / 2;
  }
  return pad(n, &x, &m, number(n, x.type, 0)).id;
}

ts_tensor build_trilu(node *n) {
  operand x = input_operand(n, 0);
  require_rank(n, &x, 2);
  indices axes = new_axes(n, &x.shape);
  ts_expr diagonal = ts_sub(n->b, axes.at[axes.rank - 1], axes.at[axes.rank - 2]);
  ts_expr k = node_has_input(n, 1) ? input_scalar(n, 1, TS_I64) : ts_index(n->b, 0);
  ts_expr kept = ts_binary(n->b, node_integer(n, "upper", 1) ? TS_GE : TS_LE, diagonal, k);
  return compute(n, ts_select(n->b, kept, element(n, &x, &axes), number(n, x.type, 0)), &axes).id;
}
