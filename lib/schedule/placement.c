/* Checks that marks, stages and prefetches stand where they may. */
#include "schedule/state.h"

/* Whether all of the stage's work is done inside that place. */
static bool runs_inside(const schedule *s, const scheduled_stage *st, place where) {
  const scheduled_stage *host = schedule_stage(s, where.stage);
  if (st == host)
    return true;
  while (st->place.stage != AT_ROOT && st->place.stage != where.stage)
    st = schedule_stage(s, st->place.stage);
  return st->place.stage == where.stage &&
         stage_position(host, st->place.loop) >= stage_position(host, where.loop);
}

static bool stands_for_axis(const scheduled_stage *st, int position) {
  const stage *described = st->intrinsic->description->stages;
  int axis = position - (st->depth - stage_axis_count(described));
  return axis >= 0 && stage_loop_at(st, position)->reduces == (axis >= described->space.rank);
}

static void check_marks(const schedule *s, const scheduled_stage *st) {
  for (int i = 0; i < st->depth; i++) {
    int id = st->nest[i];
    loop_mark mark = st->loops[id].mark;
    if (mark == MARK_PARALLEL && (i > 0 || st->place.stage != AT_ROOT))
      REFUSE(s, "the parallel loop l%d of t%d must be the outermost of a stage at the root", id,
             stage_name(st));
    if (mark == MARK_INTRINSIC && (!stands_for_axis(st, i) || loop_is_used(s, st, id)))
      REFUSE(s,
             "the innermost loops of t%d must be the space and then the reduction axes of %s, with "
             "nothing computed at them",
             stage_name(st), st->intrinsic->name);
    if (mark == MARK_VECTOR && (i + 1 < st->depth || loop_is_used(s, st, id)))
      REFUSE(s, "the vector loop l%d of t%d must be innermost, with nothing computed at it", id,
             stage_name(st));
  }
}

static void check_readers(const schedule *s, const scheduled_stage *st) {
  for (int i = 0; i < s->stage_count; i++)
    if (stage_feeds(st, s->stages[i]) && !runs_inside(s, s->stages[i], st->place))
      REFUSE(s, "t%d would be computed in loop l%d of t%d, but t%d reads it outside that loop",
             stage_name(st), st->place.loop, st->place.stage, stage_name(s->stages[i]));
}

void check_placement(const schedule *s) {
  for (int i = 0; i < s->stage_count; i++) {
    const scheduled_stage *st = s->stages[i];
    check_marks(s, st);
    check_threads(s, st);
    if (st->place.stage != AT_ROOT)
      check_readers(s, st);
    for (int p = 0; p < st->prefetch_count; p++)
      if (!runs_inside(s, st, st->prefetches[p].ahead))
        REFUSE(s, "t%d prefetches along a loop that it does not run in", stage_name(st));
  }
}
