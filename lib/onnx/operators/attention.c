/* Attention, as plain products, masks and a softmax. */
#include "onnx/operators.h"
#include "onnx/operators/folds.h"
#include "onnx/operators/heads.h"
#include "onnx/operators/moves.h"

#include <math.h>

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };
/* What the fourth output shows. */
enum { SHOW_PRODUCTS, SHOW_CAPPED, SHOW_MASKED, SHOW_SHARES, SHOWN_OUTPUT = 3 };
/* The scores are [batch, heads, queries, keys]. */
enum { QUERY = TOKEN, KEY };

/* The past keys or values and then the new ones, which is an output too. */
static operand remembered(node *n, int input) {
  operand x = heads_input(n, input, "kv_num_heads");
  int past = input - KEYS + PAST_KEYS;
  if (node_has_input(n, past))
    x = join(n, (operand[]){input_operand(n, past), x}, 2, TOKEN);
  node_give(n, input, x.id);
  return x;
}

static ts_expr scaled_products(node *n, const operand *queries, const operand *keys,
                               const indices *axes) {
  int64_t width = queries->shape.extents[WIDTH];
  if (keys->shape.extents[WIDTH] != width ||
      keys->shape.extents[BATCH] != queries->shape.extents[BATCH])
    NODE_INVALID(n, "the keys %s do not fit the queries %s", shape_text(n->arena, &keys->shape),
                 shape_text(n->arena, &queries->shape));
  ts_expr d = ts_axis(n->b, width),
          head = shared_head(n, keys, axes->at[HEAD], queries->shape.extents[HEAD]);
  indices in_queries = with_index(*axes, WIDTH, d);
  ts_expr key = widened(n, TS_AT(n->b, keys->id, axes->at[BATCH], head, axes->at[KEY], d));
  ts_expr sum = TS_SUM(n->b, ts_mul(n->b, widened(n, element(n, queries, &in_queries)), key), d);
  return by(n, sum, TS_MUL, node_real(n, "scale", 1 / sqrt((double)width)));
}

/* Whether the query may look at the key, by their positions alone; 0 if all may. */
static ts_expr in_view(node *n, const shape *scores, const indices *axes) {
  ts_expr seen = 0, query = axes->at[QUERY];
  if (node_has_input(n, PAST_KEYS))
    query = affine_index(n, query, 1, n->inputs[PAST_KEYS]->shape.extents[TOKEN]);
  if (node_has_input(n, KEY_COUNTS)) {
    ts_expr count =
        TS_AT(n->b, shaped_input(n, KEY_COUNTS, SHAPE(scores->extents[BATCH])).id, axes->at[BATCH]);
    seen = ts_binary(n->b, TS_LT, axes->at[KEY], count);
    query = ts_add(n->b, count, affine_index(n, axes->at[QUERY], 1, -scores->extents[QUERY]));
  }
  ts_expr ahead = ts_sub(n->b, axes->at[KEY], query);
  int64_t left = node_integer(n, "left_window_size", -1),
          right = node_integer(n, "right_window_size", -1);
  if (node_integer(n, "is_causal", 0))
    right = 0;
  seen = right >= 0 ? and_also(n, seen, TS_LE, ahead, right) : seen;
  return left >= 0 ? and_also(n, seen, TS_GE, ahead, -left) : seen;
}

/* A mask that is too short hides the keys after it. */
static ts_expr masked(node *n, ts_expr score, const shape *scores, const indices *axes) {
  ts_expr seen = in_view(n, scores, axes);
  if (node_has_input(n, MASK)) {
    operand mask = input_operand(n, MASK);
    require_rank(n, &mask, 1);
    int last = mask.shape.rank - 1;
    margins m = {0};
    m.after[last] = scores->extents[KEY] > mask.shape.extents[last]
                        ? scores->extents[KEY] - mask.shape.extents[last]
                        : 0;
    mask = pad(n, &mask, &m, number(n, mask.type, mask.type == TS_BOOL ? 0 : -INFINITY));
    require_broadcast(n, &mask, scores);
    ts_expr bias = broadcast_element(n, &mask, axes);
    if (mask.type == TS_BOOL)
      seen = both(n, seen, bias);
    else
      score = ts_add(n->b, score, ts_cast(n->b, builder_type(n->b, score), bias));
  }
  return provided(n, seen, score, like(n, score, -INFINITY));
}

/* Makes a stage of the scores so far, which is the fourth output if this step is to be shown. */
static ts_expr settled(node *n, ts_expr score, const indices *axes, int step_shown) {
  operand scores = compute(n, score, axes);
  if (node_integer(n, "qk_matmul_output_mode", SHOW_PRODUCTS) == step_shown)
    node_give(n, SHOWN_OUTPUT, converted(n, &scores, n->inputs[QUERIES]->type).id);
  return element(n, &scores, axes);
}

ts_tensor build_attention(node *n) {
  ts_builder *b = n->b;
  node_type(n, "softmax_precision", TS_F32); /* it is never below f32 */
  operand queries = heads_input(n, QUERIES, "q_num_heads");
  operand keys = remembered(n, KEYS), values = remembered(n, VALUES);
  shape expected = with_extent(keys.shape, WIDTH, values.shape.extents[WIDTH]);
  if (!shape_equal(&expected, &values.shape))
    NODE_INVALID(n, "the values %s do not fit the keys %s", shape_text(n->arena, &values.shape),
                 shape_text(n->arena, &keys.shape));
  shape scores = with_extent(queries.shape, KEY, keys.shape.extents[TOKEN]);
  folding f = fold_axes(n, &scores, 1U << KEY, true);

  ts_expr score = settled(n, scaled_products(n, &queries, &keys, &f.all), &f.all, SHOW_PRODUCTS);
  double cap = node_real(n, "softcap", 0);
  if (cap > 0)
    score = by(n, ts_unary(b, TS_TANH, by(n, score, TS_DIV, cap)), TS_MUL, cap);
  score = settled(n, score, &f.all, SHOW_CAPPED);
  score = settled(n, masked(n, score, &scores, &f.all), &f.all, SHOW_MASKED);
  ts_expr share = settled(n, softmax_of(n, &f, score, true), &f.all, SHOW_SHARES);

  indices axes = with_index(f.all, WIDTH, ts_axis(b, values.shape.extents[WIDTH]));
  ts_expr head = shared_head(n, &values, axes.at[HEAD], scores.extents[HEAD]);
  ts_expr given = TS_AT(b, values.id, axes.at[BATCH], head, f.all.at[KEY], axes.at[WIDTH]);
  ts_expr sum =
      TS_SUM(b, ts_mul(b, share, ts_cast(b, working_type(queries.type), given)), f.all.at[KEY]);
  operand y = compute(n, ts_cast(b, queries.type, sum), &axes);
  return n->inputs[QUERIES]->shape.rank == 3 ? pack_heads(n, &y).id : y.id;
}
