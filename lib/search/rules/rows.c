/* Folds a reduction whose terms lie side by side: in vectors of partial results, and then across
 * their lanes. */
#include "base/integer.h"
#include "search/rules/bands.h"
#include "search/rules/operands.h"
#include "search/rules/rules.h"

/* Makes a stage of partial results for each thread, if the space alone cannot keep them busy. */
static scheduled_stage *share_reduction(sketch *k, scheduled_stage *st, int *axis) {
  const stage definition = st->definition;
  int64_t parts = 4 * (int64_t)k->setting->threads;
  int outer = definition.space.rank;
  while (outer < *axis && stage_axis_extent(&definition, outer) < parts)
    outer++;
  if (k->setting->threads == 1 || shape_elements(&definition.space) >= k->setting->threads ||
      shape_elements(&definition.reduction) < MIN_PARALLEL_WORK ||
      definition.space.rank + 2 > MAX_RANK)
    return st;
  int64_t factor = ceil_div(stage_axis_extent(&definition, outer), parts);
  factor = outer == *axis ? round_up(factor, 256) : factor;
  ++*axis;
  return schedule_stage(k->schedule,
                        schedule_rfactor(k->schedule, stage_name(st), outer, factor, KEEP_OUTER));
}

int row_axis(const sketch *k, const stage *definition) {
  int rank = definition->space.rank;
  if (!definition->combiner || definition->width > 1 || rank == MAX_RANK ||
      stage_is_empty(definition))
    return -1;
  operands o = stage_operands(k, definition);
  int across = best_vector_axis(definition, &o, 0, rank);
  int along = best_vector_axis(definition, &o, rank, stage_axis_count(definition));
  bool loses = along < 0 || (across >= 0 && cycles_per_term(definition, &o, across) <=
                                                cycles_per_term(definition, &o, along));
  return loses ? -1 : along;
}

int64_t decide_rows(sketch *k, int name, int64_t most) {
  choices counts = {0};
  for (int64_t count = 1; count <= 8; count *= 2)
    choices_add(&counts, min64(count, most));
  return decide(k, name, "rows", &counts, min64(4, most));
}

/* Eight independent vectors hide the latency of the fold. They count at the shortest length. */
int64_t row_width(sketch *k, const stage *definition, int axis, int64_t rows) {
  int lanes = stage_operands(k, definition).lanes;
  int64_t room = target_is_agnostic(&k->setting->target)
                     ? 8 * SHORTEST_VECTOR_BYTES / LONGEST_VECTOR_BYTES
                     : 8;
  int64_t most = min64(room, max64(1, stage_axis_extent(definition, axis) / lanes / 4)),
          vectors = 1;
  choices counts = {0};
  for (int64_t count = 1; count <= most; count *= 2) {
    choices_add(&counts, count);
    vectors = rows * vectors < 8 ? count : vectors;
  }
  return lanes * decide(k, definition->results[0], "vectors", &counts, vectors);
}

place loop_over_groups(sketch *k, int host, int row, int64_t rows, double work) {
  shape outer = schedule_stage(k->schedule, host)->definition.space;
  outer.extents[row] = ceil_div(outer.extents[row], rows);
  split groups = schedule_split(k->schedule, host, axis_loop(k, host, row), rows);
  spread_over_threads(k, host, row + 1, outer.extents, work);
  const scheduled_stage *st = schedule_stage(k->schedule, host);
  return (place){host, st->nest[stage_position(st, groups.inner) - 1]};
}

void fold_rows(sketch *k, int fold, int axis, int64_t width, int row, place where) {
  schedule *s = k->schedule;
  const stage whole = schedule_stage(s, fold)->definition;
  int rank = whole.space.rank, partial = schedule_rfactor(s, fold, axis, width, KEEP_INNER);
  claim(k, partial);
  loop_list inner = {0};
  for (int d = row + 1; d < rank; d++)
    list_add(&inner, d);
  for (int r = 0; r < whole.reduction.rank; r++)
    if (rank + r != axis)
      list_add(&inner, rank + 1 + r);
  list_add(&inner, axis + 1);
  if (row >= 0)
    list_add(&inner, row);
  list_add(&inner, rank);
  schedule_reorder(s, partial, inner.count, inner.loops);
  schedule_vectorize(s, partial, rank);
  if (stage_fold_operation(&whole) != OP_COUNT)
    schedule_vectorize(s, fold, rank);
  if (row < 0)
    return;
  schedule_compute_at(s, fold, where.stage, where.loop);
  schedule_compute_at(s, partial, where.stage, where.loop);
  schedule_unroll(s, partial, row);
  schedule_unroll(s, fold, row);
}

void fold_along_rows(sketch *k, scheduled_stage *st) {
  const stage definition = st->definition;
  int along = row_axis(k, &definition), row = shape_last_long_axis(&definition.space);
  if (along < 0)
    return;
  int64_t rows = decide_rows(k, stage_name(st), row >= 0 ? definition.space.extents[row] : 1);
  int64_t width = row_width(k, &definition, along, rows);
  st = share_reduction(k, st, &along);
  row = shape_last_long_axis(&st->definition.space);
  hosted pair = claim_with_host(k, st);
  double work = stage_work(&definition);
  place each_group = row < 0 ? (place){AT_ROOT} : loop_over_groups(k, pair.host, row, rows, work);
  fold_rows(k, pair.fold, along, width, row, each_group);
}
