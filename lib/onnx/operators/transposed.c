/* ConvTranspose, as one small convolution for each phase of the strides.
 *
 * Before its pads are cut off, the result's position `cell * stride + phase` meets only the weights
 * at `phase`, `phase + stride` and so on. The sums are made by phase and cell and then interleaved,
 * so no zeros are inserted between the input's elements. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/windows.h"

#include <inttypes.h>

/* The sums have two dimensions for each spatial one. */
enum { MAX_TRANSPOSED = MAX_SPATIAL / 2 };
/* With more cells, the phases gain more by sharing their pixels than a spare cell costs. */
enum { MAX_STAGGERED_CELLS = 17 };

/* Along one axis. */
typedef struct phasing {
  int64_t first_cell, cells; /* those that the result keeps */
  int64_t taps, step;        /* of a phase, and the cells between two of them */
  bool staggered; /* of two phases, one does not need the first cell, nor the other the last */
} phasing;

static int64_t uncut_extent(node *n, const window *w, int d) {
  int64_t extent = n->inputs[0]->shape.extents[FIRST_SPATIAL + d];
  if (extent > MAX_ELEMENTS / w->strides[d] || window_span(w, d) > MAX_ELEMENTS)
    NODE_INVALID(n, "its strides or dilations make axis %d too long", FIRST_SPATIAL + d);
  return (extent - 1) * w->strides[d] + window_span(w, d);
}

/* A stated or an automatic size decides the pads. One beyond the uncut extent grows at the end. */
static void size_result(node *n, window *w) {
  int64_t extra[MAX_SPATIAL], stated[MAX_SPATIAL];
  integer_list sizes = node_integers(n, "output_shape");
  if (sizes.count == (size_t)w->result.rank)
    sizes = (integer_list){true, (size_t)w->rank, sizes.items + FIRST_SPATIAL};
  read_settings(n, "output_shape", sizes, w->rank, 1, stated);
  read_settings(n, "output_padding", node_integers(n, "output_padding"), w->rank, 0, extra);
  for (int d = 0; d < w->rank; d++) {
    int64_t whole = uncut_extent(n, w, d) + extra[d];
    int64_t *extent = &w->result.extents[FIRST_SPATIAL + d];
    if (sizes.given || window_keeps_size(w)) {
      *extent = sizes.given ? stated[d] : *extent * w->strides[d];
      w->pads[d] = (max64(whole - *extent, 0) + (w->padding != PADS_SAME_UPPER)) / 2;
    } else {
      *extent = whole - w->pads[d] - w->pads[w->rank + d];
    }
    if (*extent < 1)
      NODE_INVALID(n, "its pads leave nothing of axis %d", FIRST_SPATIAL + d);
  }
}

static phasing phasing_along(const window *w, int d) {
  int64_t stride = w->strides[d], first = w->pads[d] / stride;
  int64_t cells = ceil_div(w->pads[d] + w->result.extents[FIRST_SPATIAL + d], stride) - first;
  int64_t step = w->dilations[d] % stride ? 1 : w->dilations[d] / stride;
  bool staggered = stride == 2 && w->pads[d] % 2 && w->result.extents[FIRST_SPATIAL + d] % 2 == 0 &&
                   cells <= MAX_STAGGERED_CELLS;
  return (phasing){first, cells, ceil_div(window_span(w, d), step * stride), step, staggered};
}

static operand pad_for_taps(node *n, const operand *x, const window *w) {
  margins m = {0};
  for (int d = 0; d < w->rank; d++) {
    phasing p = phasing_along(w, d);
    m.before[FIRST_SPATIAL + d] = (p.taps - 1) * p.step - p.first_cell;
    m.after[FIRST_SPATIAL + d] = p.first_cell + p.cells - x->shape.extents[FIRST_SPATIAL + d];
  }
  return pad(n, x, &m, number(n, x->type, 0));
}

/* The axes of the sums, and the indices of one term. */
typedef struct term {
  indices axes, folded, in_x, in_weights;
  ts_expr exists; /* whether the tap has a weight; 0 if all do */
} term;

static void index_channels(node *n, term *t, const window *w, const shape *weights,
                           int64_t groups) {
  int64_t inputs = weights->extents[0] / groups, outputs = weights->extents[1];
  append_index(n, &t->in_x, append_index(n, &t->axes, ts_axis(n->b, w->result.extents[0])));
  ts_expr filter = append_index(n, &t->axes, ts_axis(n->b, w->result.extents[1]));
  ts_expr channel = append_index(n, &t->folded, ts_axis(n->b, inputs));
  if (groups > 1 && outputs) {
    ts_expr group = by(n, filter, TS_FLOOR_DIV, (double)outputs);
    channel = ts_add(n->b, affine_index(n, group, inputs, 0), channel);
    filter = by(n, filter, TS_FLOOR_MOD, (double)outputs);
  }
  append_index(n, &t->in_weights, append_index(n, &t->in_x, channel));
  append_index(n, &t->in_weights, filter);
}

static void index_phase(node *n, term *t, const window *w, int d) {
  phasing p = phasing_along(w, d);
  int64_t dilation = w->dilations[d], reach = p.step * w->strides[d];
  ts_expr phase = append_index(n, &t->axes, ts_axis(n->b, w->strides[d]));
  ts_expr tap = append_index(n, &t->folded, ts_axis(n->b, p.taps));
  ts_expr place = ts_add(n->b, affine_index(n, tap, reach, 0), phase);
  ts_expr weight = by(n, place, TS_FLOOR_DIV, (double)dilation);
  append_index(n, &t->in_weights, weight);
  if (dilation > 1 && w->strides[d] > 1)
    t->exists = and_also(n, t->exists, TS_EQ, by(n, place, TS_FLOOR_MOD, (double)dilation), 0);
  if (((p.taps - 1) * reach + w->strides[d] - 1) / dilation >= w->sizes[d])
    t->exists = and_also(n, t->exists, TS_LT, weight, w->sizes[d]);
}

static void index_cell(node *n, term *t, const window *w, int d) {
  phasing p = phasing_along(w, d);
  ts_expr cell = append_index(n, &t->axes, ts_axis(n->b, p.cells - p.staggered));
  if (p.staggered)
    cell = ts_add(n->b, cell, affine_index(n, t->axes.at[FIRST_SPATIAL + d], -1, 1));
  ts_expr back = affine_index(n, t->folded.at[1 + d], -p.step, (p.taps - 1) * p.step);
  append_index(n, &t->in_x, ts_add(n->b, cell, back));
}

/* Over [N, M, phases..., cells...]. A tap with no weight is left out rather than multiplied by 0,
 * which would spread an infinity or a NaN to where it has no part. */
static operand sum_phases(node *n, const operand *x, const operand *weights, const window *w,
                          int64_t groups) {
  ts_builder *b = n->b;
  ts_type type = working_type(x->type);
  operand padded = pad_for_taps(n, x, w);
  term t = {0};
  index_channels(n, &t, w, &weights->shape, groups);
  for (int d = 0; d < w->rank; d++)
    index_phase(n, &t, w, d);
  for (int d = 0; d < w->rank; d++)
    index_cell(n, &t, w, d);
  ts_expr pixel = ts_cast(b, type, element(n, &padded, &t.in_x));
  ts_expr weight = ts_cast(b, type, element(n, weights, &t.in_weights));
  if (t.exists) {
    pixel = ts_select(b, t.exists, pixel, number(n, type, 0));
    weight = ts_select(b, t.exists, weight, number(n, type, 0));
  }
  ts_expr sum = fold_over(n, TS_ADD, ts_mul(b, pixel, weight), &t.folded);
  return compute(n, ts_cast(b, x->type, sum), &t.axes);
}

static operand interleave(node *n, const operand *sums, const window *w) {
  indices axes = new_axes(n, &w->result), at = {sums->shape.rank, {axes.at[0], axes.at[1]}};
  for (int d = 0; d < w->rank; d++) {
    ts_expr place = affine_index(n, axes.at[FIRST_SPATIAL + d], 1, w->pads[d] % w->strides[d]);
    at.at[FIRST_SPATIAL + d] = by(n, place, TS_FLOOR_MOD, (double)w->strides[d]);
    if (phasing_along(w, d).staggered)
      place = axes.at[FIRST_SPATIAL + d];
    at.at[FIRST_SPATIAL + w->rank + d] = by(n, place, TS_FLOOR_DIV, (double)w->strides[d]);
  }
  return compute(n, element(n, sums, &at), &axes);
}

ts_tensor build_conv_transpose(node *n) {
  operand x = input_operand(n, 0), weights = input_operand(n, 1);
  require_same_type(n, &x, &weights);
  require_float(n, &x);
  window w = read_window_settings(n, &x, filter_sizes(n, &x, &weights));
  if (w.rank > MAX_TRANSPOSED)
    NODE_UNSUPPORTED(n, "it has %d spatial dimensions, and the limit is %d", w.rank,
                     MAX_TRANSPOSED);
  int64_t groups = node_count(n, "group", 1), channels = x.shape.extents[1];
  if (weights.shape.extents[0] != channels || channels % groups ||
      weights.shape.extents[1] > MAX_ELEMENTS / groups)
    NODE_INVALID(
        n,
        "the input is %s and the weights are %s, but its C channels must divide into %" PRId64
        " groups, with weights [C, M / groups, ...]",
        shape_text(n->arena, &x.shape), shape_text(n->arena, &weights.shape), groups);
  w.result.extents[1] = weights.shape.extents[1] * groups;
  size_result(n, &w);
  operand sums = sum_phases(n, &x, &weights, &w, groups);
  operand result = interleave(n, &sums, &w);
  return add_bias(n, &result, 2).id;
}
