/* Runs a chain of stages that keep to their rows, such as a softmax or a norm, a few rows at a
 * time, so that all that passes between them stays in the nearest cache. */
#include "base/integer.h"
#include "search/rules/rules.h"

/* The leading axes that all stages share, or 0 if there is no chain to speak of. */
static int shared_rank(const sketch *k) {
  const schedule *s = k->schedule;
  int rank = MAX_RANK, folds = 0;
  bool spreads = false;
  for (int i = 0; i < s->stage_count; i++) {
    const stage *producer = &s->stages[i]->definition;
    bool is_output = s->tensors[producer->results[0]].definition.role == ROLE_OUTPUT;
    if (is_claimed(k, producer->results[0]) || is_output != (i == s->stage_count - 1) ||
        (producer->combiner && row_axis(k, producer) < 0))
      return 0;
    spreads |= folds && shape_elements(&producer->space) >
                            shape_elements(&s->stages[i - 1]->definition.space);
    folds += producer->combiner != NULL;
    for (int j = i + 1; j < s->stage_count; j++)
      rank = (int)min64(rank, stage_shared_rows(&s->stages[j]->definition, producer));
  }
  return folds > 1 || spreads ? rank : 0;
}

shape chain_rows(const sketch *k, const scheduled_stage *st) {
  shape rows = st->definition.space;
  bool is_last = st == k->schedule->stages[k->schedule->stage_count - 1];
  rows.rank = is_last && shape_elements(&rows) ? shared_rank(k) : 0;
  rows.rank = shape_last_long_axis(&rows) + 1;
  return rows;
}

/* Vectors run along the last long axis of a row, if the stage has one. */
static void vectorize_row(schedule *s, int name, int row) {
  const shape *space = &schedule_stage(s, name)->definition.space;
  int last = shape_last_long_axis(space);
  if (last <= row)
    return;
  loop_list inner = {0};
  for (int axis = last + 1; axis < space->rank; axis++)
    list_add(&inner, axis);
  list_add(&inner, last);
  schedule_reorder(s, name, inner.count, inner.loops);
  schedule_vectorize(s, name, last);
}

static double chain_work(const schedule *s) {
  double work = 0;
  for (int i = 0; i < s->stage_count; i++)
    work += stage_work(&s->stages[i]->definition);
  return work;
}

void chain_by_rows(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  shape rows = chain_rows(k, st);
  int row = rows.rank - 1, host = stage_name(st);
  if (row < 0)
    return;
  int64_t thread_rows = ceil_div(shape_elements(&rows), k->setting->threads);
  int64_t count = decide_rows(k, host, min64(rows.extents[row], thread_rows));
  if (st->definition.combiner)
    schedule_cache_write(s, host);
  place each_group = loop_over_groups(k, host, row, count, chain_work(s));
  vectorize_row(s, host, row);
  claim(k, host);

  scheduled_stage **stages = COPY_ARRAY(k->arena, scheduled_stage *, s->stages, s->stage_count);
  for (int i = s->stage_count - 2; i >= 0; i--) {
    const stage definition = stages[i]->definition;
    int name = definition.results[0];
    claim(k, name);
    if (definition.combiner) {
      int along = row_axis(k, &definition);
      fold_rows(k, name, along, row_width(k, &definition, along, count), row, each_group);
    } else {
      schedule_compute_at(s, name, each_group.stage, each_group.loop);
      vectorize_row(s, name, row);
    }
  }
}
