/* Operators that join tensors along an axis, cut them, and repeat or reverse their parts. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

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

static operand join_some(node *n, const operand *parts, int count, int axis) {
  part pieces[MAX_PARTS];
  shape joined = parts->shape;
  joined.extents[axis] = 0;
  int group = 1, piece_count = 0;
  while (ceil_div(count, group) > MAX_PARTS)
    group *= MAX_PARTS;
  for (int i = 0; i < count; i += group) {
    operand x = group == 1 ? parts[i] : join_some(n, parts + i, (int)min64(group, count - i), axis);
    pieces[piece_count++] = (part){x, joined.extents[axis]};
    joined.extents[axis] += x.shape.extents[axis];
  }
  indices axes = new_axes(n, &joined);
  return compute(n, choose_part(n, pieces, piece_count, &axes, axis), &axes);
}

operand join(node *n, const operand *all, int count, int axis) {
  shape joined = with_extent(all->shape, axis, 0);
  operand *parts = NULL;
  int kept = 0;
  for (const operand *x = all; x < all + count && joined.extents[axis] <= MAX_ELEMENTS; x++) {
    require_same_type(n, all, x);
    shape expected = with_extent(joined, axis, x->shape.extents[axis]);
    if (!shape_equal(&expected, &x->shape))
      NODE_INVALID(n, "the shapes %s and %s cannot be joined along axis %d",
                   shape_text(n->arena, &all->shape), shape_text(n->arena, &x->shape), axis);
    if (shape_elements(&x->shape))
      PUSH(n->arena, parts, kept, *x);
    joined.extents[axis] += x->shape.extents[axis];
  }
  return kept ? join_some(n, parts, kept, axis) : fill(n, number(n, all->type, 0), &joined);
}

operand stack(node *n, const operand *all, int count, int axis) {
  operand *slabs = NEW_ARRAY(n->arena, operand, count);
  for (int i = 0; i < count; i++) {
    indices at = new_axes(n, &all[i].shape), axes = insert_index(n, at, axis, ts_axis(n->b, 1));
    slabs[i] = compute(n, element(n, &all[i], &at), &axes);
  }
  return join(n, slabs, count, axis);
}

ts_tensor build_concat(node *n) {
  operand *parts = NEW_ARRAY(n->arena, operand, n->input_count);
  for (int i = 0; i < n->input_count; i++)
    parts[i] = input_operand(n, i);
  int axis = node_axis(n, node_required_integer(n, "axis"), parts->shape.rank);
  return join(n, parts, n->input_count, axis).id;
}

/* ---- Cutting ---- */

operand cut_along(node *n, const operand *x, int axis, int64_t start, int64_t count) {
  shape s = with_extent(x->shape, axis, count);
  indices axes = new_axes(n, &s),
          at = with_index(axes, axis, affine_index(n, axes.at[axis], 1, start));
  return compute(n, element(n, x, &at), &axes);
}

/* With no sizes given, the parts are equal, but that from opset 18 on the last may be smaller. */
static const int64_t *split_sizes(node *n, int64_t extent) {
  integer_list given = node_list(n, "split", 1);
  int64_t parts = n->output_count, *sizes = NEW_ARRAY(n->arena, int64_t, parts), left = extent;
  bool fits = node_integer(n, "num_outputs", parts) == parts &&
              (given.count ? given.count == (size_t)parts : n->opset >= 18 || extent % parts == 0);
  for (int i = 0; fits && i < parts; i++) {
    sizes[i] = given.count ? given.items[i] : min64(ceil_div(extent, parts), left);
    fits = sizes[i] >= 0 && sizes[i] <= left;
    left -= fits ? sizes[i] : 0;
  }
  if (!fits || left)
    NODE_INVALID(n, "a size of %" PRId64 " cannot be split into %" PRId64 " parts%s%s", extent,
                 parts, given.count ? " of " : "",
                 given.count ? list_text(n, given.items, given.count) : "");
  return sizes;
}

ts_tensor build_split(node *n) {
  operand x = input_operand(n, 0);
  int axis = node_axis(n, node_integer(n, "axis", 0), x.shape.rank);
  const int64_t *sizes = split_sizes(n, x.shape.extents[axis]);
  int64_t start = 0;
  for (int i = 0; i < n->output_count; start += sizes[i++])
    node_give(n, i, cut_along(n, &x, axis, start, sizes[i]).id);
  return 0;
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

ts_tensor build_slice(node *n) {
  operand x = input_operand(n, 0);
  integer_list starts = node_required_list(n, "starts", 1), ends = node_required_list(n, "ends", 2);
  integer_list steps = node_list(n, "steps", 4);
  if (ends.count != starts.count || (steps.given && steps.count != starts.count))
    NODE_INVALID(n, "starts, ends and steps must have one length");
  const int *listed = node_listed_axes(n, node_list(n, "axes", 3), starts.count, x.shape.rank);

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

/* ---- Repeating and reversing ---- */

ts_tensor build_tile(node *n) {
  operand x = input_operand(n, 0);
  integer_list repeats = node_required_list(n, "repeats", 1);
  if (repeats.count != (size_t)x.shape.rank)
    NODE_INVALID(n, "it has %zu repeats for %d dimensions", repeats.count, x.shape.rank);
  shape s = x.shape;
  for (int d = 0; d < s.rank; d++)
    s.extents[d] = size_product(n, s.extents[d], repeats.items[d]);
  indices axes = new_axes(n, &s), at = axes;
  for (int d = 0; d < s.rank; d++)
    at.at[d] = by(n, axes.at[d], TS_FLOOR_MOD, (double)x.shape.extents[d]);
  return compute(n, element(n, &x, &at), &axes).id;
}

ts_tensor build_reverse_sequence(node *n) {
  operand x = input_operand(n, 0);
  int batch = node_axis(n, node_integer(n, "batch_axis", 1), x.shape.rank);
  int time = node_axis(n, node_integer(n, "time_axis", 0), x.shape.rank);
  operand lengths = shaped_input(n, 1, SHAPE(x.shape.extents[batch]));
  if (!shape_elements(&x.shape))
    return x.id;
  indices axes = new_axes(n, &x.shape);
  ts_expr length = ts_cast(n->b, TS_I64, TS_AT(n->b, lengths.id, axes.at[batch]));
  ts_expr mirrored = affine_index(n, ts_sub(n->b, length, axes.at[time]), 1, -1);
  ts_expr source = ts_select(n->b, by(n, mirrored, TS_GE, 0), mirrored, axes.at[time]);
  indices at = with_index(axes, time, source);
  return compute(n, element(n, &x, &at), &axes).id;
}
