/* Makes a schedule, and finds, adds and removes its tensors and stages. */
#include "schedule/state.h"

#include "schedule/instruction.h"

#include <string.h>

schedule *schedule_create(arena *a, const program *p, const intrinsic *intrinsics) {
  schedule *s = NEW(a, schedule);
  *s = (schedule){.arena = a, .intrinsics = intrinsics, .trace = {.arena = a}};
  trace_begin(s);
  for (int t = 0; t < p->tensor_count; t++)
    PUSH(a, s->tensors, s->tensor_count, (scheduled_tensor){.definition = p->tensors[t]});
  for (int i = 0; i < p->stage_count; i++)
    add_stage(s, &p->stages[i], NULL);
  return s;
}

scheduled_tensor *schedule_tensor(const schedule *s, int tensor) {
  if (tensor < 0 || tensor >= s->tensor_count)
    REFUSE(s, "there is no tensor t%d", tensor);
  return &s->tensors[tensor];
}

scheduled_stage *schedule_stage(const schedule *s, int stage) {
  scheduled_stage *st = schedule_tensor(s, stage)->producer;
  if (!st || stage_name(st) != stage)
    REFUSE(s, "t%d is not a stage: it is given, inlined, or a later result of a tuple", stage);
  return st;
}

int stage_position(const scheduled_stage *st, int loop) {
  for (int i = 0; i < st->depth; i++)
    if (st->nest[i] == loop)
      return i;
  return -1;
}

bool stage_feeds(const scheduled_stage *producer, const scheduled_stage *consumer) {
  for (int i = 0; i < producer->definition.width; i++)
    if (stage_reads(&consumer->definition, producer->definition.results[i]))
      return true;
  return false;
}

const intrinsic *require_intrinsic(const schedule *s, const char *name) {
  for (const intrinsic *i = s->intrinsics; i; i = i->next)
    if (!strcmp(i->name, name))
      return i;
  REFUSE(s, "there is no intrinsic \"%s\"; add it to the extensions", name);
}

int require_loop(const schedule *s, const scheduled_stage *st, int loop) {
  int position = stage_position(st, loop);
  if (position < 0)
    REFUSE(s, "t%d has no loop l%d%s", stage_name(st), loop,
           loop >= 0 && loop < st->loop_count ? " any more: it was split or fused" : "");
  return position;
}

static bool is_at(place where, const scheduled_stage *st, int loop) {
  return where.stage == stage_name(st) && where.loop == loop;
}

bool loop_is_used(const schedule *s, const scheduled_stage *st, int loop) {
  for (int i = 0; i < s->stage_count; i++) {
    const scheduled_stage *guest = s->stages[i];
    if (is_at(guest->place, st, loop))
      return true;
    for (int p = 0; p < guest->prefetch_count; p++)
      if (is_at(guest->prefetches[p].ahead, st, loop))
        return true;
  }
  return false;
}

bool stage_is_fresh(const schedule *s, const scheduled_stage *st) {
  bool fresh = st->place.stage == AT_ROOT && !st->prefetch_count &&
               st->loop_count == stage_axis_count(&st->definition);
  for (int i = 0; fresh && i < st->depth; i++)
    fresh = st->nest[i] == i && st->loops[i].mark == MARK_NONE && !loop_is_used(s, st, i);
  return fresh;
}

void require_fresh(const schedule *s, const scheduled_stage *st) {
  if (!stage_is_fresh(s, st))
    REFUSE(s, "t%d is already scheduled; do this before touching its loops", stage_name(st));
}

int add_temporary(schedule *s, const char *name, ts_type type, const shape *extents) {
  tensor added = {name, ROLE_TEMPORARY, type, *extents};
  if (shape_elements(extents) < 0)
    REFUSE(s, "the new tensor would be too large");
  PUSH(s->arena, s->tensors, s->tensor_count, (scheduled_tensor){.definition = added});
  return s->tensor_count - 1;
}

void redefine_stage(schedule *s, scheduled_stage *st, const stage *definition) {
  *st = (scheduled_stage){.definition = *definition, .place = {AT_ROOT}};
  for (; st->depth < stage_axis_count(&st->definition); st->depth++) {
    st->nest[st->depth] = st->depth;
    PUSH(s->arena, st->loops, st->loop_count,
         (loop){FROM_AXIS, .reduces = st->depth >= st->definition.space.rank});
  }
  for (int i = 0; i < st->definition.width; i++)
    s->tensors[st->definition.results[i]].producer = st;
}

scheduled_stage *add_stage(schedule *s, const stage *definition, const scheduled_stage *next) {
  scheduled_stage *st = NEW(s->arena, scheduled_stage);
  redefine_stage(s, st, definition);
  PUSH(s->arena, s->stages, s->stage_count, st);
  if (next) {
    int at = stage_index(s, next);
    memmove(&s->stages[at + 1], &s->stages[at],
            (size_t)(s->stage_count - 1 - at) * sizeof(scheduled_stage *));
    s->stages[at] = st;
  }
  return st;
}

int stage_index(const schedule *s, const scheduled_stage *st) {
  int i = 0;
  while (s->stages[i] != st)
    i++;
  return i;
}

void remove_stage(schedule *s, const scheduled_stage *st) {
  int at = stage_index(s, st);
  memmove(&s->stages[at], &s->stages[at + 1],
          (size_t)(--s->stage_count - at) * sizeof(scheduled_stage *));
  for (int i = 0; i < st->definition.width; i++)
    s->tensors[st->definition.results[i]].producer = NULL;
}
