/* LinearAttention, unrolled over its tokens. */
#include "base/integer.h"
#include "onnx/importer.h"
#include "onnx/operators.h"
#include "onnx/operators/heads.h"
#include "onnx/operators/moves.h"

#include <math.h>

enum { QUERIES, KEYS, VALUES, PAST_STATE, DECAY, BETA };
/* What each token counts as, towards MAX_IMPORTED_NODES. */
enum { STEP_NODES = 4 };
/* The state is [batch, heads, key width, value width]. */
enum { KEY_PART = 2, VALUE_PART };

/* Each input as [batch, heads, tokens, width], in f32. One that is left out has the id 0. */
typedef struct sequence {
  operand queries, keys, values, decay, beta;
  int64_t heads; /* of the output */
  double scale;
} sequence;

static operand tokens_input(node *n, int input, int64_t heads) {
  operand x = float_input(n, input, 0);
  x = shaped_input(n, input, with_extent(n->inputs[QUERIES]->shape, 2, x.shape.extents[2]));
  x = unpack_heads(n, &x, heads);
  return converted(n, &x, TS_F32);
}

static sequence read_sequence(node *n) {
  enum { GATED_DELTA, GATED, DELTA, PLAIN };
  node_integer(n, "chunk_size", 0);
  int rule = NODE_CHOICE(n, "update_rule", "gated_delta", "gated", "delta", "linear");
  if (node_has_input(n, DECAY) != (rule == GATED_DELTA || rule == GATED) ||
      node_has_input(n, BETA) != (rule == GATED_DELTA || rule == DELTA))
    NODE_INVALID(
        n, "it needs a decay just if its update_rule is gated, and a beta just if that is a delta");
  int64_t key_heads = node_count(n, "kv_num_heads", 0);
  int64_t state_heads =
      node_integer(n, "v_num_heads", 0) ? node_count(n, "v_num_heads", 0) : key_heads;
  sequence s = {tokens_input(n, QUERIES, node_count(n, "q_num_heads", 0)),
                tokens_input(n, KEYS, key_heads), tokens_input(n, VALUES, state_heads)};
  int64_t width = s.keys.shape.extents[WIDTH];
  shaped_input(n, QUERIES,
               with_extent(n->inputs[QUERIES]->shape, 2,
                           size_product(n, s.queries.shape.extents[HEAD], width)));
  if (node_has_input(n, DECAY)) {
    s.decay = tokens_input(n, DECAY, state_heads);
    shape widest = with_extent(s.decay.shape, WIDTH, width);
    require_broadcast(n, &s.decay, &widest);
  }
  if (node_has_input(n, BETA))
    s.beta = tokens_input(n, BETA, n->inputs[BETA]->shape.extents[2] == 1 ? 1 : state_heads);
  s.heads = max64(state_heads, s.queries.shape.extents[HEAD]);
  s.scale = node_real(n, "scale", 0);
  s.scale = s.scale != 0 ? s.scale : 1 / sqrt((double)width);
  return s;
}

static ts_expr of_token(node *n, const operand *x, const indices *axes, int64_t heads,
                        ts_expr token, ts_expr part) {
  indices at = INDICES(axes->at[BATCH], shared_head(n, x, axes->at[HEAD], heads), token, part);
  return broadcast_element(n, x, &at);
}

static operand updated_state(node *n, const sequence *s, const operand *state, ts_expr token) {
  ts_builder *b = n->b;
  int64_t heads = state->shape.extents[HEAD];
  indices axes = new_axes(n, &state->shape);
  ts_expr kept = element(n, state, &axes),
          key = of_token(n, &s->keys, &axes, heads, token, axes.at[KEY_PART]);
  ts_expr news = of_token(n, &s->values, &axes, heads, token, axes.at[VALUE_PART]);
  if (s->decay.id)
    kept =
        ts_mul(b, kept,
               ts_unary(b, TS_EXP, of_token(n, &s->decay, &axes, heads, token, axes.at[KEY_PART])));
  if (s->beta.id)
    news = ts_mul(b, of_token(n, &s->beta, &axes, heads, token, ts_index(b, 0)),
                  ts_sub(b, news, TS_SUM(b, ts_mul(b, kept, key), axes.at[KEY_PART])));
  return compute(n, ts_add(b, kept, ts_mul(b, key, news)), &axes);
}

/* [batch, heads, value width] */
static operand read_state(node *n, const sequence *s, const operand *state, ts_expr token) {
  shape extents = with_extent(state->shape, HEAD, s->heads);
  indices axes = new_axes(n, &extents), kept = without_index(axes, KEY_PART);
  indices at = with_index(axes, HEAD, shared_head(n, state, axes.at[HEAD], s->heads));
  ts_expr query = of_token(n, &s->queries, &axes, s->heads, token, axes.at[KEY_PART]);
  ts_expr sum = TS_SUM(n->b, ts_mul(n->b, query, element(n, state, &at)), axes.at[KEY_PART]);
  return compute(n, by(n, sum, TS_MUL, s->scale), &kept);
}

ts_tensor build_linear_attention(node *n) {
  sequence s = read_sequence(n);
  const int64_t *in_values = s.values.shape.extents;
  int64_t tokens = in_values[TOKEN], key_width = s.keys.shape.extents[WIDTH];
  count_nodes(n->frame->importer, STEP_NODES * tokens);
  shape held = with_extent(s.values.shape, KEY_PART, key_width);
  ts_type type = n->inputs[QUERIES]->type;
  operand given = node_has_input(n, PAST_STATE) ? shaped_input(n, PAST_STATE, held)
                                                : fill(n, number(n, type, 0), &held);
  operand state = converted(n, &given, TS_F32);
  operand *states = NEW_ARRAY(n->arena, operand, tokens),
          *results = NEW_ARRAY(n->arena, operand, tokens);
  for (int64_t t = 0; t < tokens; t++) {
    ts_expr token = step_index(n, t);
    states[t] = state = updated_state(n, &s, &state, token);
    results[t] = read_state(n, &s, &state, token);
  }
  node_give(n, 1, converted(n, &state, given.type).id);
  ts_expr zero = number(n, TS_F32, 0);
  operand history =
      tokens ? stack(n, states, (int)tokens, 1)
             : fill(n, zero,
                    &SHAPE(in_values[BATCH], 0, in_values[HEAD], key_width, in_values[WIDTH]));
  node_give(n, 2, converted(n, &history, given.type).id);
  shape packed = SHAPE(in_values[BATCH], tokens, size_product(n, s.heads, in_values[WIDTH]));
  operand y = tokens ? stack(n, results, (int)tokens, 1) : fill(n, zero, &packed);
  y = reshape(n, &y, &packed);
  return converted(n, &y, type).id;
}
