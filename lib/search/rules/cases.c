/* Unrolls the short axes by which a stage chooses its formula, so that no choice is left to the
 * run. A like stage that it alone reads is computed for each such tile, and stays in registers. */
#include "base/integer.h"
#include "ir/linear.h"
#include "search/rules/bands.h"
#include "search/rules/operands.h"
#include "search/rules/rules.h"

enum { MAX_PERIOD = 8, MAX_TILE_NODES = 1 << 15 };

/* Notes the period with which an index repeats, if it is a short axis or an axis modulo a little.
 */
static bool note_period(const stage *definition, const expr *index, int64_t *periods) {
  bool wraps = expr_is_by_constant(index, OP_FLOOR_MOD);
  const expr *axis = wraps ? index->args[0] : index;
  if (axis->op != OP_VARIABLE || axis->id >= definition->space.rank)
    return false;
  int64_t period = wraps ? index->args[1]->integer : definition->space.extents[axis->id];
  if (period <= MAX_PERIOD)
    periods[axis->id] = max64(period, 1);
  return period <= MAX_PERIOD;
}

typedef struct casing {
  const stage *definition;
  shape periods;
} casing;

static void note_case(const expr *e, void *data) {
  casing *c = data;
  if (e->op == OP_SELECT && e->args[0]->op == OP_EQ && e->args[0]->args[1]->op == OP_CONSTANT)
    note_period(c->definition, e->args[0]->args[0], c->periods.extents);
}

shape case_periods(const stage *definition) {
  casing c = {definition, {definition->space.rank}};
  for (int axis = 0; axis < c.periods.rank; axis++)
    c.periods.extents[axis] = 1;
  if (!definition->combiner)
    expr_visit(definition->values[0], note_case, &c);
  return c.periods;
}

static bool has_cases(const stage *definition) {
  shape periods = case_periods(definition);
  return shape_elements(&periods) > 1;
}

static bool may_unroll(const stage *definition, const shape *tile) {
  int64_t copies = shape_elements(tile);
  return copies <= MAX_UNROLL && copies * definition->values[0]->size <= MAX_TILE_NODES;
}

scheduled_stage *case_guest(const schedule *s, const scheduled_stage *host) {
  for (int i = s->stage_count - 1; i >= 0; i--) {
    scheduled_stage *st = s->stages[i];
    if (s->tensors[stage_name(st)].definition.role == ROLE_TEMPORARY && stage_feeds(st, host) &&
        has_cases(&st->definition) && sole_reader(s, st) == host && has_cases(&host->definition))
      return st;
  }
  return NULL;
}

typedef struct casting {
  const stage *host, *guest;
  shape tile, guest_tile;
  bool fits; /* whether a tile reads only a tile of the guest */
} casting;

/* The host's tile grows to cover the guest's cases, and the guest's to cover the host's constants.
 */
static void note_guest_load(const expr *e, void *data) {
  casting *c = data;
  for (int d = 0; e->op == OP_LOAD && e->id == c->guest->results[0] && d < e->count; d++) {
    const expr *index = e->args[d];
    if (index->op == OP_CONSTANT)
      c->guest_tile.extents[d] = c->guest->space.extents[d];
    else if (c->guest_tile.extents[d] > 1)
      c->fits &= note_period(c->host, index, c->tile.extents);
    else
      c->fits &=
          (expr_is_by_constant(index, OP_FLOOR_DIV) ? index->args[0] : index)->op == OP_VARIABLE;
  }
}

static scheduled_stage *fit_guest(const sketch *k, const scheduled_stage *st, casting *c) {
  scheduled_stage *guest = case_guest(k->schedule, st);
  if (!guest || is_claimed(k, stage_name(guest)))
    return NULL;
  casting both = {c->host, &guest->definition, c->tile, case_periods(&guest->definition), true};
  expr_visit(c->host->values[0], note_guest_load, &both);
  if (!both.fits || both.guest_tile.extents[both.guest_tile.rank - 1] > 1 ||
      !may_unroll(both.host, &both.tile) || !may_unroll(both.guest, &both.guest_tile))
    return NULL;
  *c = both;
  return guest;
}

/* Gives the loop over single tiles. In a band the loops keep the order of the axes, so that vectors
 * which lie across the rows of the result write to only one set of rows at a time. */
static int loop_over_tiles(sketch *k, int name, const shape *tile, int vector, int lanes) {
  schedule *s = k->schedule;
  shape space = schedule_stage(s, name)->definition.space, outer = {0};
  loop_list order = {0}, unrolled = {0};
  split vectors = (target_is_agnostic(&k->setting->target)
                       ? schedule_split_scalable
                       : schedule_split)(s, name, axis_loop(k, name, vector), lanes);
  int place = band_of(k, name) ? vector : space.rank - 1;
  for (int axis = 0; axis < space.rank; axis++) {
    split parts = {axis_loop(k, name, axis), -1};
    int64_t steps = space.extents[axis];
    if (axis != vector && tile->extents[axis] > 1) {
      parts = schedule_split(s, name, parts.outer, tile->extents[axis]);
      list_add(&unrolled, parts.inner);
      steps = ceil_div(steps, tile->extents[axis]);
    }
    if (axis != vector) {
      list_add(&order, parts.outer);
      outer.extents[outer.rank++] = steps;
    }
    if (axis == place)
      list_add(&order, vectors.outer);
  }
  int each_tile = list_last(&order);
  for (int i = 0; i < unrolled.count; i++)
    list_add(&order, unrolled.loops[i]);
  list_add(&order, vectors.inner);
  schedule_reorder(s, name, order.count, order.loops);
  for (int i = 0; i < unrolled.count; i++)
    schedule_unroll(s, name, unrolled.loops[i]);
  schedule_vectorize(s, name, vectors.inner);
  spread_over_threads(k, name, outer.rank, outer.extents, (double)shape_elements(&space));
  return each_tile;
}

static void host_guest(sketch *k, const casting *c, int loop) {
  int guest = c->guest->results[0];
  schedule_compute_at(k->schedule, guest, c->host->results[0], loop);
  for (int axis = 0; axis < c->guest_tile.rank; axis++)
    if (c->guest_tile.extents[axis] > 1)
      schedule_unroll(k->schedule, guest, axis);
  vectorize_last_axis(k, guest);
}

/* The rows of a tile are far apart, and are all touched at once. */
static void space_tiled_rows(sketch *k, const stage *definition) {
  const schedule *s = k->schedule;
  for (int i = 0; i < s->stage_count; i++)
    if (s->stages[i]->definition.combiner && stage_reads(definition, stage_name(s->stages[i])))
      space_colliding_rows(k, stage_name(s->stages[i]));
}

void unroll_cases(sketch *k, scheduled_stage *st) {
  const stage definition = st->definition;
  casting c = {&definition, .tile = case_periods(&definition)};
  if (!has_cases(&definition) || !shape_elements(&definition.space) ||
      !may_unroll(&definition, &c.tile))
    return;
  const scheduled_stage *guest = fit_guest(k, st, &c);
  operands o = stage_operands(k, &definition);
  int name = stage_name(st), vector = best_vector_axis(&definition, &o, 0, definition.space.rank);
  if (vector < 0 || c.tile.extents[vector] > 1)
    return;
  claim(k, name);
  int each_tile = loop_over_tiles(k, name, &c.tile, vector, o.lanes);
  if (guest)
    host_guest(k, &c, each_tile);
  space_tiled_rows(k, guest ? &guest->definition : &definition);
  space_colliding_rows(k, name);
}
