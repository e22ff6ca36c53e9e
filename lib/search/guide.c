/* Estimates the points of every kernel's space with one cost model, and teaches it each time. */
#include "search/guide.h"

#include "base/integer.h"
#include "base/key_set.h"
#include "cost/model.h"
#include "schedule/trace.h"
#include "search/callbacks.h"
#include "search/extensions.h"

#include <math.h>

enum {
  /* The cache is emptied when it has this many descriptions, of a few kilobytes each. */
  MAX_DESCRIPTIONS = 8192,
  POINTS_PER_CALL = 512,
};

typedef struct lesson {
  const ts_space *space;
  const char *trace;
  double seconds;
} lesson;

typedef struct schedule_key {
  const ts_space *space;
  uint64_t fingerprint;
} schedule_key;

struct guide {
  ts_cost_model model;
  bool outside;
  budget *budget;
  ts_error failure; /* the first */

  arena *lesson_memory;
  lesson *lessons;
  int lesson_count, lessons_taught;

  /* Neither is a child, because a failure in them must not jump across a strategy. */
  arena cache, scratch;
  key_set described;
  const ts_candidate **descriptions; /* null for a schedule that lowering refuses */
};

static void forget_descriptions(guide *g) {
  arena_release(&g->cache);
  g->described = (key_set){.arena = &g->cache, .key_bytes = sizeof(schedule_key)};
  g->descriptions = NULL;
}

static void release_guide(void *data) {
  guide *g = data;
  arena_release(&g->cache);
  arena_release(&g->scratch);
}

guide *guide_create(arena *a, const tuning_request *request, budget *b) {
  guide *g = NEW(a, guide);
  g->outside = request->extensions && request->extensions->cost_model.predict;
  g->model = g->outside ? request->extensions->cost_model : cost_model_create(a, request->seed);
  g->budget = b;
  g->lesson_memory = arena_child(a);
  forget_descriptions(g);
  arena_defer(a, release_guide, g);
  return g;
}

/* ---- Descriptions ---- */

/* A schedule, given as a point or else as a trace. */
typedef struct subject {
  const ts_space *space;
  const uint32_t *point;
  const char *trace;
  const ts_candidate *description;
} subject;

static void trace_subject(arena *a, void *data) {
  subject *s = data;
  s->trace = proposed_trace(a, s->space, s->point);
}

static void describe_subject(arena *a, void *data) {
  subject *s = data;
  const setting *where = &s->space->setting;
  s->description = candidate_describe(a, s->space->program, s->trace, &where->target,
                                      where->threads, where->cold_weights);
}

static bool succeeds(guide *g, void (*step)(arena *a, void *data), subject *s) {
  ts_error error = {0};
  ts_status status = arena_try(&g->scratch, step, s, &error);
  if (stops_tuning(status))
    arena_raise(&g->cache, &error);
  return status == TS_OK;
}

static const ts_candidate *copy_description(arena *a, const ts_candidate *original) {
  ts_candidate *c = COPY_ARRAY(a, ts_candidate, original, 1);
  c->features = COPY_ARRAY(a, float, c->features, c->feature_count);
  c->trace = arena_format(a, "%s", c->trace);
  return c;
}

/* Null if there is no such schedule. It lasts until the next make_room. */
static const ts_candidate *describe(guide *g, subject s) {
  arena_release(&g->scratch);
  if (s.point && !succeeds(g, trace_subject, &s))
    return NULL;
  int count = g->described.count;
  int number = key_set_add(&g->described, &(schedule_key){s.space, trace_fingerprint(s.trace)});
  if (number == count) {
    const ts_candidate *made =
        succeeds(g, describe_subject, &s) ? copy_description(&g->cache, s.description) : NULL;
    PUSH(&g->cache, g->descriptions, count, made);
  }
  return g->descriptions[number];
}

static void make_room(guide *g) {
  if (g->described.count >= MAX_DESCRIPTIONS)
    forget_descriptions(g);
}

/* ---- Teaching ---- */

void guide_note(guide *g, const ts_space *space, const char *trace, double seconds) {
  if (!g->model.learn)
    return;
  lesson noted = {space, arena_format(g->lesson_memory, "%s", trace), seconds};
  PUSH(g->lesson_memory, g->lessons, g->lesson_count, noted);
}

static void teach(arena *a, void *data) {
  guide *g = data;
  while (g->lessons_taught < g->lesson_count) {
    if (budget_interrupts(g->budget))
      return;
    const lesson *l = &g->lessons[g->lessons_taught++];
    make_room(g);
    const ts_candidate *c = describe(g, (subject){l->space, .trace = l->trace});
    ts_error error = {TS_ERROR_SIZE};
    if (c)
      require_success(a, g->model.learn(g->model.user, c, l->seconds, &error),
                      "the cost model's learn", &error);
  }
  arena_release(g->lesson_memory);
  g->lessons = NULL;
  g->lesson_count = g->lessons_taught = 0;
}

/* After a failure, nothing runs again. */
static ts_status perform(guide *g, void (*step)(arena *a, void *data), void *data) {
  return g->failure.status ? g->failure.status : arena_try(&g->cache, step, data, &g->failure);
}

void guide_settle(arena *a, guide *g) {
  if (g->outside)
    perform(g, teach, g);
  if (g->failure.status)
    arena_raise(a, &g->failure);
}

/* ---- Predicting ---- */

typedef struct question {
  guide *guide;
  const ts_space *space;
  const uint32_t *points;
  uint32_t count;
  double *seconds;
} question;

static void answer_part(arena *a, const question *q, uint32_t first, uint32_t end) {
  guide *g = q->guide;
  const ts_candidate *candidates[POINTS_PER_CALL];
  uint32_t places[POINTS_PER_CALL], count = 0;
  make_room(g);
  for (uint32_t i = first; i < end; i++) {
    if (budget_interrupts(g->budget))
      return;
    const uint32_t *point = q->points + i * (size_t)q->space->decision_count;
    candidates[count] = describe(g, (subject){q->space, point});
    places[count] = i;
    count += candidates[count] != NULL;
  }
  if (!count)
    return;
  double seconds[POINTS_PER_CALL] = {0};
  ts_error error = {TS_ERROR_SIZE};
  require_success(a, g->model.predict(g->model.user, candidates, count, seconds, &error),
                  "the cost model's predict", &error);
  for (uint32_t i = 0; i < count; i++) {
    if (isnan(seconds[i]))
      arena_fail(a, TS_ERROR_CALLBACK,
                 "the cost model's predict gave NaN; give infinity to rule a candidate out");
    q->seconds[places[i]] = seconds[i];
  }
}

static void answer(arena *a, void *data) {
  const question *q = data;
  teach(a, q->guide);
  for (int64_t first = 0; first < q->count; first += POINTS_PER_CALL)
    answer_part(a, q, (uint32_t)first, (uint32_t)min64(first + POINTS_PER_CALL, q->count));
}

static ts_status predict(void *data, const uint32_t *points, uint32_t count, double *seconds,
                         ts_error *error) {
  const question *asker = data;
  guide *g = asker->guide;
  for (uint32_t i = 0; i < count; i++)
    seconds[i] = INFINITY;
  ts_status status = perform(g, answer, &(question){g, asker->space, points, count, seconds});
  return status == TS_OK ? TS_OK : error_set(error, status, "%s", g->failure.message);
}

void guide_attach(arena *a, guide *g, ts_space *space) {
  space->guidance.predict = predict;
  space->guidance.data = COPY_ARRAY(a, question, (&(question){g, space}), 1);
}
