/* Operators that fold each window of each channel. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/folds.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/windows.h"

static window read_pool_window(node *n, const operand *x) {
  node_required_attribute(n, "kernel_shape", ATTRIBUTE_INTEGERS);
  return read_window(n, x, node_integers(n, "kernel_shape"), node_integer(n, "ceil_mode", 0));
}

/* The elements of each window: the axes of the result, those of the taps, and their element. */
typedef struct pooling {
  indices axes, taps, at;
  ts_expr term;
} pooling;

/* The padding is a stage of its own, so that the fold has no test in it. */
static pooling pool(node *n, const operand *x, const window *w, ts_expr neutral) {
  margins m = {0};
  for (int d = 0; d < w->rank; d++) {
    int64_t extent = x->shape.extents[FIRST_SPATIAL + d];
    m.before[FIRST_SPATIAL + d] = w->pads[d];
    m.after[FIRST_SPATIAL + d] = max64(window_reach(w, d) - w->pads[d] - extent, 0);
  }
  operand padded = pad(n, x, &m, neutral);
  pooling p = {new_axes(n, &w->result)};
  p.at = p.axes;
  for (int d = 0; d < w->rank; d++) {
    ts_expr tap = append_index(n, &p.taps, ts_axis(n->b, w->sizes[d]));
    ts_expr corner = affine_index(n, p.axes.at[FIRST_SPATIAL + d], w->strides[d], 0);
    p.at.at[FIRST_SPATIAL + d] = ts_add(n->b, corner, affine_index(n, tap, w->dilations[d], 0));
  }
  p.term = element(n, &padded, &p.at);
  return p;
}

/* Where in the flattened input the first maximum lies. Turned, the spatial axes run backwards. */
static operand maximum_places(node *n, const operand *x, const window *w, const pooling *p,
                              bool turned) {
  indices at = p->at, stored = at;
  shape extents = x->shape;
  ts_expr inside = 0;
  for (int d = FIRST_SPATIAL; d < at.rank; d++) {
    at.at[d] = affine_index(n, at.at[d], 1, -w->pads[d - FIRST_SPATIAL]);
    inside =
        and_also(n, and_also(n, inside, TS_GE, at.at[d], 0), TS_LT, at.at[d], x->shape.extents[d]);
  }
  ts_expr place =
      ts_select(n->b, inside, flat_index(n, &at, &x->shape, 0), ts_index(n->b, INT64_MAX));
  operand best = compute(n, place_of_best(n, (ranking){TS_GT}, p->term, place, &p->taps), &p->axes);
  if (!turned)
    return best;
  ts_expr rest = element(n, &best, &p->axes);
  for (int d = at.rank - 1; d >= 0; d--) {
    int to = d < FIRST_SPATIAL ? d : at.rank + FIRST_SPATIAL - 1 - d;
    extents.extents[to] = x->shape.extents[d];
    stored.at[to] = by(n, rest, TS_FLOOR_MOD, (double)x->shape.extents[d]);
    rest = by(n, rest, TS_FLOOR_DIV, (double)x->shape.extents[d]);
  }
  return compute(n, flat_index(n, &stored, &extents, 0), &p->axes);
}

ts_tensor build_max_pool(node *n) {
  bool turned = node_integer(n, "storage_order", 0);
  operand x = input_operand(n, 0);
  window w = read_pool_window(n, &x);
  pooling p = pool(n, &x, &w, literal(n, x.type, scalar_lowest(x.type)));
  if (node_wants(n, 1))
    node_give(n, 1, maximum_places(n, &x, &w, &p, turned).id);
  return compute(n, fold_over(n, TS_MAX, p.term, &p.taps), &p.axes).id;
}

ts_tensor build_lp_pool(node *n) {
  operand x = float_input(n, 0, 0);
  window w = read_pool_window(n, &x);
  pooling p = pool(n, &x, &w, number(n, x.type, 0));
  ts_expr norm = norm_over(n, p.term, node_count(n, "p", 2), &p.taps);
  return compute(n, ts_cast(n->b, x.type, norm), &p.axes).id;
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
  if (with_pads && w->dilations[d] > 1 && high < window_reach(w, d))
    NODE_UNSUPPORTED(n,
                     "with dilations, ceil_mode and count_include_pad together, ONNX's reference "
                     "and ONNX Runtime divide by different counts; leave out one of them");
  ts_expr up_to_high = taps_before(n, w, d, position, high);
  ts_expr taps = ts_sub(n->b, up_to_high, taps_before(n, w, d, position, low));
  operand table = compute(n, ts_cast(n->b, type, taps), &(indices){1, {position}});
  return TS_AT(n->b, table.id, position);
}

ts_tensor build_average_pool(node *n) {
  operand x = float_input(n, 0, 0);
  window w = read_pool_window(n, &x);
  pooling p = pool(n, &x, &w, number(n, x.type, 0));
  indices axes = p.axes;
  operand sums = compute(n, fold_over(n, TS_ADD, widened(n, p.term), &p.taps), &axes);
  ts_expr count = counted_taps(n, &w, 0, axes.at[FIRST_SPATIAL], sums.type);
  for (int d = 1; d < w.rank; d++)
    count = ts_mul(n->b, count, counted_taps(n, &w, d, axes.at[FIRST_SPATIAL + d], sums.type));
  return compute(n, ts_cast(n->b, x.type, ts_div(n->b, element(n, &sums, &axes), count)), &axes).id;
}
