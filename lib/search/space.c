/* The schedules of one kernel: the rules, run again for each choice of the decisions they draw. */
#include "search/space.h"

#include "base/random.h"
#include "schedule/trace.h"
#include "search/gpu/gpu.h"
#include "search/nearest.h"
#include "search/outside.h"
#include "search/rules/bands.h"
#include "search/rules/rules.h"

#include <string.h>

/* ---- Running the rules ---- */

static rule *const cpu_rules[] = {run_in_blocks,   chain_by_rows,     run_by_bands, unroll_cases,
                                  fold_along_rows, tile_in_registers, loop_plainly, NULL};
static rule *const gpu_rules[] = {loop_in_blocks,  chain_in_blocks, multiply_in_tiles,
                                  split_long_fold, fold_in_warps,   fold_in_threads,
                                  turn_in_tiles,   give_threads,    NULL};

/* One of the two rules is null. */
static void offer_stages(sketch *k, rule *built_in, const ts_rule *outside) {
  const schedule *s = k->schedule;
  /* A rule may add and remove stages; those that it adds are for the later rules. */
  scheduled_stage **stages = COPY_ARRAY(k->arena, scheduled_stage *, s->stages, s->stage_count);
  for (int i = s->stage_count - 1; i >= 0; i--) {
    int name = stage_name(stages[i]);
    if (is_claimed(k, name) || !s->tensors[name].producer)
      continue;
    if (built_in)
      built_in(k, stages[i]);
    else
      apply_outside_rule(k, outside, stages[i]);
  }
}

typedef struct run {
  const ts_space *space;
  const uint32_t *point;
  int length;           /* of the point */
  discovery *discovery; /* or null */
  int template;
  const char *trace;
} run;

static void apply_rules(arena *a, void *data) {
  run *r = data;
  const ts_space *space = r->space;
  const ts_extensions *added = space->setting.extensions;
  sketch k = {.arena = a,
              .schedule = schedule_create(a, space->program, space->setting.target.intrinsics),
              .setting = &space->setting,
              .decisions = space->decisions,
              .decision_count = r->length,
              .point = r->point,
              .discovery = r->discovery,
              .template = r->template};
  bool on_gpu = target_is_gpu(&space->setting.target);
  share_hinted_loop(&k);
  offer_stages(&k, on_gpu ? inline_unless_aligning : inline_cheap_stage, NULL);
  for (int i = 0; added && i < added->rule_count; i++)
    offer_stages(&k, NULL, &added->rules[i]);
  for (rule *const *next = on_gpu ? gpu_rules : cpu_rules; *next; next++)
    offer_stages(&k, *next, NULL);
  gather_into_bands(&k);
  for (int i = 0; added && i < added->postprocessor_count; i++)
    apply_postprocessor(&k, &added->postprocessors[i]);
  r->trace = schedule_trace(k.schedule);
}

const char *space_trace(arena *a, const ts_space *space, const uint32_t *point) {
  run r = {space, point, space->decision_count};
  apply_rules(a, &r);
  return r.trace;
}

const char *analytic_trace(arena *a, const program *p, const setting *where) {
  run r = {&(ts_space){p, *where}, .discovery = &(discovery){0}};
  apply_rules(a, &r);
  return r.trace;
}

/* ---- Templates ---- */

enum { TEMPLATES = 24 };

typedef struct template_call {
  run run;
  uint32_t *point;
} template_call;

/* One that extensions refuse is the start. */
static void find_template(arena *a, void *data) {
  template_call *call = data;
  const ts_space *space = call->run.space;
  ts_error error = {0};
  ts_status status = arena_try(a, apply_rules, &call->run, &error);
  if (status != TS_OK && status != TS_ERROR_INVALID)
    arena_raise(a, &error);
  const uint32_t *found = status == TS_OK ? nearest_point(a, space, call->run.trace) : NULL;
  memcpy(call->point, found ? found : space->start, (size_t)space->decision_count * sizeof *found);
}

uint32_t ts_space_template_count(const ts_space *space) { return space->template_count; }

ts_status ts_space_template(const ts_space *space, uint32_t index, uint32_t *point,
                            ts_error *error) {
  if (index >= space->template_count)
    return error_set(error, TS_ERROR_INVALID, "the space has %u templates, so none is number %u",
                     space->template_count, index);
  template_call call = {{space, .discovery = &(discovery){0}, (int)index + 1}};
  call.point = point;
  return arena_try_apart(find_template, &call, error);
}

/* ---- Discovering the decisions ---- */

/* The points that are tried for a start when extensions refuse the rules' own. The later ones stray
 * further from it. */
enum { PROBES = 256, PROBES_PER_CHANGE = 32 };

typedef struct explorer {
  arena *arena;
  ts_space *space;
  discovery found;
  run start;        /* the first that made a schedule; until then its trace is null */
  ts_error refusal; /* the first */
} explorer;

static bool makes_schedule(explorer *e, arena *a, run *r) {
  ts_error error = {0};
  ts_status status = arena_try(a, apply_rules, r, &error);
  if (status != TS_OK && status != TS_ERROR_INVALID)
    arena_raise(e->arena, &error);
  if (status != TS_OK && e->refusal.status == TS_OK)
    e->refusal = error;
  return status == TS_OK;
}

/* A copy of the point, with the decisions that have been found since at their starts. */
static uint32_t *completed(const explorer *e, const uint32_t *point, int length) {
  uint32_t *whole = COPY_ARRAY(e->arena, uint32_t, e->found.start, e->found.count);
  return length ? memcpy(whole, point, (size_t)length * sizeof *point) : whole;
}

/* Finds the decisions at a point, and then along each branch among those. */
static void explore(explorer *e, const uint32_t *point, int length) {
  int first = e->found.count;
  run r = {e->space, point, length, &e->found};
  if (makes_schedule(e, e->arena, &r) && !e->start.trace)
    e->start = r;
  e->space->decisions = e->found.decisions;
  e->space->decision_count = e->found.count;
  for (int d = first, end = e->found.count; d < end; d++)
    for (int choice = 0; e->found.branches[d] && choice < e->found.decisions[d].count; choice++) {
      if ((uint32_t)choice == e->found.start[d])
        continue;
      uint32_t *branch = completed(e, point, length);
      branch[d] = (uint32_t)choice;
      explore(e, branch, end);
    }
}

static void probe_for_start(explorer *e) {
  arena *scratch = arena_child(e->arena);
  random_state random = {0};
  for (int probe = 0; probe < PROBES && e->found.count && !e->start.trace; probe++) {
    uint32_t *point = completed(e, NULL, 0);
    for (int change = 0; change <= probe / PROBES_PER_CHANGE; change++) {
      int64_t d = random_below(&random, e->found.count);
      point[d] = (uint32_t)random_below(&random, e->found.decisions[d].count);
    }
    if (makes_schedule(e, scratch, &(run){e->space, point, e->found.count}))
      explore(e, point, e->found.count);
    arena_release(scratch);
  }
}

ts_space *space_create(arena *a, const program *p, const setting *where) {
  explorer e = {a, NEW(a, ts_space)};
  *e.space = (ts_space){p, *where};
  explore(&e, NULL, 0);
  probe_for_start(&e);
  if (!e.start.trace)
    arena_fail(a, TS_ERROR_INVALID, "the rules refuse every schedule of \"%s\" that was tried: %s",
               p->tensors[p->outputs[0]].name, e.refusal.message);
  e.space->start = completed(&e, e.start.point, e.start.length);
  e.space->template_count = e.space->decision_count ? TEMPLATES : 0;
  return e.space;
}
