/* The schedules of one kernel: the rules, run again for each choice of the decisions they draw. */
#include "search/space.h"

#include "schedule/trace.h"
#include "search/rules/rules.h"

static rule *const cpu_rules[] = {
    inline_cheap_stage,
    fold_along_rows,
    tile_in_registers,
    loop_plainly,
};

static void apply_rules(sketch *k) {
  schedule *s = k->schedule =
      schedule_create(k->arena, k->space->program, k->setting->target.intrinsics);
  for (int r = 0; r < COUNT_OF(cpu_rules); r++) {
    /* A rule may add and remove stages; those that it adds are for the later rules. */
    scheduled_stage **stages = COPY_ARRAY(k->arena, scheduled_stage *, s->stages, s->stage_count);
    for (int i = s->stage_count - 1; i >= 0; i--)
      if (!is_claimed(k, stage_name(stages[i])))
        cpu_rules[r](k, stages[i]);
  }
}

ts_space *space_create(arena *a, const program *p, const setting *where) {
  ts_space *space = NEW(a, ts_space);
  *space = (ts_space){p, *where};
  sketch k = {a, .setting = &space->setting, .space = space};
  apply_rules(&k);
  space->decisions = k.decisions;
  space->decision_count = k.decision_count;
  space->start = k.start ? k.start : NEW(a, uint32_t);
  return space;
}

const char *space_trace(arena *a, const ts_space *space, const uint32_t *point) {
  sketch k = {a, .setting = &space->setting, .space = space, .point = point};
  apply_rules(&k);
  return schedule_trace(k.schedule);
}
