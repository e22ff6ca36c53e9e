/* Operators that read an image between its pixels, at coordinates that a tensor holds. */
#include "onnx/operators.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/windows.h"

#include <inttypes.h>

/* Each is the number of its taps along an axis. */
typedef enum filter { NEAREST = 1, LINEAR = 2, CUBIC = 4 } filter;

typedef struct sampler {
  operand image;
  filter filter;
  edge_rule edges;
  indices at;   /* its first two are set, and the others hold the coordinates, as floats */
  indices taps; /* the axes to fold the terms over */
} sampler;

static ts_expr cubic_weight(node *n, ts_expr x) {
  const double a = -0.75;
  ts_builder *b = n->b;
  ts_expr near = ts_mul(b, by(n, by(n, x, TS_MUL, a + 2), TS_SUB, a + 3), ts_mul(b, x, x));
  ts_expr past = by(n, x, TS_SUB, 2);
  ts_expr far = ts_mul(b, by(n, by(n, x, TS_SUB, 1), TS_MUL, a), ts_mul(b, past, past));
  return ts_select(b, by(n, x, TS_LE, 1), by(n, near, TS_ADD, 1), far);
}

/* One pixel times its weight. */
static ts_expr sampled_term(node *n, sampler *s) {
  ts_builder *b = n->b;
  if (!shape_elements(&s->image.shape))
    NODE_INVALID(n, "its image, of the shape %s, is empty", shape_text(n->arena, &s->image.shape));
  indices at = s->at;
  ts_expr weight = number(n, working_type(s->image.type), 1), inside = 0;
  for (int d = FIRST_SPATIAL; d < at.rank; d++) {
    ts_expr place = ts_unary(b, s->filter == NEAREST ? TS_ROUND : TS_FLOOR, s->at.at[d]);
    if (s->filter != NEAREST) {
      ts_expr tap = affine_index(n, append_index(n, &s->taps, ts_axis(b, s->filter)), 1,
                                 1 - (int)s->filter / 2);
      place = ts_add(b, place, ts_cast(b, builder_type(b, place), tap));
      ts_expr distance = ts_unary(b, TS_ABS, ts_sub(b, s->at.at[d], place));
      weight = ts_mul(
          b, weight, s->filter == CUBIC ? cubic_weight(n, distance) : from(n, 1, TS_SUB, distance));
    }
    ts_expr index = ts_cast(b, TS_I64, place);
    if (s->edges == EDGE_FILL)
      inside = and_also(n, and_also(n, inside, TS_GE, index, 0), TS_LT, index,
                        s->image.shape.extents[d]);
    at.at[d] = index_within(n, index, s->image.shape.extents[d], s->edges);
  }
  return provided(n, inside, ts_mul(b, weight, widened(n, element(n, &s->image, &at))),
                  like(n, weight, 0));
}

/* ---- Grids, whose coordinates run from -1 to 1 and are listed last axis first ---- */

ts_tensor build_grid_sample(node *n) {
  static const filter filters[] = {LINEAR, LINEAR, NEAREST, CUBIC, CUBIC};
  sampler s = {float_input(n, 0, FIRST_SPATIAL + 1)};
  operand grid = float_input(n, 1, 0);
  int rank = s.image.shape.rank;
  require_exact_rank(n, &grid, rank);
  shaped_input(n, 1,
               with_extent(with_extent(grid.shape, 0, s.image.shape.extents[0]), rank - 1,
                           rank - FIRST_SPATIAL));
  bool corners = node_integer(n, "align_corners", 0);
  s.filter = filters[NODE_CHOICE(n, "mode", "linear", "bilinear", "nearest", "cubic", "bicubic")];
  s.edges = NODE_CHOICE(n, "padding_mode", "zeros", "border", "reflection");
  s.edges = s.edges == EDGE_REFLECT && !corners ? EDGE_MIRROR : s.edges;

  indices in_grid = new_axes(n, &grid.shape);
  indices axes =
      insert_index(n, without_index(in_grid, rank - 1), 1, ts_axis(n->b, s.image.shape.extents[1]));
  s.at = axes;
  for (int d = FIRST_SPATIAL; d < rank; d++) {
    in_grid.at[rank - 1] = ts_index(n->b, rank - 1 - d);
    ts_expr given = ts_cast(n->b, working_type(s.image.type), element(n, &grid, &in_grid));
    double extent = (double)s.image.shape.extents[d];
    ts_expr scaled = by(n, by(n, given, TS_ADD, 1), TS_MUL, (extent - corners) / 2);
    s.at.at[d] = corners ? scaled : by(n, scaled, TS_SUB, 0.5);
  }
  ts_expr term = sampled_term(n, &s);
  return compute(n, ts_cast(n->b, s.image.type, fold_over(n, TS_ADD, term, &s.taps)), &axes).id;
}

ts_tensor build_affine_grid(node *n) {
  ts_builder *b = n->b;
  integer_list size = node_required_list(n, "size", 1);
  shape image = checked_shape(n->arena, size.items, size.count, "its image");
  require_rank(n, &(operand){.shape = image}, FIRST_SPATIAL + 1);
  int rank = image.rank - FIRST_SPATIAL;
  operand theta = shaped_input(n, 0, SHAPE(image.extents[0], rank, rank + 1));
  require_float(n, &theta);
  bool corners = node_integer(n, "align_corners", 0);
  indices axes = without_index(new_axes(n, &image), 1);
  ts_expr nth = append_index(n, &axes, ts_axis(b, rank));
  ts_expr y = widened(n, TS_AT(b, theta.id, axes.at[0], nth, ts_index(b, rank)));
  for (int d = 0; d < rank; d++) {
    double extent = (double)image.extents[FIRST_SPATIAL + d],
           gap = extent > corners ? 2 / (extent - corners) : 0;
    ts_expr way = by(n, ts_cast(b, working_type(theta.type), axes.at[1 + d]), TS_MUL, gap);
    ts_expr factor = widened(n, TS_AT(b, theta.id, axes.at[0], nth, ts_index(b, rank - 1 - d)));
    y = ts_add(b, y, ts_mul(b, factor, by(n, way, TS_ADD, corners ? -1 : gap / 2 - 1)));
  }
  return compute(n, ts_cast(b, theta.type, y), &axes).id;
}

/* ---- Regions ---- */

/* The coordinate of one of the `count` samples that lie evenly across a region, along x or y. */
static ts_expr region_sample(node *n, const operand *regions, ts_expr region, int side, ts_expr nth,
                             double count) {
  ts_builder *b = n->b;
  bool halves = n->opset >= 16 && !NODE_CHOICE(n, "coordinate_transformation_mode", "half_pixel",
                                               "output_half_pixel");
  double scale = node_real(n, "spatial_scale", 1);
  ts_expr start =
      by(n, widened(n, TS_AT(b, regions->id, region, ts_index(b, side))), TS_MUL, scale);
  ts_expr end =
      by(n, widened(n, TS_AT(b, regions->id, region, ts_index(b, 2 + side))), TS_MUL, scale);
  ts_expr size = halves ? ts_sub(b, end, start) : by(n, ts_sub(b, end, start), TS_MAX, 1);
  ts_expr share = by(n, by(n, ts_cast(b, builder_type(b, size), nth), TS_ADD, 0.5), TS_DIV, count);
  return ts_add(b, by(n, start, TS_SUB, halves ? 0.5 : 0), ts_mul(b, share, size));
}

ts_tensor build_roi_align(node *n) {
  sampler s = {float_input(n, 0, 0), LINEAR, EDGE_REPEAT};
  require_exact_rank(n, &s.image, 4);
  if (node_integer(n, "sampling_ratio", 0) <= 0)
    NODE_UNSUPPORTED(n, "with a sampling_ratio of 0, the number of samples depends on the data; "
                        "export the model with a positive one");
  int64_t ratio = node_count(n, "sampling_ratio", 0), count = shape_elements(&n->inputs[2]->shape);
  operand regions = shaped_input(n, 1, SHAPE(count, 4)), batches = shaped_input(n, 2, SHAPE(count));
  shape result = SHAPE(count, s.image.shape.extents[1], node_count(n, "output_height", 1),
                       node_count(n, "output_width", 1));
  indices axes = new_axes(n, &result);
  s.at = with_index(axes, 0, ts_cast(n->b, TS_I64, TS_AT(n->b, batches.id, axes.at[0])));
  ts_expr inside = 0;
  for (int d = FIRST_SPATIAL; d < 4; d++) {
    ts_expr nth = ts_add(n->b, affine_index(n, axes.at[d], ratio, 0),
                         append_index(n, &s.taps, ts_axis(n->b, ratio)));
    ts_expr x =
        region_sample(n, &regions, axes.at[0], 3 - d, nth, (double)(ratio * result.extents[d]));
    double extent = (double)s.image.shape.extents[d];
    inside = both(n, inside, both(n, by(n, x, TS_GE, -1), by(n, x, TS_LE, extent)));
    s.at.at[d] = clamped(n, x, 0, extent - 1);
  }
  ts_expr term = sampled_term(n, &s);
  bool takes_most = NODE_CHOICE(n, "mode", "avg", "max");
  ts_expr y = fold_over(n, takes_most ? TS_MAX : TS_ADD,
                        provided(n, inside, term, like(n, term, 0)), &s.taps);
  y = takes_most ? y : by(n, y, TS_DIV, (double)(ratio * ratio));
  return compute(n, ts_cast(n->b, s.image.type, y), &axes).id;
}

/* ---- Deformable convolution ---- */

/* [N, C, taps, positions...]: what each tap of each window reads. */
static operand deformed_windows(node *n, const operand *x, const window *w, int64_t area) {
  enum { OFFSETS = 2, MASK = 4 };
  ts_builder *b = n->b;
  int64_t groups = node_count(n, "offset_group", 1), channels = x->shape.extents[1];
  if (!channels || channels % groups)
    NODE_INVALID(n, "%" PRId64 " channels do not make %" PRId64 " offset groups", channels, groups);
  int64_t all_taps = size_product(n, groups, area);
  operand offsets = shaped_input(n, OFFSETS, with_extent(w->result, 1, all_taps * w->rank));
  indices axes = new_axes(n, &w->result);
  sampler s = {*x, LINEAR, EDGE_FILL, axes};
  ts_expr tap = ts_axis(b, area), rest = tap;
  ts_expr group = ts_binary(b, TS_FLOOR_DIV, axes.at[1], ts_index(b, channels / groups));
  ts_expr nth = ts_add(b, affine_index(n, group, area, 0), tap);
  for (int d = w->rank - 1; d >= 0; d--) {
    indices at = with_index(axes, 1, affine_index(n, nth, w->rank, d));
    ts_expr reach = affine_index(n, by(n, rest, TS_FLOOR_MOD, (double)w->sizes[d]), w->dilations[d],
                                 -w->pads[d]);
    ts_expr plain = ts_add(b, affine_index(n, axes.at[FIRST_SPATIAL + d], w->strides[d], 0), reach);
    s.at.at[FIRST_SPATIAL + d] =
        ts_add(b, ts_cast(b, working_type(x->type), plain), widened(n, element(n, &offsets, &at)));
    rest = by(n, rest, TS_FLOOR_DIV, (double)w->sizes[d]);
  }
  ts_expr term = sampled_term(n, &s), y = fold_over(n, TS_ADD, term, &s.taps);
  if (node_has_input(n, MASK)) {
    operand mask = shaped_input(n, MASK, with_extent(w->result, 1, all_taps));
    indices at = with_index(axes, 1, nth);
    y = ts_mul(b, y, widened(n, element(n, &mask, &at)));
  }
  axes = insert_index(n, axes, FIRST_SPATIAL, tap);
  return compute(n, y, &axes);
}

ts_tensor build_deform_conv(node *n) {
  ts_builder *b = n->b;
  operand x = float_input(n, 0, 0), weights = input_operand(n, 1);
  window w = read_window(n, &x, filter_sizes(n, &x, &weights), false);
  int64_t groups = node_count(n, "group", 1), filters = weights.shape.extents[0],
          depth = weights.shape.extents[1];
  if (!shape_elements(&weights.shape) || filters % groups ||
      size_product(n, depth, groups) != x.shape.extents[1])
    NODE_INVALID(n, "the weights %s do not fit the input %s in %" PRId64 " groups",
                 shape_text(n->arena, &weights.shape), shape_text(n->arena, &x.shape), groups);
  int64_t area = shape_elements(&weights.shape) / filters / depth;
  operand windows = deformed_windows(n, &x, &w, area);
  weights = reshape(n, &weights, &SHAPE(filters, depth, area));

  shape result = with_extent(w.result, 1, filters);
  indices axes = new_axes(n, &result);
  ts_expr channel = ts_axis(b, depth), tap = ts_axis(b, area);
  ts_expr group = ts_binary(b, TS_FLOOR_DIV, axes.at[1], ts_index(b, filters / groups));
  indices at =
      insert_index(n, with_index(axes, 1, ts_add(b, affine_index(n, group, depth, 0), channel)),
                   FIRST_SPATIAL, tap);
  ts_expr term = ts_mul(b, element(n, &windows, &at),
                        widened(n, TS_AT(b, weights.id, axes.at[1], channel, tap)));
  operand sums = compute(n, ts_cast(b, x.type, TS_SUM(b, term, channel, tap)), &axes);
  return add_bias(n, &sums, 3).id;
}
