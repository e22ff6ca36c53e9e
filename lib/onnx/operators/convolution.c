/* Convolutions, and the inverse of cutting an image into their windows. */
#include "onnx/operators.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/windows.h"

#include <inttypes.h>
#include <string.h>

integer_list filter_sizes(node *n, const operand *x, const operand *weights) {
  require_rank(n, x, FIRST_SPATIAL + 1);
  if (weights->shape.rank != x->shape.rank)
    NODE_INVALID(n, "the weights %s and the input %s differ in their number of dimensions",
                 shape_text(n->arena, &weights->shape), shape_text(n->arena, &x->shape));
  integer_list sizes = {true, (size_t)x->shape.rank - FIRST_SPATIAL,
                        weights->shape.extents + FIRST_SPATIAL};
  integer_list stated = node_integers(n, "kernel_shape");
  if (stated.given && (stated.count != sizes.count ||
                       memcmp(stated.items, sizes.items, sizes.count * sizeof(int64_t)) != 0))
    NODE_INVALID(n, "kernel_shape is %s, but the weights have the shape %s",
                 list_text(n, stated.items, stated.count), shape_text(n->arena, &weights->shape));
  return sizes;
}

operand add_bias(node *n, const operand *sums, int input) {
  if (!node_has_input(n, input))
    return *sums;
  operand bias = input_operand(n, input);
  require_same_type(n, sums, &bias);
  if (!shape_equal(&bias.shape, &(shape){1, {sums->shape.extents[1]}}))
    NODE_INVALID(n, "the bias has the shape %s, but there are %" PRId64 " output channels",
                 shape_text(n->arena, &bias.shape), sums->shape.extents[1]);
  indices axes = new_axes(n, &sums->shape);
  ts_expr sum = element(n, sums, &axes);
  return compute(n, ts_add(n->b, sum, TS_AT(n->b, bias.id, axes.at[1])), &axes);
}

operand convolve(node *n, const operand *x, const operand *weights) {
  require_same_type(n, x, weights);
  window w = read_window(n, x, filter_sizes(n, x, weights), false);
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, (uint32_t)node_count(n, "group", 1), w.strides,
                             w.dilations, w.pads};
  return operand_of(n, ts_conv(n->b, x->id, weights->id, &options));
}

ts_tensor build_conv(node *n) {
  operand x = input_operand(n, 0), weights = input_operand(n, 1);
  operand sums = convolve(n, &x, &weights);
  return add_bias(n, &sums, 2).id;
}

/* A depthwise convolution over the past samples and then the new ones. */
ts_tensor build_causal_conv(node *n) {
  ts_builder *b = n->b;
  operand x = float_input(n, 0, 3), weights = float_input(n, 1, 3);
  require_exact_rank(n, &x, 3);
  int64_t taps = weights.shape.extents[2], dilation = node_count(n, "dilation", 1);
  shaped_input(n, 1, SHAPE(x.shape.extents[1], 1, taps));
  shape remembered = with_extent(x.shape, 2, size_product(n, taps - 1, dilation));
  operand past = node_has_input(n, 3) ? shaped_input(n, 3, remembered)
                                      : fill(n, number(n, x.type, 0), &remembered);
  operand history = join(n, (operand[]){past, x}, 2, 2);
  node_give(n, 1, cut_along(n, &history, 2, x.shape.extents[2], remembered.extents[2]).id);

  indices axes = new_axes(n, &x.shape);
  ts_expr tap = ts_axis(b, taps), channel = axes.at[1];
  indices at = with_index(axes, 2, ts_add(b, axes.at[2], affine_index(n, tap, dilation, 0)));
  ts_expr weight = widened(n, TS_AT(b, weights.id, channel, ts_index(b, 0), tap));
  ts_expr y = TS_SUM(b, ts_mul(b, widened(n, element(n, &history, &at)), weight), tap);
  if (node_has_input(n, 2))
    y = ts_add(b, y,
               widened(n, TS_AT(b, shaped_input(n, 2, SHAPE(x.shape.extents[1])).id, channel)));
  if (NODE_CHOICE(n, "activation", "none", "silu", "swish"))
    y = ts_mul(b, y, sigmoid(n, &y));
  return compute(n, ts_cast(b, x.type, y), &axes).id;
}

/* Each pixel sums the taps that fall on it. */
ts_tensor build_col2im(node *n) {
  operand columns = input_operand(n, 0);
  require_exact_rank(n, &columns, 3);
  integer_list extents = node_required_list(n, "image_shape", 1);
  if (extents.count > MAX_SPATIAL)
    NODE_UNSUPPORTED(n, "it has over %d spatial dimensions", MAX_SPATIAL);
  operand image = {.shape = {FIRST_SPATIAL + (int)extents.count, {columns.shape.extents[0], 1}}};
  read_settings(n, "image_shape", extents, (int)extents.count, 1,
                image.shape.extents + FIRST_SPATIAL);
  window w = read_window(n, &image, node_required_list(n, "block_shape", 2), false);
  int64_t area = 1, places = 1;
  for (int d = 0; d < w.rank; d++) {
    area = size_product(n, area, w.sizes[d]);
    places = size_product(n, places, w.result.extents[FIRST_SPATIAL + d]);
  }
  image.shape.extents[1] = columns.shape.extents[1] / area;
  shaped_input(n, 0, SHAPE(image.shape.extents[0], image.shape.extents[1] * area, places));

  indices axes = new_axes(n, &image.shape), taps = {0};
  ts_expr row = axes.at[1], place = ts_index(n->b, 0), exists = 0;
  for (int d = 0; d < w.rank; d++) {
    int64_t count = w.result.extents[FIRST_SPATIAL + d];
    ts_expr tap = append_index(n, &taps, ts_axis(n->b, w.sizes[d]));
    ts_expr corner =
        ts_add(n->b, axes.at[FIRST_SPATIAL + d], affine_index(n, tap, -w.dilations[d], w.pads[d]));
    ts_expr nth = by(n, corner, TS_FLOOR_DIV, (double)w.strides[d]);
    exists = and_also(n, exists, TS_EQ, by(n, corner, TS_FLOOR_MOD, (double)w.strides[d]), 0);
    exists = and_also(n, and_also(n, exists, TS_GE, nth, 0), TS_LT, nth, count);
    row = ts_add(n->b, affine_index(n, row, w.sizes[d], 0), tap);
    place = ts_add(n->b, affine_index(n, place, count, 0), clamped(n, nth, 0, (double)(count - 1)));
  }
  ts_expr term = TS_AT(n->b, columns.id, axes.at[0], row, place);
  return compute(n, fold_over(n, TS_ADD, provided(n, exists, term, like(n, term, 0)), &taps), &axes)
      .id;
}
