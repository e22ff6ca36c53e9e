/* The built-in cost model: seconds = prior * exp(the kernel's offset + the trees' correction).
 *
 * The offset takes up what all of a kernel's schedules have in common, so the trees learn only how
 * schedules differ, which is what carries over to other kernels. */
#include "cost/model.h"

#include "base/integer.h"
#include "base/random.h"
#include "cost/features.h"
#include "cost/trees.h"

#include <math.h>
#include <string.h>

/* Training takes time in proportion to the set, so it waits for a fixed share of new examples. */
enum { MAX_EXAMPLES = 2048, MIN_NEWS = 16, NEWS_DIVISOR = 6 };
/* A label beyond this says no more than "far slower than it looked". */
static const double MAX_LABEL = 2;

typedef struct kernel_tally {
  uint64_t id;
  double best_seconds;
  int examples;
} kernel_tally;

typedef struct example {
  int kernel;
  double seconds;
  double error;      /* log(seconds / prior) */
  double correction; /* by the present trees */
} example;

typedef struct model {
  arena memory, scratch;
  arena forest; /* of the present trees */
  trees *trees;
  random_state random;
  kernel_tally *kernels;
  int kernel_count;
  example *examples;
  float *rows; /* the examples' features */
  int count, news;
} model;

static int find_kernel(const model *m, uint64_t id) {
  for (int i = 0; i < m->kernel_count; i++)
    if (m->kernels[i].id == id)
      return i;
  return -1;
}

/* To rank the fast candidates well matters most. */
static double weight_of(const model *m, const example *e) {
  return m->kernels[e->kernel].best_seconds / e->seconds;
}

/* For each kernel, the weighted mean of the error that the trees leave. */
static const double *find_offsets(arena *a, const model *m) {
  double *offsets = NEW_ARRAY(a, double, m->kernel_count);
  double *weights = NEW_ARRAY(a, double, m->kernel_count);
  for (const example *e = m->examples; e < m->examples + m->count; e++) {
    double weight = weight_of(m, e), *offset = &offsets[e->kernel];
    weights[e->kernel] += weight;
    *offset += (e->error - e->correction - *offset) * weight / weights[e->kernel];
  }
  return offsets;
}

static void require_features(arena *a, const ts_candidate *c) {
  if (c->feature_count != FEATURE_COUNT)
    arena_fail(a, TS_ERROR_INVALID, "a candidate has %u features, where the cost model takes %d",
               c->feature_count, FEATURE_COUNT);
}

static ts_status in_scratch(model *m, void (*body)(arena *a, void *data), void *data,
                            ts_error *error) {
  ts_status status = arena_try(&m->scratch, body, data, error);
  arena_release(&m->scratch);
  return status;
}

/* ---- Learning ---- */

typedef struct lesson {
  model *model;
  const ts_candidate *candidate;
  example example;
} lesson;

static double worth(const model *m, int place) {
  return weight_of(m, &m->examples[place]) / m->kernels[m->examples[place].kernel].examples;
}

/* A full set tends to give up slow examples of kernels that have many. */
static int make_room(model *m) {
  if (m->count < MAX_EXAMPLES)
    return m->count++;
  int x = (int)random_below(&m->random, m->count), y = (int)random_below(&m->random, m->count);
  int place = worth(m, x) < worth(m, y) ? x : y;
  m->kernels[m->examples[place].kernel].examples--;
  return place;
}

static void find_correction(arena *a, void *data) {
  lesson *l = data;
  require_features(a, l->candidate);
  l->example.correction = *trees_predict(a, l->model->trees, l->candidate->features, 1);
}

static void keep_example(arena *a, void *data) {
  lesson *l = data;
  model *m = l->model;
  if (find_kernel(m, l->candidate->kernel) < 0)
    PUSH(a, m->kernels, m->kernel_count, (kernel_tally){l->candidate->kernel, INFINITY});
  l->example.kernel = find_kernel(m, l->candidate->kernel);
  size_t place = (size_t)make_room(m);
  m->examples[place] = l->example;
  memcpy(m->rows + place * FEATURE_COUNT, l->candidate->features, FEATURE_COUNT * sizeof(float));
  kernel_tally *k = &m->kernels[l->example.kernel];
  k->best_seconds = fmin(k->best_seconds, l->example.seconds);
  k->examples++;
  m->news++;
}

static ts_status learn(void *user, const ts_candidate *candidate, double seconds, ts_error *error) {
  lesson l = {
      user, candidate, {.seconds = seconds, .error = log(seconds / candidate->prior_seconds)}};
  /* A time too short for the clock teaches nothing. */
  if (!isfinite(l.example.error))
    return TS_OK;
  ts_status status = in_scratch(l.model, find_correction, &l, error);
  return status == TS_OK ? arena_try(&l.model->memory, keep_example, &l, error) : status;
}

static void train(arena *a, void *data) {
  model *m = data;
  for (int i = 0; i < m->count; i++)
    m->examples[i].correction = 0;
  const double *centres = find_offsets(a, m);
  float *labels = NEW_ARRAY(a, float, m->count), *weights = NEW_ARRAY(a, float, m->count);
  for (int i = 0; i < m->count; i++) {
    const example *e = &m->examples[i];
    labels[i] = (float)fmin(fmax(e->error - centres[e->kernel], -MAX_LABEL), MAX_LABEL);
    /* A kernel's centre uses up one of its examples. */
    weights[i] = (float)(weight_of(m, e) * (1 - 1 / (m->kernels[e->kernel].examples + 0.01)));
  }
  training_set set = {m->rows, labels, weights, m->count};
  m->trees = trees_train(a, &set, random_bits(&m->random));
  const float *corrections = trees_predict(a, m->trees, m->rows, m->count);
  for (int i = 0; i < m->count; i++)
    m->examples[i].correction = corrections[i];
  m->news = 0;
}

static ts_status train_if_due(model *m, ts_error *error) {
  if (m->news < max64(MIN_NEWS, m->count / NEWS_DIVISOR))
    return TS_OK;
  m->trees = NULL;
  arena_release(&m->forest);
  return arena_try(&m->forest, train, m, error);
}

/* ---- Predicting ---- */

typedef struct question {
  const model *model;
  const ts_candidate *const *candidates;
  uint32_t count;
  double *seconds;
} question;

static void answer(arena *a, void *data) {
  const question *q = data;
  float *rows = NEW_ARRAY(a, float, (size_t)q->count *FEATURE_COUNT);
  for (size_t i = 0; i < q->count; i++) {
    require_features(a, q->candidates[i]);
    memcpy(rows + i * FEATURE_COUNT, q->candidates[i]->features, FEATURE_COUNT * sizeof(float));
  }
  const float *corrections = trees_predict(a, q->model->trees, rows, (int)q->count);
  const double *offsets = find_offsets(a, q->model);
  for (size_t i = 0; i < q->count; i++) {
    int kernel = find_kernel(q->model, q->candidates[i]->kernel);
    q->seconds[i] =
        q->candidates[i]->prior_seconds * exp(corrections[i] + (kernel < 0 ? 0 : offsets[kernel]));
  }
}

static ts_status predict(void *user, const ts_candidate *const *candidates, uint32_t count,
                         double *seconds, ts_error *error) {
  question q = {user, candidates, count};
  q.seconds = seconds;
  ts_status status = train_if_due(user, error);
  return status == TS_OK ? in_scratch(user, answer, &q, error) : status;
}

static void release(void *object) {
  model *m = object;
  arena_release(&m->forest);
  arena_release(&m->memory);
}

ts_cost_model cost_model_create(arena *a, uint64_t seed) {
  model *m = NEW(a, model);
  m->random.state = seed;
  m->examples = NEW_ARRAY(a, example, MAX_EXAMPLES);
  m->rows = NEW_ARRAY(a, float, MAX_EXAMPLES *FEATURE_COUNT);
  arena_defer(a, release, m);
  return (ts_cost_model){TS_COST_MODEL_SIZE, m, predict, learn};
}
