/* The life of a ts_schedule, and what may be asked of one. */
#include "api/schedule.h"

#include "api/request.h"
#include "ir/builder.h"
#include "schedule/state.h"
#include "schedule/trace.h"

#include <stdlib.h>
#include <string.h>

static bool is_usable(const ts_schedule *s) { return s && s->error.status == TS_OK; }

typedef struct running {
  ts_schedule *schedule;
  schedule_step *step;
  void *arguments;
} running;

static void run_step(arena *a, void *data) {
  (void)a;
  const running *r = data;
  r->step(r->schedule, r->arguments);
}

bool schedule_run(ts_schedule *s, const char *call, schedule_step *step, void *arguments) {
  if (!is_usable(s))
    return false;
  if (arena_try(s->sketch->arena, run_step, &(running){s, step, arguments}, &s->error) != TS_OK)
    error_prefix(&s->error, "%s", call);
  return is_usable(s);
}

/* ---- Its life ---- */

typedef struct creation {
  ts_schedule *schedule;
  const ts_program *program;
  const ts_tune_options *options;
} creation;

static void create(arena *a, void *data) {
  const creation *c = data;
  if (!c->program)
    arena_fail(a, TS_ERROR_INVALID, "ts_schedule_create: the program is null");
  const program *p = c->program->program;
  ts_tune_options options = read_options(a, c->options);
  arena *runners = arena_child(a); /* they are only asked what "host" means */
  tuning_request request = make_request(runners, &options, NULL);
  arena_release(runners);
  setting where = {request.target, request.threads};
  sketch k = {a, schedule_create(a, p, where.target.intrinsics), COPY_ARRAY(a, setting, &where, 1)};
  c->schedule->sketch = COPY_ARRAY(a, sketch, &k, 1);
  c->schedule->stage = p->outputs[0];
}

ts_schedule *ts_schedule_create(const ts_program *program, const ts_tune_options *options) {
  ts_schedule *s = calloc(1, sizeof *s);
  if (s)
    arena_try(&s->memory, create, &(creation){s, program, options}, &s->error);
  return s;
}

void ts_schedule_destroy(ts_schedule *s) {
  if (!s || s->author)
    return;
  arena_release(&s->memory);
  free(s);
}

static void copy_trace(ts_schedule *s, void *trace) {
  *(const char **)trace = arena_format(s->sketch->arena, "%s", schedule_trace(s->sketch->schedule));
}

ts_status ts_schedule_trace(ts_schedule *s, const char **trace, ts_error *error) {
  if (trace) {
    *trace = NULL;
    schedule_run(s, __func__, copy_trace, (void *)trace);
  }
  if (!s)
    return error_set(error, TS_ERROR_MEMORY, "out of memory for a schedule");
  return is_usable(s) ? TS_OK : error_set(error, s->error.status, "%s", s->error.message);
}

static void claim_stage(ts_schedule *s, void *stage) {
  claim(s->sketch, stage_name(schedule_stage(s->sketch->schedule, *(int32_t *)stage)));
}

void ts_schedule_claim(ts_schedule *s, int32_t stage) {
  schedule_run(s, __func__, claim_stage, &stage);
}

void ts_schedule_reject(ts_schedule *s, const char *reason) {
  if (is_usable(s))
    error_set(&s->error, TS_ERROR_INVALID, "%s", reason ? reason : "rejected for no given reason");
}

/* ---- Queries ---- */

typedef struct query {
  int32_t number;
  const char *name;
  const void *answer;
} query;

static void find_tensor(ts_schedule *s, void *arguments) {
  query *q = arguments;
  const schedule *all = s->sketch->schedule;
  for (q->number = 0; q->name && q->number < all->tensor_count; q->number++)
    if (!strcmp(all->tensors[q->number].definition.name, q->name))
      return;
  REFUSE(all, "no tensor is named \"%s\"; ts_program_print shows the names",
         q->name ? q->name : "");
}

int32_t ts_schedule_find(ts_schedule *s, const char *name) {
  query q = {.name = name};
  return schedule_run(s, __func__, find_tensor, &q) ? q.number : -1;
}

static const scheduled_tensor *tensor_numbered(const ts_schedule *s, int32_t number) {
  bool exists = is_usable(s) && number >= 0 && number < s->sketch->schedule->tensor_count;
  return exists ? &s->sketch->schedule->tensors[number] : NULL;
}

static void describe_tensor(ts_schedule *s, void *arguments) {
  query *q = arguments;
  const scheduled_tensor *t = tensor_numbered(s, q->number);
  if (t) {
    ts_tensor_info info = tensor_info_of(&t->definition);
    q->answer = COPY_ARRAY(s->sketch->arena, ts_tensor_info, &info, 1);
  }
}

const ts_tensor_info *ts_schedule_tensor(ts_schedule *s, int32_t tensor) {
  query q = {tensor};
  schedule_run(s, __func__, describe_tensor, &q);
  return q.answer;
}

ts_role ts_schedule_role(ts_schedule *s, int32_t tensor) {
  static const ts_role roles[] = {[ROLE_INPUT] = TS_INPUT,
                                  [ROLE_CONSTANT] = TS_CONSTANT,
                                  [ROLE_TEMPORARY] = TS_TEMPORARY,
                                  [ROLE_OUTPUT] = TS_OUTPUT};
  const scheduled_tensor *t = tensor_numbered(s, tensor);
  return t ? roles[t->definition.role] : 0;
}

static void describe_stage(ts_schedule *s, void *arguments) {
  query *q = arguments;
  const scheduled_tensor *t = tensor_numbered(s, q->number);
  if (t && t->producer && stage_name(t->producer) == q->number)
    q->answer = stage_info_of(s->sketch, t->producer);
}

const ts_stage_info *ts_schedule_stage(ts_schedule *s, int32_t stage) {
  query q = {stage};
  schedule_run(s, __func__, describe_stage, &q);
  return q.answer;
}

static void describe_target(ts_schedule *s, void *arguments) {
  const setting *where = s->sketch->setting;
  ts_target_info info = {TS_TARGET_INFO_SIZE, (uint32_t)where->threads,
                         (uint32_t)where->target.vector_bytes,
                         (uint32_t)where->target.vector_registers, where->target.name};
  memcpy(info.cache_bytes, where->target.cache_bytes, sizeof info.cache_bytes);
  ((query *)arguments)->answer = COPY_ARRAY(s->sketch->arena, ts_target_info, &info, 1);
}

const ts_target_info *ts_schedule_target(ts_schedule *s) {
  query q = {0};
  schedule_run(s, __func__, describe_target, &q);
  return q.answer;
}
