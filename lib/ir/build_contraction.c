/* Matrix products and convolutions, written with the builder's own calls. */
#include "base/integer.h"
#include "base/sized.h"
#include "ir/builder_state.h"

#include <inttypes.h>

typedef struct contraction {
  ts_tensor x, y;
  const ts_conv_options *options;
} contraction;

static const tensor *operand(ts_builder *b, ts_tensor id) {
  int place = builder_tensor_place(b, id);
  return &b->tensors[place];
}

static void check_types(ts_builder *b, const tensor *x, const tensor *y) {
  if (x->type != y->type || x->type == TS_BOOL)
    REFUSE(b, "\"%s\" is %s and \"%s\" is %s; cast both to one type of number", x->name,
           ts_type_name(x->type), y->name, ts_type_name(y->type));
}

/* Halves are widened before they are multiplied, so that no product is rounded to a half. */
static ts_expr sum_of_products(ts_builder *b, ts_type type, ts_expr x, ts_expr y, uint32_t count,
                               const ts_expr *axes) {
  ts_type wide = type_is_half(type) ? TS_F32 : type;
  ts_expr product = ts_mul(b, ts_cast(b, wide, x), ts_cast(b, wide, y));
  return ts_cast(b, type, ts_reduce(b, TS_ADD, product, count, axes));
}

/* ---- Matrix products ---- */

static _Noreturn void refuse_shapes(ts_builder *b, const tensor *x, const tensor *y,
                                    const char *cause) {
  REFUSE(b, "\"%s\" is %s and \"%s\" is %s, but %s", x->name, shape_text(&b->arena, &x->shape),
         y->name, shape_text(&b->arena, &y->shape), cause);
}

typedef struct indices {
  uint32_t count;
  ts_expr items[MAX_RANK];
} indices;

static ts_expr append(indices *list, ts_expr index) { return list->items[list->count++] = index; }

/* The dimensions before the last two are aligned at their ends, and an extent of 1 stretches. */
static void broadcast_batches(ts_builder *b, const tensor *const sides[2], indices at[2],
                              indices *axes) {
  int rank = (int)max64(sides[0]->shape.rank, sides[1]->shape.rank);
  for (int from_end = rank; from_end > 2; from_end--) {
    int64_t extents[2];
    for (int i = 0; i < 2; i++) {
      const shape *s = &sides[i]->shape;
      extents[i] = s->rank >= from_end ? s->extents[s->rank - from_end] : 1;
    }
    int64_t extent = extents[0] == 1 ? extents[1] : extents[0];
    if (extents[1] != 1 && extents[1] != extent)
      refuse_shapes(b, sides[0], sides[1], "their leading extents must be equal or 1");
    ts_expr axis = append(axes, ts_axis(b, extent));
    for (int i = 0; i < 2; i++)
      if (sides[i]->shape.rank >= from_end)
        append(&at[i], extents[i] == extent ? axis : ts_index(b, 0));
  }
}

static int32_t multiply(ts_builder *b, const void *arguments) {
  const contraction *c = arguments;
  const tensor *x = operand(b, c->x), *y = operand(b, c->y);
  check_types(b, x, y);
  int x_rank = x->shape.rank, y_rank = y->shape.rank;
  if (!x_rank || !y_rank)
    refuse_shapes(b, x, y, "each needs at least one dimension");
  int64_t depth = x->shape.extents[x_rank - 1];
  if (depth != y->shape.extents[y_rank > 1 ? y_rank - 2 : 0])
    refuse_shapes(b, x, y, "the first must have as many columns as the second has rows");

  indices at[2] = {{0}}, axes = {0};
  broadcast_batches(b, (const tensor *[]){x, y}, at, &axes);
  if (x_rank > 1)
    append(&at[0], append(&axes, ts_axis(b, x->shape.extents[x_rank - 2])));
  ts_expr k = append(&at[0], append(&at[1], ts_axis(b, depth)));
  if (y_rank > 1)
    append(&at[1], append(&axes, ts_axis(b, y->shape.extents[y_rank - 1])));
  ts_expr left = ts_load(b, c->x, at[0].count, at[0].items);
  ts_expr right = ts_load(b, c->y, at[1].count, at[1].items);
  return ts_compute(b, sum_of_products(b, x->type, left, right, 1, &k), axes.count, axes.items);
}

ts_tensor ts_matmul(ts_builder *b, ts_tensor x, ts_tensor y) {
  return builder_run(b, __func__, multiply, &(contraction){x, y});
}

/* ---- Convolutions ---- */

enum { FIRST_SPATIAL = 2 };

/* How the window moves along one spatial dimension. */
typedef struct slide {
  int64_t stride, dilation, before, after, window, positions;
} slide;

static int64_t option(ts_builder *b, const char *name, const int64_t *list, int i, int64_t least) {
  int64_t value = list ? list[i] : least;
  if (value < least || value > MAX_ELEMENTS)
    REFUSE(b, "%s[%d] is %" PRId64 ", which is not between %" PRId64 " and %" PRId64, name, i,
           value, least, MAX_ELEMENTS);
  return value;
}

static slide slide_along(ts_builder *b, const tensor *x, const tensor *weights,
                         const ts_conv_options *options, int dimension) {
  int i = dimension - FIRST_SPATIAL;
  slide s = {.window = weights->shape.extents[dimension]};
  s.stride = option(b, "strides", options->strides, i, 1);
  s.dilation = option(b, "dilations", options->dilations, i, 1);
  s.before = option(b, "pads", options->pads, i, 0);
  s.after = option(b, "pads", options->pads, x->shape.rank - FIRST_SPATIAL + i, 0);
  int64_t last = s.before + x->shape.extents[dimension] + s.after - 1;
  if (!s.window)
    refuse_shapes(b, x, weights, "the window must not be empty");
  if (last < 0 || s.window - 1 > last / s.dilation)
    refuse_shapes(b, x, weights, "the dilated window must fit inside the padded input");
  s.positions = (last - (s.window - 1) * s.dilation) / s.stride + 1;
  return s;
}

static ts_expr scaled(ts_builder *b, ts_expr x, int64_t scale) {
  return scale == 1 ? x : ts_mul(b, x, ts_index(b, scale));
}

/* Gives x itself if no dimension has padding. */
static ts_tensor pad_with_zeros(ts_builder *b, ts_tensor x, const slide *slides) {
  const tensor *t = operand(b, x);
  indices axes = {0}, at = {0};
  ts_expr inside = 0;
  for (int d = 0; d < t->shape.rank; d++) {
    int64_t extent = t->shape.extents[d], before = slides[d].before, after = slides[d].after;
    ts_expr axis = append(&axes, ts_axis(b, before + extent + after));
    ts_expr index = append(&at, before ? ts_sub(b, axis, ts_index(b, before)) : axis);
    if (!before && !after)
      continue;
    ts_expr within = ts_binary(b, TS_AND, ts_binary(b, TS_LE, ts_index(b, 0), index),
                               ts_binary(b, TS_LT, index, ts_index(b, extent)));
    inside = inside ? ts_binary(b, TS_AND, inside, within) : within;
  }
  if (!inside)
    return x;
  ts_expr value = ts_select(b, inside, ts_load(b, x, at.count, at.items), ts_int(b, t->type, 0));
  return ts_compute(b, value, axes.count, axes.items);
}

static void check_channels(ts_builder *b, const tensor *x, const tensor *weights, int64_t groups) {
  if (x->shape.rank <= FIRST_SPATIAL || x->shape.rank != weights->shape.rank)
    refuse_shapes(b, x, weights, "they must have the same rank, of 3 or more");
  const int64_t *extents = weights->shape.extents;
  if (extents[0] % groups || x->shape.extents[1] % groups ||
      x->shape.extents[1] / groups != extents[1])
    refuse_shapes(b, x, weights,
                  arena_format(&b->arena,
                               "channels C and filters M must divide into %" PRId64
                               " groups, with weights [M, C / groups, ...]",
                               groups));
}

static ts_expr input_channel(ts_builder *b, const shape *weights, int64_t groups, ts_expr filter,
                             ts_expr channel) {
  if (groups == 1)
    return channel;
  ts_expr group = ts_binary(b, TS_FLOOR_DIV, filter, ts_index(b, weights->extents[0] / groups));
  return ts_add(b, scaled(b, group, weights->extents[1]), channel);
}

static int32_t convolve(ts_builder *b, const void *arguments) {
  const contraction *c = arguments;
  ts_conv_options options;
  ts_error error;
  if (sized_read(&options, SIZED(ts_conv_options), c->options, &error) != TS_OK)
    arena_raise(&b->arena, &error);
  const tensor *x = operand(b, c->x), *weights = operand(b, c->y);
  int64_t groups = options.groups ? options.groups : 1;
  check_types(b, x, weights);
  check_channels(b, x, weights, groups);

  indices axes = {0}, folded = {0}, in_x = {0}, in_weights = {0};
  append(&in_x, append(&axes, ts_axis(b, x->shape.extents[0])));
  ts_expr filter = append(&in_weights, append(&axes, ts_axis(b, weights->shape.extents[0])));
  ts_expr channel = append(&in_weights, append(&folded, ts_axis(b, weights->shape.extents[1])));
  append(&in_x, input_channel(b, &weights->shape, groups, filter, channel));
  slide slides[MAX_RANK] = {{0}};
  for (int d = FIRST_SPATIAL; d < x->shape.rank; d++) {
    slide s = slides[d] = slide_along(b, x, weights, &options, d);
    ts_expr position = append(&axes, ts_axis(b, s.positions));
    ts_expr tap = append(&in_weights, append(&folded, ts_axis(b, s.window)));
    append(&in_x, ts_add(b, scaled(b, position, s.stride), scaled(b, tap, s.dilation)));
  }
  ts_expr pixel = ts_load(b, pad_with_zeros(b, c->x, slides), in_x.count, in_x.items);
  ts_expr weight = ts_load(b, c->y, in_weights.count, in_weights.items);
  ts_expr sum = sum_of_products(b, x->type, pixel, weight, folded.count, folded.items);
  return ts_compute(b, sum, axes.count, axes.items);
}

ts_tensor ts_conv(ts_builder *b, ts_tensor x, ts_tensor weights, const ts_conv_options *options) {
  return builder_run(b, __func__, convolve, &(contraction){x, weights, options});
}
