/* Walks an outline, and counts the instructions that each write statement will become. */
#include "base/integer.h"
#include "cost/survey.h"
#include "lower/lower.h"

#include <math.h>

/* The instructions that an operation is worth, where that is more than one. */
static const double SPECIAL_COSTS[OP_COUNT] = {
    [OP_DIV] = 16,  [OP_SQRT] = 24, [OP_EXP] = 14,      [OP_LOG] = 20,
    [OP_TANH] = 28, [OP_ERF] = 28,  [OP_FLOOR_DIV] = 5, [OP_FLOOR_MOD] = 7,
    [OP_SIN] = 250, [OP_COS] = 250, [OP_ATAN] = 100,    [OP_SHORT_QUAD_DOT] = 2};
static const double LANE_FOLD_COST = 8, RARE = 1e-3;

typedef struct hint {
  int buffer;
  const level *loop;
} hint;

typedef struct walk {
  arena *arena;
  survey *survey;
  int phase;
  hint *hints;
  int hint_count;
  const expr **pending; /* values set to registers, which the next write pays for */
  int pending_count;
} walk;

/* Where a statement stands. */
typedef struct position {
  level *loop;
  const facts *known;
  double largest_task; /* over the mean one */
  double share;        /* as a work's */
} position;

/* The copies of an expression in one tile: the compiler shares what a loop does not change. */
static double copies(const work *w, const expr *e) {
  double count = 1;
  for (const level *l = w->innermost; l != w->serial; l = l->outer)
    count *= expr_uses(e, l->variable) ? l->trips.steps : 1;
  return count;
}

static bool is_hoisted(const work *w, const expr *e) {
  return !e->reads && e->last_variable < w->serial->variable;
}

static stride_class stride_along(const linear *sum, int variable) {
  int64_t stride;
  if (!linear_stride(sum, variable, &stride))
    return STRIDE_IRREGULAR;
  return stride == 0 ? STRIDE_NONE : stride == 1 ? STRIDE_UNIT : STRIDE_CONSTANT;
}

static void count_expr(arena *a, work *w, const expr *e, bool fuses);

static void add_access(arena *a, work *w, int buffer, const expr *offset, const expr *mask) {
  for (int i = 0; i < w->access_count; i++)
    if (w->accesses[i].buffer == buffer && expr_equal(w->accesses[i].offset, offset)) {
      w->folds |= i == 0;
      return;
    }
  access x = {buffer, offset, linear_of(a, offset), mask != NULL, .count = copies(w, offset)};
  x.stride = stride_along(&x.sum, w->innermost->variable);
  PUSH(a, w->accesses, w->access_count, x);
  /* The sum itself goes into the addressing. */
  for (int i = 0; i < x.sum.count; i++)
    count_expr(a, w, x.sum.terms[i].atom, false);
  if (mask)
    count_expr(a, w, mask, false);
}

static bool is_product(const expr *e) {
  return e->op == OP_MUL || (e->op == OP_FOLD_LANES && e->args[0]->op == OP_MUL);
}

static void count_expr(arena *a, work *w, const expr *e, bool fuses) {
  if (!e->count || is_hoisted(w, e))
    return;
  if (e->op == OP_READ) {
    add_access(a, w, (int)e->id, e->args[0], read_mask(e));
    return;
  }
  /* Unrolling settles the cases of an index. */
  if (e->op == OP_SELECT && e->args[0]->op == OP_EQ && !e->args[0]->reads &&
      !expr_uses(e->args[0], w->innermost->variable) && w->unroll > 1) {
    count_expr(a, w, e->args[1], fuses);
    count_expr(a, w, e->args[2], fuses);
    return;
  }
  bool adds = fuses && type_is_float(e->type) && (e->op == OP_ADD || e->op == OP_SUB);
  bool adds_dot = e->op == OP_ADD && op_accumulates(e->args[1]->op);
  if (e->op == OP_FOLD_LANES)
    w->special += LANE_FOLD_COST * copies(w, e) / w->innermost->trips.steps;
  else if (SPECIAL_COSTS[e->op] > 0)
    w->special += SPECIAL_COSTS[e->op] * copies(w, e);
  else if (e->type == TS_BOOL || !e->reads)
    w->logic += copies(w, e);
  else if (!adds_dot && (!adds || !(is_product(e->args[0]) || is_product(e->args[1]))))
    w->arithmetic += copies(w, e);
  for (int i = 0; i < e->count; i++)
    count_expr(a, w, e->args[i], fuses);
}

static void measure_loops(work *w, const walk *k, position at) {
  for (w->serial = at.loop; w->serial->kind != LOOP_SERIAL; w->serial = w->serial->outer) {
    const level *l = w->serial;
    w->steps *= l->trips.steps;
    w->elements *= l->trips.mean;
    w->lanes *= l->lanes;
    w->unroll *= l->kind == LOOP_UNROLLED ? l->trips.most : 1;
  }
  for (const level *l = at.loop; l; l = l->outer)
    w->depth++;
  const level *l = w->serial;
  for (; l->outer->outer; l = l->outer)
    w->tiles *= l->trips.mean;
  /* `l` is now the thread's tasks, which may all be large ones. */
  double tasks = (double)k->survey->kernel->phases[k->phase].tasks;
  w->share = at.share;
  w->tiles *= at.share * fmin(tasks, l->trips.mean * at.largest_task);
}

static double residence(const work *w) {
  double tiles = 1;
  for (const level *l = w->serial; l->outer->outer && !expr_uses(w->accesses->offset, l->variable);
       l = l->outer)
    tiles *= l->trips.mean;
  return tiles;
}

static void take_hints(const walk *k, work *w) {
  for (const hint *h = k->hints; h < k->hints + k->hint_count; h++)
    for (access *x = w->accesses + 1; x < w->accesses + w->access_count; x++)
      if (h->loop == w->serial && h->buffer == x->buffer) {
        x->prefetched = true;
        w->prefetches++;
      }
}

static void add_work(walk *k, const statement *s, position at) {
  bool fuses = target_fuses(k->survey->target);
  work w = {k->phase, at.loop, .lanes = 1, .tiles = 1, .steps = 1, .elements = 1, .unroll = 1};
  measure_loops(&w, k, at);
  add_access(k->arena, &w, s->id, s->offset, s->mask);
  count_expr(k->arena, &w, s->value, fuses);
  for (int i = 0; i < k->pending_count; i++)
    count_expr(k->arena, &w, k->pending[i], fuses);
  k->pending = NULL;
  k->pending_count = 0;
  w.residence = residence(&w);
  take_hints(k, &w);
  PUSH(k->arena, k->survey->works, k->survey->work_count, w);
}

static position enter_loop(const walk *k, const statement *s, position at) {
  arena *a = k->arena;
  level *l = NEW(a, level);
  *l = (level){at.loop, s->loop, s->id, .lanes = 1};
  if (s->loop == LOOP_VECTOR)
    l->lanes = vector_lanes(s->children[0], k->survey->target);
  /* All of an intrinsic's loops are one call. */
  if (s->loop == LOOP_INTRINSIC)
    l->lanes = (int)count_trips(a, at.known, s->value, 1).most;
  l->trips = count_trips(a, at.known, s->value, l->lanes);
  if (s->value->last_variable <= k->survey->kernel->phases[k->phase].variable)
    at.largest_task *= ceil(l->trips.most / l->lanes) / l->trips.steps;
  at.known = assume_range(a, at.known, expr_axis(a, s->id), 0, (int64_t)l->trips.most - 1);
  at.loop = l;
  return at;
}

/* A bound is taken to cut the range of its gap, and any other condition to hold half the time. */
static double likelihood(arena *a, const facts *known, const expr *condition) {
  if ((condition->op != OP_LT && condition->op != OP_LE) || !expr_is_index(condition->args[0]))
    return 0.5;
  interval gap = bounds(a, known, expr_binary(a, OP_SUB, condition->args[1], condition->args[0]));
  double holding = (double)gap.high + (condition->op == OP_LE);
  return fmin(fmax(holding / ((double)gap.high - (double)gap.low + 1), RARE), 1 - RARE);
}

static void walk_statement(walk *k, const statement *s, position at) {
  if (s->kind == STATEMENT_WRITE)
    add_work(k, s, at);
  else if (s->kind == STATEMENT_SET)
    PUSH(k->arena, k->pending, k->pending_count, s->value);
  else if (s->kind == STATEMENT_PREFETCH)
    PUSH(k->arena, k->hints, k->hint_count, (hint){s->id, at.loop});
  else if (s->kind == STATEMENT_LOOP)
    at = enter_loop(k, s, at);
  bool chooses = s->kind == STATEMENT_IF && !statement_is_nothing(s->children[1]);
  double holds = chooses ? likelihood(k->arena, at.known, s->value) : 1;
  for (int i = 0; i < s->count; i++) {
    position inside = at;
    inside.share *= chooses && i ? 1 - holds : holds;
    walk_statement(k, s->children[i], inside);
  }
}

void survey_statements(arena *a, survey *s) {
  level *runs = NEW(a, level);
  *runs = (level){.variable = -1, .lanes = 1, .trips = {1, 1, 1}};
  for (int i = 0; i < s->kernel->phase_count; i++) {
    const phase *ph = &s->kernel->phases[i];
    double share = (double)max64(ceil_div(ph->tasks, s->threads), 1);
    level *tasks = NEW(a, level);
    *tasks = (level){runs, LOOP_SERIAL, ph->variable, 1, {share, share, share}};
    const facts *known = assume_range(a, NULL, expr_axis(a, ph->variable), 0, ph->tasks - 1);
    walk_statement(&(walk){a, s, i}, ph->body, (position){tasks, known, 1, 1});
  }
}
