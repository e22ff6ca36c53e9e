/* RNN, GRU and LSTM, unrolled over their steps. */
#include "onnx/importer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <math.h>
#include <strings.h>

enum { X, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_STATE, FIRST_MEMORY, PEEPHOLES };
enum { MAX_ACTIVATIONS = 3 };
/* What each step counts as, towards MAX_IMPORTED_NODES. */
enum { STEP_NODES = 4 };

typedef struct pass pass;

typedef struct cell {
  int gates, activation_count;
  const char *activations[MAX_ACTIVATIONS];
  /* The next state, and for a cell that has one the next memory. */
  void (*advance)(node *n, pass *p, ts_expr next[2]);
} cell;

/* One direction through the sequence, at one step. */
struct pass {
  const cell *cell;
  int direction, directions;
  int64_t steps, batch, width;
  bool batch_first;
  element_formula *activations[MAX_ACTIVATIONS];
  operand projected; /* [steps, batch, gates * width]: the input's share of each gate */
  operand held[2];   /* [batch, width]: the state and the memory */
  indices axes;      /* of those */
  ts_expr step;
};

/* ---- Gates ---- */

static ts_expr gate_column(node *n, const pass *p, int gate) {
  return affine_index(n, p->axes.at[1], 1, gate * p->width);
}

/* An element of one of the inputs that have a row for each direction. */
static ts_expr setting(node *n, const pass *p, int input, int64_t length, ts_expr index) {
  operand x = shaped_input(n, input, SHAPE(p->directions, length));
  return widened(n, TS_AT(n->b, x.id, ts_index(n->b, p->direction), index));
}

/* The state's share of `count` gates from `first` on, with its bias, as [batch, count * width]. */
static operand project_state(node *n, const pass *p, const operand *state, int first, int count) {
  ts_builder *b = n->b;
  int64_t all = p->cell->gates * p->width;
  operand weights = shaped_input(n, STATE_WEIGHTS, SHAPE(p->directions, all, p->width));
  indices axes = new_axes(n, &SHAPE(p->batch, count * p->width));
  ts_expr k = ts_axis(b, p->width), column = affine_index(n, axes.at[1], 1, first * p->width);
  ts_expr weight = widened(n, TS_AT(b, weights.id, ts_index(b, p->direction), column, k));
  ts_expr sum = TS_SUM(b, ts_mul(b, TS_AT(b, state->id, axes.at[0], k), weight), k);
  if (node_has_input(n, BIASES))
    sum = ts_add(b, sum, setting(n, p, BIASES, 2 * all, affine_index(n, column, 1, all)));
  return compute(n, sum, &axes);
}

static ts_expr share_of(node *n, const pass *p, const operand *shares, int gate) {
  return TS_AT(n->b, shares->id, p->axes.at[0], gate_column(n, p, gate));
}

/* A gate's activation, given all but the input's share. */
static ts_expr activate(node *n, const pass *p, int which, int gate, ts_expr rest) {
  ts_expr sum = ts_add(
      n->b, TS_AT(n->b, p->projected.id, p->step, p->axes.at[0], gate_column(n, p, gate)), rest);
  double limit = node_real(n, "clip", INFINITY);
  sum = isfinite(limit) ? clamped(n, sum, -limit, limit) : sum;
  return p->activations[which](n, &sum);
}

/* ---- Cells ---- */

static void advance_plain(node *n, pass *p, ts_expr next[2]) {
  operand shares = project_state(n, p, &p->held[0], 0, 1);
  next[0] = activate(n, p, 0, 0, share_of(n, p, &shares, 0));
}

static void advance_gru(node *n, pass *p, ts_expr next[2]) {
  enum { UPDATE, RESET, NEWS };
  ts_builder *b = n->b;
  bool resets_late = node_integer(n, "linear_before_reset", 0);
  operand shares = project_state(n, p, &p->held[0], 0, NEWS + resets_late);
  ts_expr state = element(n, &p->held[0], &p->axes), recalled;
  ts_expr reset = activate(n, p, 0, RESET, share_of(n, p, &shares, RESET));
  if (resets_late) {
    recalled = ts_mul(b, reset, share_of(n, p, &shares, NEWS));
  } else {
    operand left = compute(n, ts_mul(b, reset, state), &p->axes),
            share = project_state(n, p, &left, NEWS, 1);
    recalled = element(n, &share, &p->axes);
  }
  ts_expr update = activate(n, p, 0, UPDATE, share_of(n, p, &shares, UPDATE));
  ts_expr news = ts_mul(b, from(n, 1, TS_SUB, update), activate(n, p, 1, NEWS, recalled));
  next[0] = ts_add(b, news, ts_mul(b, update, state));
}

static ts_expr peeping_gate(node *n, const pass *p, const operand *shares, int gate,
                            ts_expr memory) {
  ts_expr rest = share_of(n, p, shares, gate);
  if (node_has_input(n, PEEPHOLES))
    rest = ts_add(
        n->b, rest,
        ts_mul(n->b, memory, setting(n, p, PEEPHOLES, 3 * p->width, gate_column(n, p, gate))));
  return activate(n, p, 0, gate, rest);
}

static void advance_lstm(node *n, pass *p, ts_expr next[2]) {
  enum { IN, OUT, FORGET, NEWS, GATES };
  ts_builder *b = n->b;
  operand shares = project_state(n, p, &p->held[0], 0, GATES);
  ts_expr memory = element(n, &p->held[1], &p->axes), in = peeping_gate(n, p, &shares, IN, memory);
  ts_expr forget = node_integer(n, "input_forget", 0) ? from(n, 1, TS_SUB, in)
                                                      : peeping_gate(n, p, &shares, FORGET, memory);
  ts_expr news = activate(n, p, 1, NEWS, share_of(n, p, &shares, NEWS));
  operand kept = compute(n, ts_add(b, ts_mul(b, forget, memory), ts_mul(b, in, news)), &p->axes);
  next[1] = element(n, &kept, &p->axes);
  next[0] = ts_mul(b, peeping_gate(n, p, &shares, OUT, next[1]), p->activations[2](n, &next[1]));
}

/* ---- Sequences ---- */

static ts_expr hyperbolic_tangent(node *n, const ts_expr *x) { return ts_unary(n->b, TS_TANH, *x); }

static element_formula *find_activation(node *n, const char *name) {
  static const struct {
    const char *name;
    element_formula *formula;
  } known[] = {{"Sigmoid", sigmoid},
               {"Tanh", hyperbolic_tangent},
               {"Relu", relu},
               {"Softsign", softsign},
               {"Softplus", softplus}};
  for (int i = 0; i < COUNT_OF(known); i++)
    if (!strcasecmp(name, known[i].name))
      return known[i].formula;
  NODE_UNSUPPORTED(n, "the activation " QUOTED " is not supported", name);
}

static void read_activations(node *n, pass *p) {
  const wire_attribute *listed = node_attribute(n, "activations", ATTRIBUTE_TEXTS);
  node_attribute(n, "activation_alpha", ATTRIBUTE_REALS); /* none of ours has parameters */
  node_attribute(n, "activation_beta", ATTRIBUTE_REALS);
  int count = p->cell->activation_count;
  if (listed && listed->n_texts < (size_t)count * p->directions)
    NODE_INVALID(n, "it needs %d activations for each direction", count);
  for (int i = 0; i < count; i++)
    p->activations[i] = find_activation(n, listed ? listed->texts[p->direction * count + i]
                                                  : p->cell->activations[i]);
}

static operand project_input(node *n, const pass *p) {
  ts_builder *b = n->b;
  operand x = input_operand(n, X);
  int64_t all = p->cell->gates * p->width;
  operand weights = shaped_input(n, INPUT_WEIGHTS, SHAPE(p->directions, all, x.shape.extents[2]));
  indices axes = new_axes(n, &SHAPE(p->steps, p->batch, all));
  ts_expr k = ts_axis(b, x.shape.extents[2]);
  ts_expr given = widened(n, TS_AT(b, x.id, axes.at[p->batch_first], axes.at[!p->batch_first], k));
  ts_expr sum = TS_SUM(
      b,
      ts_mul(b, given, widened(n, TS_AT(b, weights.id, ts_index(b, p->direction), axes.at[2], k))),
      k);
  return compute(
      n,
      node_has_input(n, BIASES) ? ts_add(b, sum, setting(n, p, BIASES, 2 * all, axes.at[2])) : sum,
      &axes);
}

static operand first_held(node *n, const pass *p, int input) {
  if (!node_has_input(n, input))
    return compute(n, number(n, p->projected.type, 0), &p->axes);
  operand x = shaped_input(n, input,
                           p->batch_first ? SHAPE(p->batch, p->directions, p->width)
                                          : SHAPE(p->directions, p->batch, p->width));
  indices at = insert_index(n, p->axes, p->batch_first, ts_index(n->b, p->direction));
  return compute(n, widened(n, element(n, &x, &at)), &p->axes);
}

/* Gives the step's output. Past the end of its sequence that is 0, and the state stays. */
static operand take_step(node *n, pass *p, int64_t t) {
  ts_expr next[2] = {0}, runs = 0;
  p->step = step_index(n, t);
  p->cell->advance(n, p, next);
  if (node_has_input(n, LENGTHS)) {
    ts_expr length = TS_AT(n->b, shaped_input(n, LENGTHS, SHAPE(p->batch)).id, p->axes.at[0]);
    runs = ts_binary(n->b, TS_LT, p->step, ts_cast(n->b, TS_I64, length));
  }
  for (int i = 0; i < 2 && next[i]; i++)
    p->held[i] =
        compute(n, provided(n, runs, next[i], element(n, &p->held[i], &p->axes)), &p->axes);
  ts_expr state = element(n, &p->held[0], &p->axes);
  return runs ? compute(n, ts_select(n->b, runs, state, like(n, state, 0)), &p->axes) : p->held[0];
}

/* Gives the outputs of all steps, and leaves the last state and memory in the pass. */
static operand run_pass(node *n, pass *p, bool backwards) {
  count_nodes(n->frame->importer, STEP_NODES * p->steps);
  read_activations(n, p);
  p->projected = project_input(n, p);
  p->axes = new_axes(n, &SHAPE(p->batch, p->width));
  p->held[0] = first_held(n, p, FIRST_STATE);
  p->held[1] = first_held(n, p, FIRST_MEMORY);
  operand *outputs = NEW_ARRAY(n->arena, operand, p->steps);
  for (int64_t i = 0; i < p->steps; i++) {
    int64_t t = backwards ? p->steps - 1 - i : i;
    outputs[t] = take_step(n, p, t);
  }
  return stack(n, outputs, (int)p->steps, p->batch_first);
}

static ts_tensor build_recurrence(node *n, const cell *c) {
  enum { FORWARD, REVERSE, BOTH };
  operand x = float_input(n, X, 0), weights = input_operand(n, STATE_WEIGHTS);
  require_exact_rank(n, &x, 3);
  require_exact_rank(n, &weights, 3);
  int way = NODE_CHOICE(n, "direction", "forward", "reverse", "bidirectional");
  pass p = {c, .directions = way == BOTH ? 2 : 1, .batch_first = node_integer(n, "layout", 0)};
  p.steps = x.shape.extents[p.batch_first];
  p.batch = x.shape.extents[!p.batch_first];
  p.width = node_count(n, "hidden_size", weights.shape.extents[2]);
  if (!p.steps)
    NODE_UNSUPPORTED(n, "its sequence is empty, which is not supported");
  operand results[3][2];
  for (; p.direction < p.directions; p.direction++) {
    results[0][p.direction] = run_pass(n, &p, way == REVERSE || p.direction);
    results[1][p.direction] = p.held[0];
    results[2][p.direction] = p.held[1];
  }
  for (int i = 0; i < 2 + (c->advance == advance_lstm); i++) {
    operand all = stack(n, results[i], p.directions, p.batch_first + (i == 0));
    node_give(n, i, converted(n, &all, x.type).id);
  }
  return 0;
}

ts_tensor build_rnn(node *n) { return build_recurrence(n, &(cell){1, 1, {"Tanh"}, advance_plain}); }

ts_tensor build_gru(node *n) {
  return build_recurrence(n, &(cell){3, 2, {"Sigmoid", "Tanh"}, advance_gru});
}

ts_tensor build_lstm(node *n) {
  return build_recurrence(n, &(cell){4, 3, {"Sigmoid", "Tanh", "Tanh"}, advance_lstm});
}
