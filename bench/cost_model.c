/* How well the prior and the learned model rank the timed candidates of a kernel that was left out
 * of training. The candidates come from a search that the prior alone guides. */
#include "base/median.h"
#include "cost/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MIN_CANDIDATES = 10 };

typedef struct timing {
  ts_candidate candidate;
  double seconds;
} timing;

typedef struct study {
  arena memory;
  char **paths;
  const ts_strategy *strategy;
  int64_t trials;
  timing *timings;
  int count;
  timing latest;
} study;

static void require(arena *a, ts_status status, ts_error *error) {
  error->status = status;
  if (status != TS_OK)
    arena_raise(a, error);
}

/* ---- Gathering ---- */

static ts_status predict_prior(void *user, const ts_candidate *const *candidates, uint32_t count,
                               double *seconds, ts_error *error) {
  (void)user, (void)error;
  for (uint32_t i = 0; i < count; i++)
    seconds[i] = candidates[i]->prior_seconds;
  return TS_OK;
}

static void keep_latest(arena *a, void *data) {
  study *s = data;
  ts_candidate *c = &s->latest.candidate;
  c->features = COPY_ARRAY(a, float, c->features, c->feature_count);
  c->trace = NULL;
  PUSH(a, s->timings, s->count, s->latest);
}

static ts_status keep(void *user, const ts_candidate *candidate, double seconds, ts_error *error) {
  study *s = user;
  s->latest = (timing){*candidate, seconds};
  return arena_try(&s->memory, keep_latest, s, error);
}

static void tune_file(arena *a, study *s, const char *path) {
  ts_error error = {TS_ERROR_SIZE};
  ts_program *imported = NULL;
  ts_extensions *set = NULL;
  ts_module *module = NULL;
  ts_cost_model recorder = {TS_COST_MODEL_SIZE, s, predict_prior, keep};
  ts_status status = ts_onnx_import(path, NULL, &imported, &error);
  if (status == TS_OK)
    status = ts_extensions_create(&set, &error);
  if (status == TS_OK)
    status = ts_extensions_set_cost_model(set, &recorder, &error);
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, .trials = s->trials, .strategy = s->strategy,
                             .extensions = set};
  if (status == TS_OK)
    status = ts_tune(imported, &options, &module, &error);
  ts_module_destroy(module);
  ts_extensions_destroy(set);
  ts_program_destroy(imported);
  require(a, status, &error);
}

/* ---- Ranking ---- */

/* Centred on 0. Equal values share the mean of their ranks. */
static double rank_of(const double *values, int count, int i) {
  double rank = 0;
  for (int other = 0; other < count; other++)
    rank += compare_doubles(&values[i], &values[other]) / 2.0;
  return rank;
}

static double spearman(const double *x, const double *y, int count) {
  double xy = 0, xx = 0, yy = 0;
  for (int i = 0; i < count; i++) {
    double in_x = rank_of(x, count, i), in_y = rank_of(y, count, i);
    xy += in_x * in_y;
    xx += in_x * in_x;
    yy += in_y * in_y;
  }
  return xx * yy > 0 ? xy / sqrt(xx * yy) : 0;
}

typedef struct score {
  int count;
  double prior, learned;
} score;

static score leave_out(arena *a, const study *s, uint64_t kernel) {
  ts_error error = {TS_ERROR_SIZE};
  ts_cost_model model = cost_model_create(a, 0);
  const ts_candidate **left_out = NEW_ARRAY(a, const ts_candidate *, s->count);
  double *measured = NEW_ARRAY(a, double, s->count), *priors = NEW_ARRAY(a, double, s->count);
  int count = 0;
  for (const timing *t = s->timings; t < s->timings + s->count; t++) {
    if (t->candidate.kernel != kernel) {
      require(a, model.learn(model.user, &t->candidate, t->seconds, &error), &error);
      continue;
    }
    left_out[count] = &t->candidate;
    priors[count] = t->candidate.prior_seconds;
    measured[count++] = t->seconds;
  }
  double *learned = NEW_ARRAY(a, double, count);
  require(a, model.predict(model.user, left_out, (uint32_t)count, learned, &error), &error);
  return (score){count, spearman(priors, measured, count), spearman(learned, measured, count)};
}

static bool is_first_of_kernel(const study *s, int i) {
  for (int before = 0; before < i; before++)
    if (s->timings[before].candidate.kernel == s->timings[i].candidate.kernel)
      return false;
  return true;
}

static void run_study(arena *a, void *data) {
  study *s = data;
  for (char **path = s->paths; *path; path++)
    tune_file(a, s, *path);
  printf("| kernel | candidates | prior | learned on the others |\n|---|--:|--:|--:|\n");
  score sum = {0};
  arena *scratch = arena_child(a);
  for (int i = 0; i < s->count; i++, arena_release(scratch)) {
    uint64_t kernel = s->timings[i].candidate.kernel;
    score one = is_first_of_kernel(s, i) ? leave_out(scratch, s, kernel) : (score){0};
    if (one.count < MIN_CANDIDATES)
      continue;
    printf("| %016" PRIx64 " | %d | %.2f | %.2f |\n", kernel, one.count, one.prior, one.learned);
    sum = (score){sum.count + 1, sum.prior + one.prior, sum.learned + one.learned};
  }
  if (!sum.count)
    arena_fail(a, TS_ERROR_INVALID, "no kernel had %d timed candidates; allow more trials",
               MIN_CANDIDATES);
  printf("| mean | | %.2f | %.2f |\n", sum.prior / sum.count, sum.learned / sum.count);
}

int main(int argc, char **argv) {
  study s = {0};
  if (argc > 3)
    s = (study){.paths = argv + 3, ts_strategy_find(argv[1]), strtoll(argv[2], NULL, 10)};
  if (!s.strategy || s.trials < 1) {
    fprintf(stderr, "usage: %s STRATEGY TRIALS_PER_MODEL MODEL.onnx...\n", argv[0]);
    return 2;
  }
  ts_error error = {TS_ERROR_SIZE};
  ts_status status = arena_try(&s.memory, run_study, &s, &error);
  arena_release(&s.memory);
  if (status != TS_OK)
    fprintf(stderr, "%s\n", error.message);
  return status != TS_OK;
}
