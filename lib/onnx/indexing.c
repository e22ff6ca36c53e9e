/* Operators that select, join and surround elements. */
#include "base/integer.h"
#include "onnx/operators.h"

#include <inttypes.h>
#include <string.h>

/* More are joined in groups first, which keeps every formula within the limits. */
enum { MAX_PARTS = 32 };

typedef struct part {
  operand x;
  int64_t start; /* along the joined axis */
} part;

/* A binary search, so that many parts do not nest deeply. */
static ts_expr choose_part(node *n, const part *parts, int count, const indices *axes, int axis) {
  if (count == 1) {
    indices at = *axes;
    at.at[axis] = affine_index(n, axes->at[axis], 1, -parts->start);
    return element(n, &parts->x, &at);
  }
  int half = count / 2;
  ts_expr in_first = ts_binary(n->b, TS_LT, axes->at[axis], ts_index(n->b, parts[half].start));
  ts_expr first = choose_part(n, parts, half, axes, axis);
  return ts_select(n->b, in_first, first, choose_part(n, parts + half, count - half, axes, axis));
}

/* Of one part or more. */
static operand join(node *n, const operand *parts, int count, int axis) {
  part pieces[MAX_PARTS];
  shape joined = parts->shape;
  joined.extents[axis] = 0;
  int group = 1, piece_count = 0;
  while (ceil_div(count, group) > MAX_PARTS)
    group *= MAX_PARTS;
  for (int i = 0; i < count; i += group) {
    operand x = group == 1 ? parts[i] : join(n, parts + i, (int)min64(group, count - i), axis);
    pieces[piece_count++] = (part){x, joined.extents[axis]};
    joined.extents[axis] += x.shape.extents[axis];
  }
  indices axes = new_axes(n, &joined);
  return compute(n, choose_part(n, pieces, piece_count, &axes, axis), &axes);
}

ts_tensor build_concat(node *n) {
  operand first = input_operand(n, 0);
  int axis = node_axis(n, node_required_integer(n, "axis"), first.shape.rank);
  shape joined = first.shape;
  joined.extents[axis] = 0;
  operand *parts = NULL;
  int count = 0;
  for (int i = 0; i < n->input_count && joined.extents[axis] <= MAX_ELEMENTS; i++) {
    operand x = input_operand(n, i);
    require_same_type(n, &first, &x);
    shape expected = joined;
    expected.extents[axis] = x.shape.extents[axis];
    if (!shape_equal(&expected, &x.shape))
      NODE_INVALID(n, "the shapes %s and %s cannot be joined along axis %d",
                   shape_text(n->arena, &first.shape), shape_text(n->arena, &x.shape), axis);
    if (shape_elements(&x.shape))
      PUSH(n->arena, parts, count, x);
    joined.extents[axis] += x.shape.extents[axis];
  }
  return (count ? join(n, parts, count, axis) : fill(n, number(n, first.type, 0), &joined)).id;
}

static void check_positions(node *n, const value *positions, int64_t extent) {
  if (positions->type != TS_I64 && positions->type != TS_I32)
    NODE_INVALID(n, "its indices must be i32 or i64, but are %s", ts_type_name(positions->type));
  int64_t count = positions->data ? shape_elements(&positions->shape) : 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t position = scalar_load(positions->type, positions->data, i).integer;
    if (position < -extent || position >= extent)
      NODE_INVALID(n, "the index %" PRId64 " is out of range for the size %" PRId64, position,
                   extent);
  }
}

/* Negative positions count from the end. A single known one makes a plain view. */
static ts_expr gathered_index(node *n, const indices *at, int64_t extent) {
  ts_builder *b = n->b;
  const value *known = n->inputs[1];
  if (known->data && shape_elements(&known->shape) == 1)
    return ts_index(b, floor_mod(scalar_load(known->type, known->data, 0).integer, extent));
  operand positions = input_operand(n, 1);
  ts_expr position = ts_cast(b, TS_I64, element(n, &positions, at));
  ts_expr negative = ts_binary(b, TS_LT, position, ts_index(b, 0));
  return ts_select(b, negative, affine_index(n, position, 1, extent), position);
}

ts_tensor build_gather(node *n) {
  operand x = input_operand(n, 0);
  const shape *picks = &n->inputs[1]->shape;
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

typedef struct range {
  int64_t start, step, count;
} range;

static range clamp_range(int64_t start, int64_t end, int64_t step, int64_t extent) {
  bool forward = step > 0;
  int64_t last = forward ? extent : extent - 1;
  start = min64(max64(start < 0 ? start + extent : start, 0), last);
  end = min64(max64(end < 0 ? end + extent : end, forward ? 0 : -1), last);
  step = min64(max64(step, -MAX_ELEMENTS), MAX_ELEMENTS);
  int64_t count = forward ? ceil_div(end - start, step) : ceil_div(start - end, -step);
  return (range){start, count > 1 ? step : 1, max64(count, 0)};
}

/* The axes that a list of `count` settings applies to: by default, the first ones. */
static const int *listed_axes(node *n, integer_list axes, size_t count, int rank) {
  if (axes.given ? axes.count != count : count > (size_t)rank)
    NODE_INVALID(n, "it has settings for %zu axes, but applies to %zu", count,
                 axes.given ? axes.count : (size_t)rank);
  node_axis_set(n, axes, rank);
  int *listed = NEW_ARRAY(n->arena, int, count);
  for (size_t i = 0; i < count; i++)
    listed[i] = axes.given ? node_axis(n, axes.items[i], rank) : (int)i;
  return listed;
}

ts_tensor build_slice(node *n) {
  operand x = input_operand(n, 0);
  integer_list starts = node_required_list(n, "starts", 1), ends = node_required_list(n, "ends", 2);
  integer_list steps = node_list(n, "steps", 4);
  if (ends.count != starts.count || (steps.given && steps.count != starts.count))
    NODE_INVALID(n, "starts, ends and steps must have one length");
  const int *listed = listed_axes(n, node_list(n, "axes", 3), starts.count, x.shape.rank);

  range ranges[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++)
    ranges[d] = (range){.step = 1};
  shape s = x.shape;
  for (size_t i = 0; i < starts.count; i++) {
    int d = listed[i];
    int64_t step = steps.given ? steps.items[i] : 1;
    if (!step)
      NODE_INVALID(n, "the step of axis %d is 0", d);
    ranges[d] = clamp_range(starts.items[i], ends.items[i], step, x.shape.extents[d]);
    s.extents[d] = ranges[d].count;
  }
  indices axes = new_axes(n, &s), at = axes;
  for (int d = 0; d < s.rank; d++)
    at.at[d] = affine_index(n, axes.at[d], ranges[d].step, ranges[d].start);
  return compute(n, element(n, &x, &at), &axes).id;
}

static margins read_margins(node *n, int rank) {
  integer_list pads = node_required_list(n, "pads", 1), axes = node_list(n, "axes", 3);
  size_t count = axes.given ? axes.count : (size_t)rank;
  if (pads.count != 2 * count)
    NODE_INVALID(n, "pads has %zu numbers, but %zu axes need twice as many", pads.count, count);
  for (size_t i = 0; i < pads.count; i++)
    if (pads.items[i] < -MAX_ELEMENTS || pads.items[i] > MAX_ELEMENTS)
      NODE_INVALID(n, "the pad %" PRId64 " is larger than any tensor", pads.items[i]);
  const int *listed = listed_axes(n, axes, count, rank);
  margins m = {0};
  for (size_t i = 0; i < count; i++) {
    m.before[listed[i]] = pads.items[i];
    m.after[listed[i]] = pads.items[count + i];
  }
  return m;
}

ts_tensor build_pad(node *n) {
  const char *mode = node_text(n, "mode", "constant");
  if (strcmp(mode, "constant") != 0)
    NODE_UNSUPPORTED(n, "the mode " QUOTED " is not supported, only \"constant\"", mode);
  operand x = input_operand(n, 0);
  margins m = read_margins(n, x.shape.rank);
  ts_expr filler = node_has_input(n, 2)
                       ? input_scalar(n, 2, x.type)
                       : number(n, x.type, n->opset < 11 ? node_real(n, "value", 0) : 0);
  return pad(n, &x, &m, filler).id;
}
