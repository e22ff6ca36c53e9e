/* Operators that read elements at the positions which a tensor holds. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

static void check_positions(node *n, const value *positions, int64_t extent) {
  int64_t count = positions->data ? shape_elements(&positions->shape) : 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t position = scalar_load(positions->type, positions->data, i).integer;
    if (position < -extent || position >= extent)
      NODE_INVALID(n, "the index %" PRId64 " is out of range for the size %" PRId64, position,
                   extent);
  }
}

ts_expr position_at(node *n, const operand *positions, const indices *at, int64_t extent) {
  ts_expr position = ts_cast(n->b, TS_I64, element(n, positions, at));
  return ts_select(n->b, by(n, position, TS_LT, 0), affine_index(n, position, 1, extent), position);
}

/* A single known position makes a plain view. */
static ts_expr gathered_index(node *n, const indices *at, int64_t extent) {
  ts_builder *b = n->b;
  const value *known = n->inputs[1];
  if (known->data && shape_elements(&known->shape) == 1)
    return ts_index(b, floor_mod(scalar_load(known->type, known->data, 0).integer, extent));
  operand positions = input_operand(n, 1);
  return position_at(n, &positions, at, extent);
}

ts_tensor build_gather(node *n) {
  operand x = input_operand(n, 0);
  const shape *picks = &n->inputs[1]->shape;
  index_input(n, 1);
  int axis = node_axis(n, node_integer(n, "axis", 0), x.shape.rank);
  check_positions(n, n->inputs[1], x.shape.extents[axis]);

  int64_t extents[2 * MAX_RANK];
  int rank = x.shape.rank - 1 + picks->rank, after = axis + picks->rank;
  for (int d = 0; d < rank; d++)
    extents[d] = d < axis    ? x.shape.extents[d]
                 : d < after ? picks->extents[d - axis]
                             : x.shape.extents[d - picks->rank + 1];
  shape s = checked_shape(n->arena, extents, (size_t)rank, "its result");
  if (!shape_elements(&s))
    return fill(n, number(n, x.type, 0), &s).id;

  indices axes = new_axes(n, &s), in_picks = {picks->rank}, at = {x.shape.rank};
  for (int d = 0; d < picks->rank; d++)
    in_picks.at[d] = axes.at[axis + d];
  for (int d = 0; d < at.rank; d++)
    at.at[d] = d == axis ? gathered_index(n, &in_picks, x.shape.extents[axis])
                         : axes.at[d < axis ? d : d + picks->rank - 1];
  return compute(n, element(n, &x, &at), &axes).id;
}

void require_positions_fit(node *n, const operand *x, const operand *positions, int axis) {
  bool fits = positions->shape.rank == x->shape.rank;
  for (int d = 0; fits && d < x->shape.rank; d++)
    fits = d == axis || positions->shape.extents[d] <= x->shape.extents[d];
  if (!fits)
    NODE_INVALID(n, "indices of the shape %s do not fit data of the shape %s",
                 shape_text(n->arena, &positions->shape), shape_text(n->arena, &x->shape));
  check_positions(n, n->inputs[1], x->shape.extents[axis]);
}

ts_tensor build_gather_elements(node *n) {
  operand x = input_operand(n, 0), positions = index_input(n, 1);
  int axis = node_axis(n, node_integer(n, "axis", 0), x.shape.rank);
  require_positions_fit(n, &x, &positions, axis);
  if (!shape_elements(&positions.shape))
    return fill(n, number(n, x.type, 0), &positions.shape).id;
  indices axes = new_axes(n, &positions.shape);
  indices at = with_index(axes, axis, position_at(n, &positions, &axes, x.shape.extents[axis]));
  return compute(n, element(n, &x, &at), &axes).id;
}

int tuple_length(node *n, const operand *x, const operand *tuples, int64_t batches) {
  require_rank(n, tuples, 1);
  int64_t length = tuples->shape.extents[tuples->shape.rank - 1];
  bool fits = batches >= 0 && batches < tuples->shape.rank && batches + length <= x->shape.rank;
  for (int d = 0; fits && d < batches; d++)
    fits = tuples->shape.extents[d] == x->shape.extents[d];
  if (!fits)
    NODE_INVALID(n, "indices of the shape %s do not fit data of the shape %s",
                 shape_text(n->arena, &tuples->shape), shape_text(n->arena, &x->shape));
  return (int)length;
}

ts_tensor build_gather_nd(node *n) {
  operand x = input_operand(n, 0), tuples = index_input(n, 1);
  int64_t batches = node_integer(n, "batch_dims", 0);
  int length = tuple_length(n, &x, &tuples, batches), last = tuples.shape.rank - 1;
  indices in_tuples = new_axes(n, &tuples.shape), axes = without_index(in_tuples, last);
  indices at = new_axes(n, &x.shape);
  for (int d = 0; d < x.shape.rank; d++) {
    in_tuples.at[last] = ts_index(n->b, d - batches);
    if (d < batches)
      at.at[d] = axes.at[d];
    else if (d < batches + length)
      at.at[d] = position_at(n, &tuples, &in_tuples, x.shape.extents[d]);
    else
      append_index(n, &axes, at.at[d]);
  }
  return compute(n, element(n, &x, &at), &axes).id;
}

ts_tensor build_one_hot(node *n) {
  operand classes = input_operand(n, 0), values = shaped_input(n, 2, SHAPE(2));
  int axis = node_axis(n, node_integer(n, "axis", -1), classes.shape.rank + 1);
  shape depth = SHAPE(node_known_integer(n, 1));
  indices at = new_axes(n, &classes.shape),
          axes = insert_index(n, at, axis, new_axes(n, &depth).at[0]);
  ts_expr hot =
      ts_binary(n->b, TS_EQ, position_at(n, &classes, &at, depth.extents[0]), axes.at[axis]);
  ts_expr off = TS_AT(n->b, values.id, ts_index(n->b, 0)),
          on = TS_AT(n->b, values.id, ts_index(n->b, 1));
  return compute(n, ts_select(n->b, hot, on, off), &axes).id;
}
