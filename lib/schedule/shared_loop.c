/* The primitive that has several sums run in one loop. */
#include "base/integer.h"
#include "schedule/instruction.h"
#include "schedule/running_peak.h"
#include "schedule/state.h"

typedef struct sharing {
  schedule *schedule;
  scheduled_stage *folds[MAX_TUPLE];
  int count, last; /* the second is the place of the last fold among the stages */
  softmax softmax; /* with no weights if there is no maximum */
  stage accumulator;
  const stage *reader;
} sharing;

static void admit_fold(sharing *g, int name) {
  schedule *s = g->schedule;
  scheduled_stage *st = schedule_stage(s, name);
  const stage *own = &st->definition, *first = g->count ? &g->folds[0]->definition : own;
  opcode op = stage_fold_operation(own);
  ts_type type = own->values[0]->type;
  require_fresh(s, st);
  if ((op != OP_ADD && (op != OP_MAX || g->count)) || (type != TS_F32 && type != TS_F64) ||
      s->tensors[name].definition.role != ROLE_TEMPORARY)
    REFUSE(s, "t%d must be a temporary that sums f32 or f64, or else a maximum that comes first",
           name);
  shape *space = &g->accumulator.space;
  *space = g->count ? *space : own->space;
  bool fits = type == first->values[0]->type && own->space.rank == space->rank &&
              space->rank < MAX_RANK && shape_elements(&own->space) &&
              shape_elements(&own->reduction) &&
              own->reduction.extents[0] == first->reduction.extents[0];
  for (int d = 0; fits && d < space->rank; d++) {
    int64_t extent = own->space.extents[d];
    fits = extent == space->extents[d] || min64(extent, space->extents[d]) == 1;
    space->extents[d] = max64(extent, space->extents[d]);
  }
  for (int i = 0; i < g->count; i++)
    fits &= g->folds[i] != st;
  if (!fits)
    REFUSE(s, "t%d is empty, is named twice, or differs from t%d in its type, space or terms", name,
           first->results[0]);
  g->folds[g->count++] = st;
  g->last = (int)max64(g->last, stage_index(s, st));
}

/* No result is ready before the loop has ended. */
static void require_late_readers(const sharing *g) {
  const schedule *s = g->schedule;
  for (int i = 0; i < g->count; i++)
    for (int at = 0; at <= g->last; at++)
      if (stage_feeds(g->folds[i], s->stages[at]) && (i || s->stages[at] != g->softmax.weights))
        REFUSE(s, "t%d reads t%d before the last of the sums", stage_name(s->stages[at]),
               stage_name(g->folds[i]));
}

static const combiner *adding_combiner(arena *a, ts_type type, int width) {
  combiner *c = NEW(a, combiner);
  for (int i = 0; i < width; i++) {
    c->identity[i] = expr_float(a, type, 0);
    c->merge[i] =
        expr_binary(a, OP_ADD, expr_variable(a, type, i), expr_variable(a, type, width + i));
  }
  return c;
}

/* Adds the stage of one fold's partial results, and makes it an item of the accumulator. */
static void add_partial(sharing *g, int item, int64_t size) {
  schedule *s = g->schedule;
  arena *a = s->arena;
  const stage *whole = &g->folds[item]->definition;
  tensor model = s->tensors[whole->results[0]].definition;
  int rank = whole->space.rank;
  stage partial = partial_stage(a, whole, rank, size, KEEP_OUTER);
  partial.results[0] =
      add_temporary(s, arena_format(a, "%s.step", model.name), model.type, &partial.space);
  add_stage(s, &partial, g->folds[item]);

  const expr *indices[MAX_RANK] = {expr_axis(a, rank)};
  for (int d = 0; d < rank; d++)
    indices[d + 1] = whole->space.extents[d] > 1 ? expr_axis(a, d) : expr_index(a, 0);
  g->accumulator.values[item] = expr_load(a, model.type, partial.results[0], rank + 1, indices);
  g->accumulator.results[item] =
      add_temporary(s, arena_format(a, "%s.sum", model.name), model.type, &g->accumulator.space);
  g->accumulator.reduction = (shape){1, {partial.space.extents[0]}};
}

/* An item is the same all along an axis that its fold lacks. A reader of the accumulator's own
 * shape takes it at its own place there, so that it needs no more than its own tile. */
static const expr *read_accumulator(arena *a, const expr *e, void *data) {
  const sharing *g = data;
  int item = 0;
  while (item < g->count && (e->op != OP_LOAD || e->id != stage_name(g->folds[item])))
    item++;
  if (item == g->count)
    return e;
  const expr *indices[MAX_RANK];
  bool is_alike = shape_equal(&g->reader->space, &g->accumulator.space);
  for (int d = 0; d < e->count; d++)
    indices[d] =
        is_alike && g->folds[item]->definition.space.extents[d] == 1 ? expr_axis(a, d) : e->args[d];
  const expr *value = expr_load(a, e->type, g->accumulator.results[item], e->count, indices);
  if (!g->softmax.weights || !item)
    return value;
  return sum_below_peak(a, &g->softmax, value,
                        expr_load(a, e->type, g->accumulator.results[0], e->count, indices));
}

int schedule_share_loop(schedule *s, int64_t size, int count, const int *folds) {
  arena *a = s->arena;
  if (size < 1 || size > MAX_ELEMENTS || count < 1 || count > MAX_TUPLE)
    REFUSE(s, "a loop is shared by 1 to %d stages, in steps of at least 1 term", MAX_TUPLE);
  sharing g = {s, .accumulator = {count, .hints = HINT_IN_BLOCK}};
  int64_t operands[1 + MAX_TUPLE] = {size};
  for (int i = 0; i < count; i++)
    admit_fold(&g, (int)(operands[1 + i] = folds[i]));
  if (stage_fold_operation(&g.folds[0]->definition) == OP_MAX)
    g.softmax = find_softmax(s, count, g.folds);
  require_late_readers(&g);

  const scheduled_stage *last = s->stages[g.last];
  for (int i = 0; i < count; i++)
    add_partial(&g, i, size);
  if (g.softmax.weights)
    weigh_by_steps(s, &g.softmax, (int)g.accumulator.values[0]->id, size);
  g.accumulator.combiner = (g.softmax.weights ? rescaling_combiner : adding_combiner)(
      a, g.accumulator.values[0]->type, count);
  add_stage(s, &g.accumulator, last);
  for (int i = 0; i < s->stage_count; i++) {
    stage *reader = &s->stages[i]->definition;
    g.reader = reader;
    for (int v = 0; v < reader->width; v++)
      reader->values[v] = expr_rewrite(a, reader->values[v], read_accumulator, &g);
  }
  for (int i = 0; i < count; i++)
    remove_stage(s, g.folds[i]);
  check_placement(s);
  trace_record(s, DO_SHARE_LOOP, arena_format(a, "t%d", g.accumulator.results[0]), 1 + count,
               operands);
  return g.accumulator.results[0];
}
