/* Where a block's threads part ways in a stage's loops, and what may stand inside and outside. */
#include "schedule/state.h"

/* The depth of the first or else the last bound loop, or -1. */
static int bound_depth(const scheduled_stage *st, bool first) {
  int found = -1;
  for (int depth = 0; depth < st->depth; depth++)
    if (stage_loop_at(st, depth)->mark == MARK_THREADS && (!first || found < 0))
      found = depth;
  return found;
}

/* The depth of the last loop at which a stage with threads is computed, or -1. */
static int last_cooperative_depth(const schedule *s, const scheduled_stage *st) {
  int last = -1;
  for (int i = 0; s->stages[i] != st; i++) {
    place where = s->stages[i]->place;
    if (where.stage == stage_name(st) && stage_position(st, where.loop) > last &&
        stage_has_threads(s, s->stages[i]))
      last = stage_position(st, where.loop);
  }
  return last;
}

bool stage_has_threads(const schedule *s, const scheduled_stage *st) {
  return bound_depth(st, true) >= 0 || last_cooperative_depth(s, st) >= 0;
}

int stage_thread_depth(const schedule *s, const scheduled_stage *st) {
  int first = bound_depth(st, true);
  return first >= 0 ? first : last_cooperative_depth(s, st) + 1;
}

bool stage_is_private(const schedule *s, const scheduled_stage *st) {
  if (st->place.stage == AT_ROOT)
    return false;
  const scheduled_stage *host = schedule_stage(s, st->place.stage);
  return stage_position(host, st->place.loop) >= stage_thread_depth(s, host) ||
         stage_is_private(s, host);
}

static void check_place(const schedule *s, const scheduled_stage *st) {
  const scheduled_stage *host = schedule_stage(s, st->place.stage);
  int depth = stage_position(host, st->place.loop), first = bound_depth(host, true);
  if (first >= 0 && depth >= first &&
      (depth < bound_depth(host, false) || stage_has_threads(s, st)))
    REFUSE(s,
           "t%d must be computed outside all the bound loops of t%d, or inside them all with none "
           "of its own",
           stage_name(st), stage_name(host));
  for (int i = 0; stage_loop_at(host, depth)->mark == MARK_PIPELINE && i < s->stage_count; i++) {
    place where = s->stages[i]->place;
    const scheduled_stage *reader = s->stages[i];
    while (where.stage != AT_ROOT && where.stage != st->place.stage)
      where = schedule_stage(s, where.stage)->place;
    if (where.stage == st->place.stage && where.loop == st->place.loop && stage_feeds(st, reader))
      REFUSE(s, "t%d and t%d run ahead in one pipeline, so neither may read the other",
             stage_name(st), stage_name(reader));
  }
}

void check_threads(const schedule *s, const scheduled_stage *st) {
  for (int depth = 0, left = st->depth; left; depth++, left--) {
    const loop *l = stage_loop_at(st, depth);
    bool is_mma = l->mark == MARK_MMA || l->mark == MARK_WGMMA;
    bool is_used = (l->mark == MARK_THREADS || is_mma) && loop_is_used(s, st, st->nest[depth]);
    if (l->mark == MARK_THREADS && l->reduces && (left > 1 || is_used))
      REFUSE(s,
             "the bound reduction loop l%d of t%d must be innermost, with nothing computed at it",
             st->nest[depth], stage_name(st));
    bool is_first = !depth || stage_loop_at(st, depth - 1)->mark != l->mark;
    if (is_mma && (is_used || l->reduces != (left == 1) ||
                   (is_first && left != (l->mark == MARK_MMA ? MMA_LOOPS : WGMMA_LOOPS)) ||
                   stage_loop_at(st, st->depth - 1)->mark != l->mark))
      REFUSE(s,
             "the innermost loops of t%d must be the rows, the columns and the terms of its mma, "
             "with nothing computed at them",
             stage_name(st));
  }
  if (st->place.stage != AT_ROOT)
    check_place(s, st);
}
