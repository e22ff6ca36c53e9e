/* Operators that write elements at the positions which a tensor holds. A stage only reads, so each
 * position of the result searches the updates for those that name it. */
#include "onnx/operators.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/windows.h"

/* Comparisons of a position with an update's, in one run. */
static const double MAX_SEARCH = 0x1p34;

/* The updates that may fall on an element of the result. */
typedef struct search {
  operand old, updates;
  indices axes;       /* of the result */
  indices in_updates; /* with `nth` at the place `along` */
  int along;
  ts_expr nth;  /* the axis that runs through the candidates */
  ts_expr hits; /* whether the candidate falls on the element */
  double work;  /* of finding the last that does */
} search;

/* Of several updates to one element, the last holds. */
static ts_expr replaced(node *n, const search *s) {
  ts_expr hit = ts_select(n->b, s->hits, s->nth, ts_index(n->b, -1));
  ts_expr last = ts_reduce(n->b, TS_MAX, hit, 1, &s->nth);
  indices at = with_index(s->in_updates, s->along, last);
  return ts_select(n->b, by(n, last, TS_GE, 0), element(n, &s->updates, &at),
                   element(n, &s->old, &s->axes));
}

static ts_expr merged(node *n, const search *s, ts_op op) {
  ts_type type = s->old.type;
  if (type == TS_BOOL)
    op = op == TS_ADD || op == TS_MAX ? TS_OR : TS_AND;
  ts_expr neutral = op == TS_MAX   ? literal(n, type, scalar_lowest(type))
                    : op == TS_MIN ? literal(n, type, scalar_highest(type))
                                   : number(n, type, op == TS_MUL || op == TS_AND);
  ts_expr term = ts_select(n->b, s->hits, element(n, &s->updates, &s->in_updates), neutral);
  return ts_binary(n->b, op, element(n, &s->old, &s->axes), ts_reduce(n->b, op, term, 1, &s->nth));
}

/* Of the element and its updates. That of integers is rounded down. */
static ts_expr averaged(node *n, const search *s) {
  ts_builder *b = n->b;
  ts_type type = type_is_float(s->old.type) ? TS_F64 : s->old.type == TS_U64 ? TS_U64 : TS_I64;
  ts_expr term = ts_cast(b, type, element(n, &s->updates, &s->in_updates));
  ts_expr sum = TS_SUM(b, ts_select(b, s->hits, term, number(n, type, 0)), s->nth);
  ts_expr count = by(n, TS_SUM(b, ts_cast(b, type, s->hits), s->nth), TS_ADD, 1);
  sum = ts_add(b, sum, ts_cast(b, type, element(n, &s->old, &s->axes)));
  return ts_cast(b, s->old.type, ts_binary(b, type == TS_F64 ? TS_DIV : TS_FLOOR_DIV, sum, count));
}

static operand scatter(node *n, const search *s) {
  enum { NONE, ADD, MUL, MAX, MIN, MEAN };
  static const ts_op ops[] = {[ADD] = TS_ADD, [MUL] = TS_MUL, [MAX] = TS_MAX, [MIN] = TS_MIN};
  int reduction = NODE_CHOICE(n, "reduction", "none", "add", "mul", "max", "min", "mean");
  require_same_type(n, &s->old, &s->updates);
  if (!shape_elements(&s->updates.shape))
    return s->old;
  double candidates = (double)s->updates.shape.extents[s->along];
  double work = reduction == NONE ? s->work : (double)shape_elements(&s->old.shape) * candidates;
  if (work > MAX_SEARCH)
    arena_fail(n->arena, TS_ERROR_LIMIT,
               "it would compare %.0f pairs of positions in each run, and the limit is %.0f", work,
               MAX_SEARCH);
  ts_expr y = reduction == NONE   ? replaced(n, s)
              : reduction == MEAN ? averaged(n, s)
                                  : merged(n, s, ops[reduction]);
  return compute(n, y, &s->axes);
}

ts_tensor build_scatter_elements(node *n) {
  search s = {input_operand(n, 0)};
  operand positions = index_input(n, 1);
  s.updates = shaped_input(n, 2, positions.shape);
  s.along = node_axis(n, node_integer(n, "axis", 0), s.old.shape.rank);
  require_positions_fit(n, &s.old, &positions, s.along);
  s.in_updates = s.axes = new_axes(n, &s.old.shape);
  for (int d = 0; d < s.axes.rank; d++) {
    if (d == s.along || positions.shape.extents[d] == s.old.shape.extents[d])
      continue;
    s.hits = and_also(n, s.hits, TS_LT, s.axes.at[d], positions.shape.extents[d]);
    s.in_updates.at[d] = by(n, s.axes.at[d], TS_MIN, (double)positions.shape.extents[d] - 1);
  }
  s.nth = s.in_updates.at[s.along] = ts_axis(n->b, positions.shape.extents[s.along]);
  ts_expr position = position_at(n, &positions, &s.in_updates, s.old.shape.extents[s.along]);
  s.hits = both(n, s.hits, ts_binary(n->b, TS_EQ, position, s.axes.at[s.along]));
  s.work = (double)shape_elements(&s.old.shape) * (double)positions.shape.extents[s.along];
  return scatter(n, &s).id;
}

/* Each offset names a slice of `old`, by its first `length` indices, in row-major order. The
 * updates have one dimension in place of those. */
static operand scatter_slices(node *n, const operand *old, int length, const operand *offsets,
                              const operand *updates) {
  search s = {*old, *updates, new_axes(n, &old->shape)};
  shape slices = old->shape;
  slices.rank = length;
  s.nth = append_index(n, &s.in_updates, ts_axis(n->b, offsets->shape.extents[0]));
  for (int d = length; d < s.axes.rank; d++)
    append_index(n, &s.in_updates, s.axes.at[d]);
  s.hits =
      ts_binary(n->b, TS_EQ, TS_AT(n->b, offsets->id, s.nth), flat_index(n, &s.axes, &slices, 0));
  s.work = (double)shape_elements(&slices) * (double)offsets->shape.extents[0];
  return scatter(n, &s);
}

ts_tensor build_scatter_nd(node *n) {
  operand old = input_operand(n, 0), tuples = index_input(n, 1);
  int length = tuple_length(n, &old, &tuples, 0), listed = tuples.shape.rank - 1;
  shape given = tuples.shape;
  given.rank = listed;
  shape flat = SHAPE(shape_elements(&given));
  if (listed + old.shape.rank - length > MAX_RANK || (!length && old.shape.rank == MAX_RANK))
    NODE_INVALID(n, "its updates would have over %d dimensions", MAX_RANK);
  for (int d = length; d < old.shape.rank; d++)
    given.extents[given.rank++] = flat.extents[flat.rank++] = old.shape.extents[d];
  operand updates = shaped_input(n, 2, given);
  updates = reshape(n, &updates, &flat);
  tuples = reshape(n, &tuples, &SHAPE(flat.extents[0], length));

  ts_expr nth = ts_axis(n->b, flat.extents[0]), offset = ts_index(n->b, 0);
  for (int d = 0; d < length; d++) {
    ts_expr index = position_at(n, &tuples, &INDICES(nth, ts_index(n->b, d)), old.shape.extents[d]);
    offset = ts_add(n->b, affine_index(n, offset, old.shape.extents[d], 0), index);
  }
  operand offsets = compute(n, offset, &INDICES(nth));
  return scatter_slices(n, &old, length, &offsets, &updates).id;
}

static shape unpooled_shape(node *n, const operand *x) {
  node_required_attribute(n, "kernel_shape", ATTRIBUTE_INTEGERS);
  window w = read_window_settings(n, x, node_integers(n, "kernel_shape"));
  integer_list stated = node_list(n, "output_shape", 2);
  if (stated.given)
    return checked_shape(n->arena, stated.items, stated.count, "its result");
  for (int d = 0; d < w.rank; d++) {
    int64_t *extent = &w.result.extents[FIRST_SPATIAL + d];
    *extent = size_product(n, *extent, w.strides[d]) - w.strides[d] + w.sizes[d] - w.pads[d] -
              w.pads[w.rank + d];
  }
  return checked_shape(n->arena, w.result.extents, (size_t)w.result.rank, "its result");
}

/* A maximum came from its own channel, so only that is searched. */
ts_tensor build_max_unpool(node *n) {
  operand x = input_operand(n, 0), places = shaped_input(n, 1, x.shape);
  shape result = unpooled_shape(n, &x);
  int64_t planes = x.shape.extents[0] * x.shape.extents[1];
  if (result.rank != x.shape.rank || result.extents[0] * result.extents[1] != planes || !planes)
    NODE_INVALID(n, "the shape %s cannot be unpooled to %s", shape_text(n->arena, &x.shape),
                 shape_text(n->arena, &result));
  shape before = SHAPE(planes, shape_elements(&x.shape) / planes);
  shape after = SHAPE(planes, shape_elements(&result) / planes);
  places = reshape(n, &places, &before);
  search s = {fill(n, number(n, x.type, 0), &after), reshape(n, &x, &before), new_axes(n, &after),
              .along = 1};
  s.nth = ts_axis(n->b, before.extents[1]);
  s.in_updates = with_index(s.axes, 1, s.nth);
  s.hits =
      ts_binary(n->b, TS_EQ, element(n, &places, &s.in_updates), flat_index(n, &s.axes, &after, 0));
  s.work = (double)shape_elements(&after) * (double)before.extents[1];
  operand flat = scatter(n, &s);
  return reshape(n, &flat, &result).id;
}

/* The update is one run of each batch's sequence, so nothing needs to be searched. */
ts_tensor build_tensor_scatter(node *n) {
  operand cache = input_operand(n, 0);
  int axis = node_axis(n, node_integer(n, "axis", -2), cache.shape.rank);
  int64_t length = n->inputs[1]->shape.extents[axis];
  operand update = shaped_input(n, 1, with_extent(cache.shape, axis, length));
  require_same_type(n, &cache, &update);
  bool circular = NODE_CHOICE(n, "mode", "linear", "circular");
  if (!shape_elements(&update.shape))
    return cache.id;
  indices axes = new_axes(n, &cache.shape);
  ts_expr nth = axes.at[axis];
  if (node_has_input(n, 2))
    nth = ts_sub(n->b, nth,
                 TS_AT(n->b, shaped_input(n, 2, SHAPE(cache.shape.extents[0])).id, axes.at[0]));
  if (circular)
    nth = index_within(n, nth, cache.shape.extents[axis], EDGE_WRAP);
  indices at = with_index(axes, axis, index_within(n, nth, length, EDGE_FILL));
  ts_expr is_new = and_also(n, by(n, nth, TS_GE, 0), TS_LT, nth, length);
  return compute(n, ts_select(n->b, is_new, element(n, &update, &at), element(n, &cache, &axes)),
                 &axes)
      .id;
}
