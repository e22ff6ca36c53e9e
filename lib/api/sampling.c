/* The public calls that draw decisions: MetaSchedule's sampling instructions. */
#include "api/schedule.h"
#include "base/integer.h"
#include "schedule/state.h"

#include <string.h>

enum { MAX_TILE_LEVELS = 8, MAX_FACTOR = 4096 };

typedef struct sampling {
  const char *name;
  uint32_t count;
  int64_t value; /* the start, and then what was drawn */
  const int64_t *values;
  int64_t *factors;
  int32_t stage, loop;
} sampling;

/* Unlike a refused primitive, a wrong argument is a rule's fault at every point. */
static ts_status misuse(const ts_schedule *s) {
  return s->author ? TS_ERROR_CALLBACK : TS_ERROR_INVALID;
}

static const char *qualified_name(const ts_schedule *s, const char *name) {
  require_name(s->sketch->arena, misuse(s), name, "a decision");
  return s->author ? arena_format(s->sketch->arena, "%s.%s", s->author, name) : name;
}

static void require(const ts_schedule *s, const sampling *call, bool holds, const char *need) {
  if (!holds)
    arena_fail(s->sketch->arena, misuse(s), "the decision \"%s\" needs %s", call->name, need);
}

static void sample_choice(ts_schedule *s, void *arguments) {
  sampling *call = arguments;
  const char *name = qualified_name(s, call->name);
  require(s, call, call->values && call->count && call->count <= MAX_CHOICES, "1 to 48 values");
  choices c = choices_of((int)call->count, call->values);
  require(s, call, c.values[0] >= 0, "values that are not negative");
  require(s, call, call->value >= 0 && choices_nearest(&c, call->value) == call->value,
          "a start that is among its values");
  call->value = decide(s->sketch, s->stage, name, &c, call->value);
}

int64_t ts_sample_choice(ts_schedule *s, const char *name, uint32_t count, const int64_t *values,
                         int64_t start) {
  sampling call = {name, count, start, values};
  return schedule_run(s, __func__, sample_choice, &call) ? call.value : start;
}

static void sample_branch(ts_schedule *s, void *arguments) {
  sampling *call = arguments;
  const char *name = qualified_name(s, call->name);
  require(s, call, call->value < call->count && call->count <= MAX_CHOICES,
          "at most 48 branches, and a start that is one of them");
  choices c = {0};
  for (uint32_t branch = 0; branch < call->count; branch++)
    choices_add(&c, branch);
  call->value = decide_branch(s->sketch, s->stage, name, &c, call->value);
}

uint32_t ts_sample_branch(ts_schedule *s, const char *name, uint32_t count, uint32_t start) {
  sampling call = {name, count, start};
  return schedule_run(s, __func__, sample_branch, &call) ? (uint32_t)call.value : start;
}

/* If there are too many, it is the largest divisors that are left out. */
static choices factors_of(int64_t extent, int64_t start) {
  choices c = CHOICES(1, min64(start, extent));
  int64_t most = min64(extent, MAX_FACTOR);
  for (int64_t power = 2; power <= most; power *= 2)
    choices_add(&c, power);
  for (int64_t divisor = 3; divisor <= most; divisor++)
    if (extent % divisor == 0)
      choices_add(&c, divisor);
  return c;
}

static void sample_tiles(ts_schedule *s, void *arguments) {
  sampling *call = arguments;
  const char *name = qualified_name(s, call->name);
  require(s, call, call->factors && call->count && call->count <= MAX_TILE_LEVELS,
          "1 to 8 factors");
  const scheduled_stage *st = schedule_stage(s->sketch->schedule, call->stage);
  require_loop(s->sketch->schedule, st, call->loop);
  int64_t extent = max64(1, loop_extent_bound(st, call->loop)), left = extent;
  int64_t drawn[MAX_TILE_LEVELS];
  for (uint32_t level = 0; level < call->count; level++) {
    require(s, call, call->factors[level] > 0, "starts above 0");
    choices c = factors_of(extent, call->factors[level]);
    int64_t factor =
        decide(s->sketch, s->stage, arena_format(s->sketch->arena, "%s.f%u", name, level), &c,
               min64(call->factors[level], extent));
    drawn[level] = min64(factor, left);
    left = ceil_div(left, drawn[level]);
  }
  memcpy(call->factors, drawn, call->count * sizeof *drawn);
}

void ts_sample_tiles(ts_schedule *s, const char *name, int32_t stage, int32_t loop, uint32_t count,
                     int64_t *factors) {
  schedule_run(s, __func__, sample_tiles,
               &(sampling){name, count, .factors = factors, .stage = stage, .loop = loop});
}

/* The decision is how many of the host's loops the place lies inside. */
static void sample_location(ts_schedule *s, void *arguments) {
  sampling *call = arguments;
  const char *name = qualified_name(s, call->name);
  const scheduled_stage *host = schedule_stage(s->sketch->schedule, call->stage);
  int start = call->loop == -1 ? 0 : 1 + require_loop(s->sketch->schedule, host, call->loop);
  choices depths = CHOICES(0, start);
  for (int i = 0; i < host->depth; i++) {
    loop_mark mark = stage_loop_at(host, i)->mark;
    if (mark != MARK_VECTOR && mark != MARK_INTRINSIC)
      choices_add(&depths, i + 1);
  }
  int64_t depth = decide(s->sketch, s->stage, name, &depths, start);
  call->loop = depth ? host->nest[depth - 1] : -1;
}

int32_t ts_sample_location(ts_schedule *s, const char *name, int32_t host, int32_t start) {
  sampling call = {name, .stage = host, .loop = start};
  return schedule_run(s, __func__, sample_location, &call) ? call.loop : start;
}
