/* Convolution and pooling: operators that slide a window over [N, C, spatial...]. */
#include "onnx/windows.h"

#include "base/integer.h"
#include "onnx/operators.h"

#include <inttypes.h>
#include <string.h>

/* Of a size, stride, dilation or pad. It keeps their products far from overflow. */
enum { MAX_SETTING = 1 << 30 };

void read_settings(node *n, const char *name, integer_list list, int count, int64_t least,
                   int64_t *settings) {
  if (list.given && list.count != (size_t)count)
    NODE_INVALID(n, "%s has %zu numbers, but the input's shape %s needs %d", name, list.count,
                 shape_text(n->arena, &n->inputs[0]->shape), count);
  for (int i = 0; i < count; i++) {
    settings[i] = list.given ? list.items[i] : least;
    if (settings[i] < least || settings[i] > MAX_SETTING)
      NODE_INVALID(n, "%s is %s, but each must be from %" PRId64 " to %d", name,
                   list_text(n, list.items, list.count), least, MAX_SETTING);
  }
}

/* The length of the padded input that the windows reach. */
static int64_t window_reach(const window *w, int d) {
  return (w->result.extents[FIRST_SPATIAL + d] - 1) * w->strides[d] + window_span(w, d);
}

static void pad_to_same(window *w, int d, int64_t extent, bool odd_one_first) {
  w->result.extents[FIRST_SPATIAL + d] = ceil_div(extent, w->strides[d]);
  int64_t total = max64(window_reach(w, d) - extent, 0);
  w->pads[d] = (total + odd_one_first) / 2;
  w->pads[w->rank + d] = total - w->pads[d];
}

/* Rounding up never adds a window that starts beyond the input. */
static int64_t count_windows(const window *w, int d, int64_t extent, bool round_upwards) {
  int64_t room = w->pads[d] + extent + w->pads[w->rank + d] - window_span(w, d);
  if (!round_upwards)
    return floor_div(room, w->strides[d]) + 1;
  int64_t last = ceil_div(room, w->strides[d]);
  return last * w->strides[d] < w->pads[d] + extent ? last + 1 : last;
}

static padding read_padding(node *n, const window *w) {
  static const char *const names[] = {[PADS_GIVEN] = "NOTSET",
                                      [PADS_NONE] = "VALID",
                                      [PADS_SAME_UPPER] = "SAME_UPPER",
                                      [PADS_SAME_LOWER] = "SAME_LOWER"};
  const char *name = node_text(n, "auto_pad", "");
  padding mode = PADS_GIVEN;
  while (*name && strcmp(name, names[mode]) != 0)
    if (++mode == COUNT_OF(names))
      NODE_INVALID(n, "auto_pad has the unknown value " QUOTED, name);
  for (int i = 0; mode != PADS_GIVEN && i < 2 * w->rank; i++)
    if (w->pads[i])
      NODE_INVALID(n, "it has both pads and auto_pad");
  return mode;
}

window read_window_settings(node *n, const operand *x, integer_list sizes) {
  require_rank(n, x, FIRST_SPATIAL + 1);
  window w = {x->shape.rank - FIRST_SPATIAL, .result = x->shape};
  read_settings(n, "kernel_shape", sizes, w.rank, 1, w.sizes);
  read_settings(n, "strides", node_integers(n, "strides"), w.rank, 1, w.strides);
  read_settings(n, "dilations", node_integers(n, "dilations"), w.rank, 1, w.dilations);
  read_settings(n, "pads", node_integers(n, "pads"), 2 * w.rank, 0, w.pads);
  w.padding = read_padding(n, &w);
  return w;
}

static void place_windows(node *n, window *w, const shape *input, bool round_upwards) {
  for (int d = 0; d < w->rank; d++) {
    int64_t extent = input->extents[FIRST_SPATIAL + d];
    if (window_keeps_size(w))
      pad_to_same(w, d, extent, w->padding == PADS_SAME_LOWER);
    else
      w->result.extents[FIRST_SPATIAL + d] = count_windows(w, d, extent, round_upwards);
    if (w->result.extents[FIRST_SPATIAL + d] < 1)
      NODE_INVALID(n,
                   "its window spans %" PRId64 " elements of axis %d, more than the input %s has",
                   window_span(w, d), FIRST_SPATIAL + d, shape_text(n->arena, input));
  }
}

static window read_window(node *n, const operand *x, integer_list sizes, bool round_upwards) {
  window w = read_window_settings(n, x, sizes);
  place_windows(n, &w, &x->shape, round_upwards);
  return w;
}

/* ---- Convolution ---- */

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

operand add_bias(node *n, const operand *sums) {
  if (!node_has_input(n, 2))
    return *sums;
  operand bias = input_operand(n, 2);
  require_same_type(n, sums, &bias);
  if (!shape_equal(&bias.shape, &(shape){1, {sums->shape.extents[1]}}))
    NODE_INVALID(n, "the bias has the shape %s, but there are %" PRId64 " output channels",
                 shape_text(n->arena, &bias.shape), sums->shape.extents[1]);
  indices axes = new_axes(n, &sums->shape);
  ts_expr sum = element(n, sums, &axes);
  return compute(n, ts_add(n->b, sum, TS_AT(n->b, bias.id, axes.at[1])), &axes);
}

int64_t read_groups(node *n) {
  int64_t groups = node_integer(n, "group", 1);
  if (groups < 1 || groups > MAX_SETTING)
    NODE_INVALID(n, "group is %" PRId64 ", but must be from 1 to %d", groups, MAX_SETTING);
  return groups;
}

ts_tensor build_conv(node *n) {
  operand x = input_operand(n, 0), weights = input_operand(n, 1);
  require_same_type(n, &x, &weights);
  window w = read_window(n, &x, filter_sizes(n, &x, &weights), false);
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, (uint32_t)read_groups(n), w.strides, w.dilations,
                             w.pads};
  operand sums = operand_of(n, ts_conv(n->b, x.id, weights.id, &options));
  builder_name(n->b, sums.id, n->wire->outputs[0]);
  return add_bias(n, &sums).id;
}

/* ---- Pooling ---- */

static window read_pool_window(node *n, const operand *x) {
  integer_list sizes = node_integers(n, "kernel_shape");
  if (!sizes.given)
    NODE_INVALID(n, "\"kernel_shape\" is missing");
  return read_window(n, x, sizes, node_integer(n, "ceil_mode", 0));
}

/* The padding is a stage of its own, so that the fold has no test in it. */
static operand pool(node *n, const operand *x, const window *w, ts_op op, ts_expr neutral,
                    ts_type type) {
  margins m = {0};
  for (int d = 0; d < w->rank; d++) {
    int64_t extent = x->shape.extents[FIRST_SPATIAL + d];
    m.before[FIRST_SPATIAL + d] = w->pads[d];
    m.after[FIRST_SPATIAL + d] = max64(window_reach(w, d) - w->pads[d] - extent, 0);
  }
  operand padded = pad(n, x, &m, neutral);
  indices axes = new_axes(n, &w->result), at = axes;
  ts_expr taps[MAX_SPATIAL];
  for (int d = 0; d < w->rank; d++) {
    taps[d] = ts_axis(n->b, w->sizes[d]);
    ts_expr corner = affine_index(n, axes.at[FIRST_SPATIAL + d], w->strides[d], 0);
    at.at[FIRST_SPATIAL + d] = ts_add(n->b, corner, affine_index(n, taps[d], w->dilations[d], 0));
  }
  ts_expr term = ts_cast(n->b, type, element(n, &padded, &at));
  return compute(n, ts_reduce(n->b, op, term, (uint32_t)w->rank, taps), &axes);
}

ts_tensor build_max_pool(node *n) {
  node_integer(n, "storage_order", 0); /* applies only to the second output */
  operand x = input_operand(n, 0);
  window w = read_pool_window(n, &x);
  return pool(n, &x, &w, TS_MAX, literal(n, x.type, scalar_lowest(x.type)), x.type).id;
}

/* How many taps of the window at `position` lie before `limit` in the padded input. */
static ts_expr taps_before(node *n, const window *w, int d, ts_expr position, int64_t limit) {
  ts_builder *b = n->b;
  ts_expr room = affine_index(n, position, -w->strides[d], limit + w->dilations[d] - 1);
  ts_expr taps = ts_binary(b, TS_FLOOR_DIV, room, ts_index(b, w->dilations[d]));
  return ts_min(b, ts_max(b, taps, ts_index(b, 0)), ts_index(b, w->sizes[d]));
}

/* The taps that count along one axis. Where that varies, it is a table that planning folds. */
static ts_expr counted_taps(node *n, const window *w, int d, ts_expr position, ts_type type) {
  bool with_pads = node_integer(n, "count_include_pad", 0);
  int64_t end = w->pads[d] + n->inputs[0]->shape.extents[FIRST_SPATIAL + d];
  int64_t low = with_pads ? 0 : w->pads[d], high = end + (with_pads ? w->pads[w->rank + d] : 0);
  if (low == 0 && high >= window_reach(w, d))
    return number(n, type, (double)w->sizes[d]);
  ts_expr up_to_high = taps_before(n, w, d, position, high);
  ts_expr taps = ts_sub(n->b, up_to_high, taps_before(n, w, d, position, low));
  operand table = compute(n, ts_cast(n->b, type, taps), &(indices){1, {position}});
  return TS_AT(n->b, table.id, position);
}

ts_tensor build_average_pool(node *n) {
  operand x = input_operand(n, 0);
  require_float(n, &x);
  window w = read_pool_window(n, &x);
  operand sums = pool(n, &x, &w, TS_ADD, number(n, x.type, 0), working_type(x.type));
  indices axes = new_axes(n, &sums.shape);
  ts_expr count = counted_taps(n, &w, 0, axes.at[FIRST_SPATIAL], sums.type);
  for (int d = 1; d < w.rank; d++)
    count = ts_mul(n->b, count, counted_taps(n, &w, d, axes.at[FIRST_SPATIAL + d], sums.type));
  return compute(n, ts_cast(n->b, x.type, ts_div(n->b, element(n, &sums, &axes), count)), &axes).id;
}
