/* Operators that find the greatest or the least elements, and their places. */
#include "onnx/operators.h"
#include "onnx/operators/folds.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>
#include <math.h>

/* An element and its place. */
enum { TERM, PLACE, PAIR };

static ts_expr ranks_before(ts_builder *b, ranking r, const ts_expr *x, const ts_expr *y) {
  ts_expr x_is_nan = ts_binary(b, TS_NE, x[TERM], x[TERM]);
  ts_expr y_is_nan = ts_binary(b, TS_NE, y[TERM], y[TERM]);
  ts_expr one_is_nan = ts_binary(b, TS_XOR, x_is_nan, y_is_nan);
  ts_expr ahead = ts_binary(b, TS_OR, ts_binary(b, r.before, x[TERM], y[TERM]),
                            ts_binary(b, TS_AND, one_is_nan, r.nan_last ? y_is_nan : x_is_nan));
  ts_expr level = ts_binary(b, TS_OR, ts_binary(b, TS_EQ, x[TERM], y[TERM]),
                            ts_binary(b, TS_AND, x_is_nan, y_is_nan));
  ts_expr wins_tie = ts_binary(b, r.last_wins ? TS_GT : TS_LT, x[PLACE], y[PLACE]);
  return ts_binary(b, TS_OR, ahead, ts_binary(b, TS_AND, level, wins_tie));
}

static void keep_better(void *rule, ts_builder *b, const ts_expr *left, const ts_expr *right,
                        ts_expr *merged) {
  ts_expr left_wins = ranks_before(b, *(const ranking *)rule, left, right);
  for (int i = 0; i < PAIR; i++)
    merged[i] = ts_select(b, left_wins, left[i], right[i]);
}

/* It ranks after every element. */
static void find_worst(node *n, ranking r, ts_type type, ts_expr worst[PAIR]) {
  worst[TERM] = literal(n, type, r.before == TS_GT ? scalar_lowest(type) : scalar_highest(type));
  if (r.nan_last && type_is_float(type))
    worst[TERM] = number(n, type, NAN);
  worst[PLACE] = ts_index(n->b, r.last_wins ? -1 : INT64_MAX);
}

ts_expr place_of_best(node *n, ranking r, ts_expr term, ts_expr place, const indices *axes) {
  ts_type type = builder_type(n->b, term);
  if (!type)
    return 0;
  ts_expr worst[PAIR], best[PAIR];
  find_worst(n, r, type, worst);
  ts_reduce_tuple(n->b, PAIR, (ts_expr[]){term, place}, worst, keep_better, &r,
                  (uint32_t)axes->rank, axes->at, best);
  return best[PLACE];
}

ts_tensor build_arg_reduce(node *n) {
  operand x = input_operand(n, 0);
  int axis = node_axis(n, node_integer(n, "axis", 0), x.shape.rank);
  folding f = fold_axes(n, &x.shape, 1U << axis, node_integer(n, "keepdims", 1));
  if (!x.shape.extents[axis])
    NODE_INVALID(n, "axis %d is empty, and so has no best element", axis);
  ranking r = {n->row->op, node_integer(n, "select_last_index", 0)};
  return compute(n, place_of_best(n, r, element(n, &x, &f.all), f.all.at[axis], &f.folded), &f.kept)
      .id;
}

ts_tensor build_hardmax(node *n) {
  operand x = float_input(n, 0, 0);
  folding f = fold_axes(n, &x.shape, row_axes(n, x.shape.rank), true);
  ts_expr place = flat_index(n, &f.all, &x.shape, 0);
  ts_expr first = place_of_best(n, (ranking){TS_GT}, element(n, &x, &f.all), place, &f.folded);
  operand best = compute(n, first, &f.kept);
  ts_expr is_best = ts_binary(n->b, TS_EQ, spread(n, &f, &best), place);
  return compute(n, ts_cast(n->b, x.type, is_best), &f.all).id;
}

/* ---- The first k ---- */

typedef struct ordering {
  operand x;
  int axis;
  ranking rule;
} ordering;

/* The pair at a place along the axis. One beyond the end ranks after all elements. */
static void pair_at(node *n, const ordering *o, const indices *axes, ts_expr place,
                    ts_expr pair[PAIR]) {
  indices at = with_index(*axes, o->axis, place);
  find_worst(n, o->rule, o->x.type, pair);
  ts_expr exists = and_also(n, 0, TS_LT, place, o->x.shape.extents[o->axis]);
  pair[TERM] = ts_select(n->b, exists, element(n, &o->x, &at), pair[TERM]);
  pair[PLACE] = place;
}

/* One pass for each result, over the elements that rank after the one before. */
static operand select_in_turn(node *n, const ordering *o, int64_t count) {
  operand *places = NEW_ARRAY(n->arena, operand, count);
  folding f = fold_axes(n, &o->x.shape, 1U << o->axis, true);
  for (int64_t i = 0; i < count; i++) {
    ts_expr pair[] = {element(n, &o->x, &f.all), f.all.at[o->axis]}, taken[PAIR], worst[PAIR];
    if (i) {
      pair_at(n, o, &f.all, spread(n, &f, &places[i - 1]), taken);
      find_worst(n, o->rule, o->x.type, worst);
      ts_expr is_left = ranks_before(n->b, o->rule, taken, pair);
      for (int item = 0; item < PAIR; item++)
        pair[item] = ts_select(n->b, is_left, pair[item], worst[item]);
    }
    places[i] = compute(n, place_of_best(n, o->rule, pair[TERM], pair[PLACE], &f.folded), &f.kept);
  }
  return join(n, places, (int)count, o->axis);
}

/* Each position and its partner, which differs from it in these bits, put their places in order. */
static operand exchange(node *n, const ordering *o, const operand *places, int64_t bits) {
  ts_builder *b = n->b;
  indices axes = new_axes(n, &places->shape);
  indices across =
      with_index(axes, o->axis, ts_binary(b, TS_XOR, axes.at[o->axis], step_index(n, bits)));
  ts_expr own[PAIR], other[PAIR];
  pair_at(n, o, &axes, element(n, places, &axes), own);
  pair_at(n, o, &axes, element(n, places, &across), other);
  ts_expr is_first = ts_binary(b, TS_LT, axes.at[o->axis], across.at[o->axis]);
  ts_expr stays = ts_binary(b, TS_EQ, is_first, ranks_before(b, o->rule, own, other));
  return compute(n, ts_select(b, stays, own[PLACE], other[PLACE]), &axes);
}

/* A bitonic network over 2^levels places. */
static operand sort(node *n, const ordering *o, int levels) {
  shape padded = with_extent(o->x.shape, o->axis, (int64_t)1 << levels);
  indices axes = new_axes(n, &padded);
  operand places = compute(n, axes.at[o->axis], &axes);
  for (int level = 1; level <= levels; level++) {
    places = exchange(n, o, &places, ((int64_t)1 << level) - 1);
    for (int bit = level - 2; bit >= 0; bit--)
      places = exchange(n, o, &places, (int64_t)1 << bit);
  }
  return places;
}

/* Whichever way takes fewer passes. A whole axis is sorted, so that near sizes share one form. */
static operand first_places(node *n, const ordering *o, int64_t count) {
  int levels = 0;
  while ((int64_t)1 << levels < o->x.shape.extents[o->axis])
    levels++;
  if (count <= levels * (levels + 1) / 2 && count < o->x.shape.extents[o->axis])
    return select_in_turn(n, o, count);
  operand sorted = sort(n, o, levels);
  return cut_along(n, &sorted, o->axis, 0, count);
}

ts_tensor build_top_k(node *n) {
  bool largest = node_integer(n, "largest", 1);
  ordering o = {input_operand(n, 0), .rule = {largest ? TS_GT : TS_LT, .nan_last = !largest}};
  o.axis = node_axis(n, node_integer(n, "axis", -1), o.x.shape.rank);
  node_integer(n, "sorted", 1);
  int64_t count = n->opset < 10 ? node_required_integer(n, "k") : node_known_integer(n, 1);
  if (count < 0 || count > o.x.shape.extents[o.axis])
    NODE_INVALID(n, "k is %" PRId64 ", but the axis has %" PRId64 " elements", count,
                 o.x.shape.extents[o.axis]);
  shape s = with_extent(o.x.shape, o.axis, count);
  bool any = shape_elements(&s);
  operand places = any ? first_places(n, &o, count) : fill(n, ts_index(n->b, 0), &s);
  node_give(n, 1, places.id);
  indices axes = new_axes(n, &s), at = with_index(axes, o.axis, element(n, &places, &axes));
  return compute(n, any ? element(n, &o.x, &at) : number(n, o.x.type, 0), &axes).id;
}
