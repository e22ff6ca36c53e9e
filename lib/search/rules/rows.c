/* Folds a reduction whose terms lie side by side: in vectors of partial results, and then across
 * their lanes. */
#include "base/integer.h"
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

/* The host takes `rows` results at a time, and each has its vectors of partial results. */
static void schedule_rows(sketch *k, hosted pair, int axis, int64_t width, int64_t rows) {
  schedule *s = k->schedule;
  const stage whole = schedule_stage(s, pair.fold)->definition;
  int rank = whole.space.rank, partial = schedule_rfactor(s, pair.fold, axis, width, KEEP_INNER);
  claim(k, partial);
  int row = shape_last_long_axis(&whole.space);
  loop_list inner = {0};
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
    schedule_vectorize(s, pair.fold, rank);
  if (row < 0)
    return;

  shape outer = whole.space;
  outer.extents[row] = ceil_div(outer.extents[row], rows);
  split groups = schedule_split(s, pair.host, row, rows);
  spread_over_threads(k, pair.host, row + 1, outer.extents,
                      (double)shape_elements(&whole.space) *
                          (double)shape_elements(&whole.reduction));
  const scheduled_stage *host = schedule_stage(s, pair.host);
  int each_group = host->nest[stage_position(host, groups.inner) - 1];
  schedule_compute_at(s, pair.fold, pair.host, each_group);
  schedule_compute_at(s, partial, pair.host, each_group);
  schedule_unroll(s, partial, row);
  schedule_unroll(s, pair.fold, row);
}

void fold_along_rows(sketch *k, scheduled_stage *st) {
  const stage definition = st->definition;
  int rank = definition.space.rank, name = stage_name(st);
  if (!definition.combiner || definition.width > 1 || rank == MAX_RANK ||
      !shape_elements(&definition.space) || !shape_elements(&definition.reduction))
    return;
  operands o = stage_operands(k, &definition);
  int across = best_vector_axis(&definition, &o, 0, rank);
  int along = best_vector_axis(&definition, &o, rank, stage_axis_count(&definition));
  if (along < 0 || (across >= 0 && cycles_per_term(&definition, &o, across) <=
                                       cycles_per_term(&definition, &o, along)))
    return;

  /* Eight independent vectors hide the latency of the fold. */
  int row = shape_last_long_axis(&definition.space);
  int64_t most_rows = row >= 0 ? min64(8, definition.space.extents[row]) : 1;
  int64_t most_vectors = min64(8, max64(1, stage_axis_extent(&definition, along) / o.lanes / 4));
  choices row_counts = {0}, vector_counts = {0};
  for (int64_t count = 1; count <= 8; count *= 2) {
    choices_add(&row_counts, min64(count, most_rows));
    choices_add(&vector_counts, count <= most_vectors ? count : 1);
  }
  int64_t rows = min64(4, most_rows), vectors = 1;
  while (rows * vectors < 8 && 2 * vectors <= most_vectors)
    vectors *= 2;
  rows = decide(k, name, "rows", &row_counts, rows);
  vectors = decide(k, name, "vectors", &vector_counts, vectors);
  st = share_reduction(k, st, &along);
  schedule_rows(k, claim_with_host(k, st), along, vectors * o.lanes, rows);
}
