/* Extends a program with stages that compute the slack of its results. */
#include "measure/tolerance.h"

#include <math.h>

typedef struct deriver {
  arena *arena;
  const program *original;
  tensor *tensors;
  stage *stages;
  int *outputs;
  int tensor_count, stage_count, output_count;
  tensor_slack *slacks;
  const program *derived;
} deriver;

/* Numbers for names cannot clash with the names of the original's outputs. */
static int add_tensor(deriver *d, tensor t) {
  t.name = arena_format(d->arena, "%d", d->tensor_count);
  PUSH(d->arena, d->tensors, d->tensor_count, t);
  return d->tensor_count - 1;
}

static int add_slack_tensor(deriver *d, const stage *s) {
  return add_tensor(d, (tensor){.role = ROLE_TEMPORARY, .type = TS_F64, .shape = s->space});
}

/* The tensor's element at the point of its own space. */
static const expr *element_of(deriver *d, int id) {
  const expr *axes[MAX_RANK];
  const tensor *t = &d->tensors[id];
  for (int i = 0; i < t->shape.rank; i++)
    axes[i] = expr_axis(d->arena, i);
  return expr_load(d->arena, t->type, id, t->shape.rank, axes);
}

/* Adds a stage over the axes of `s` that folds `value` by ADD or MAX, and gives its element. */
static const expr *fold(deriver *d, const stage *s, opcode op, const expr *value) {
  int id = add_slack_tensor(d, s);
  PUSH(d->arena, d->stages, d->stage_count,
       (stage){1, {id}, {value}, s->space, s->reduction, combiner_of(d->arena, op, TS_F64)});
  return element_of(d, id);
}

static void record(deriver *d, const stage *s, int item, slack found) {
  tensor_slack *stored = &d->slacks[s->results[item]];
  stored->relative = found.relative;
  if (!found.absolute)
    return;
  stored->absolute = add_slack_tensor(d, s);
  PUSH(d->arena, d->stages, d->stage_count,
       (stage){1, {stored->absolute}, {found.absolute}, s->space});
}

static double term_count(const stage *s) { return (double)shape_elements(&s->reduction); }

/* The roundings of a sum in any order. Those that are independent grow as the root of their number,
 * and none is larger than a rounding of the sum of all the magnitudes. */
static const expr *term_slack(arena *a, const stage *s, const expr *term, slack own) {
  own.relative += 2 * sqrt(term_count(s)) * type_epsilon(term->type);
  return slack_total(a, own, term);
}

/* Terms that are alike round alike, and then the error grows with their number. */
static double drift(const stage *s, ts_type type) {
  return (2 + term_count(s) / 4) * type_epsilon(type);
}

/* Nearly all the work is in sums, so the slack rides along in the same loops. */
static void derive_sum(deriver *d, const stage *s, slack own) {
  arena *a = d->arena;
  ts_type type = s->values[0]->type;
  combiner *both = NEW(a, combiner);
  *both = (combiner){
      {s->combiner->identity[0], slack_constant(a, 0)},
      {expr_binary(a, OP_ADD, expr_variable(a, type, 0), expr_variable(a, type, 2)),
       expr_binary(a, OP_ADD, expr_variable(a, TS_F64, 1), expr_variable(a, TS_F64, 3))}};
  stage *widened = &d->stages[d->stage_count - 1];
  widened->width = 2;
  widened->results[1] = add_slack_tensor(d, s);
  widened->values[1] = term_slack(a, s, s->values[0], own);
  widened->combiner = both;
  d->slacks[s->results[0]] = (tensor_slack){widened->results[1], drift(s, type)};
}

/* A long product of small terms underflows sooner in one order than in another. */
static slack product_slack(deriver *d, const stage *s, slack own) {
  arena *a = d->arena;
  const expr *term = s->values[0], *share = slack_share(a, own, term);
  const expr *carried = slack_scale(a, share ? fold(d, s, OP_ADD, share) : NULL,
                                    slack_magnitude(a, element_of(d, s->results[0])));
  return (slack){slack_add(a, carried, slack_constant(a, type_underflow(term->type))),
                 term_count(s) * (own.relative + type_epsilon(term->type))};
}

static const expr *fold_most(deriver *d, const stage *s, const expr *value) {
  return expr_binary(d->arena, OP_MAX, fold(d, s, OP_MAX, value), slack_constant(d->arena, 0));
}

/* Of a fold by one operation, other than a sum of floats. */
static slack fold_slack(deriver *d, const stage *s, opcode op, slack own) {
  arena *a = d->arena;
  const expr *term = s->values[0];
  if (op == OP_MUL && type_is_float(term->type))
    return product_slack(d, s, own);
  if (slack_is_exact(own))
    return own;
  if (op == OP_MIN || op == OP_MAX)
    return (slack){fold_most(d, s, slack_in_extreme(a, own, term, element_of(d, s->results[0])))};
  return (slack){slack_doubt(a, fold_most(d, s, slack_total(a, own, term)))};
}

/* Infinite if the item is inexact, unless just one of its terms is close to its result. */
static const expr *tie_slack(deriver *d, const stage *s, int item, const expr *worst) {
  arena *a = d->arena;
  const expr *distance = slack_distance(a, s->values[item], element_of(d, s->results[item]));
  const expr *close = expr_binary(a, OP_LE, distance, slack_add(a, worst, worst));
  const expr *rivals =
      expr_binary(a, OP_SUB, fold(d, s, OP_ADD, expr_cast(a, TS_F64, close)), slack_constant(a, 1));
  return slack_doubt(a, slack_scale(a, rivals, worst));
}

/* A merge of the user's own is not analysed. An item that it does not round is taken to be picked
 * from the terms, as in argmax, and one that it does round to be a sum that is rescaled on the way,
 * as in a running softmax. */
static void derive_tuple(deriver *d, const stage *s, const slack *own) {
  arena *a = d->arena;
  const expr *worst[MAX_TUPLE] = {0}, *spread = NULL, *ties = NULL;
  for (int i = 0; i < s->width; i++) {
    if (slack_is_exact(own[i]))
      continue;
    worst[i] = fold_most(d, s, slack_total(a, own[i], s->values[i]));
    spread = slack_add(a, spread, slack_add(a, worst[i], worst[i]));
    ties = slack_add(a, ties, tie_slack(d, s, i, worst[i]));
  }
  for (int i = 0; i < s->width; i++) {
    slack found = {slack_add(a, worst[i], ties)};
    if (!slack_is_exact(slack_of(a, s->combiner->merge[i], d->slacks))) {
      const expr *terms = fold(d, s, OP_ADD, term_slack(a, s, s->values[i], own[i]));
      const expr *size = slack_magnitude(a, element_of(d, s->results[i]));
      found.absolute = slack_add(a, terms, slack_scale(a, spread, size));
      found.relative = 32 * drift(s, s->values[i]->type);
    }
    record(d, s, i, found);
  }
}

static void derive_stage(deriver *d, const stage *s) {
  slack own[MAX_TUPLE] = {{0}};
  for (int i = 0; i < s->width; i++)
    own[i] = slack_of(d->arena, s->values[i], d->slacks);
  PUSH(d->arena, d->stages, d->stage_count, *s);
  opcode op = stage_fold_operation(s);
  if (!s->combiner)
    record(d, s, 0, own[0]);
  else if (op == OP_COUNT)
    derive_tuple(d, s, own);
  else if (op == OP_ADD && type_is_float(s->values[0]->type))
    derive_sum(d, s, own[0]);
  else
    record(d, s, 0, fold_slack(d, s, op, own[0]));
}

static void add_output(deriver *d, int id) {
  d->tensors[id].role = ROLE_OUTPUT;
  PUSH(d->arena, d->outputs, d->output_count, id);
}

static void derive(arena *a, void *data) {
  deriver *d = data;
  const program *p = d->original;
  d->slacks = NEW_ARRAY(a, tensor_slack, p->tensor_count);
  for (int i = 0; i < p->tensor_count; i++)
    add_tensor(d, p->tensors[i]);
  for (int i = 0; i < p->stage_count; i++)
    derive_stage(d, &p->stages[i]);
  for (int i = 0; i < p->output_count; i++) {
    add_output(d, p->outputs[i]);
    if (d->slacks[p->outputs[i]].absolute)
      add_output(d, d->slacks[p->outputs[i]].absolute);
  }
  program *derived = NEW(a, program);
  *derived = (program){d->tensors,     d->tensor_count, d->stages,
                       d->stage_count, d->outputs,      d->output_count};
  program_validate(a, derived);
  d->derived = derived;
}

tolerance tolerance_derive(arena *a, const program *p) {
  deriver d = {.arena = a, .original = p};
  ts_error error = {0};
  ts_status status = arena_try(a, derive, &d, &error);
  if (status != TS_OK && status != TS_ERROR_LIMIT)
    arena_raise(a, &error);
  return status == TS_OK ? (tolerance){d.derived, d.slacks} : (tolerance){p};
}
