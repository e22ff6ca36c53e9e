/* Sends candidates to the runner or to the caller's measurer, and sums up their samples. */
#include "measure/judge.h"

#include "base/clock.h"
#include "base/integer.h"
#include "measure/measurer.h"
#include "measure/runner.h"

#include <limits.h>
#include <stdlib.h>

judge *judge_create(arena *a, const judge_options *options) {
  judge *j = NEW(a, judge);
  j->options = *options;
  j->options.threads = (int)max64(options->threads, 1);
  j->runner = process_create(a, &options->helpers, RUNNER_NAME);
  return j;
}

bool judge_runs_here(const judge *j) {
  const target *t = &j->options.target;
  return target_check_host(t->architecture, t->features, NULL) == TS_OK;
}

ts_status judge_check_target(const judge *j, ts_error *error) {
  const target *t = &j->options.target;
  return j->options.measurer ? TS_OK : target_check_host(t->architecture, t->features, error);
}

int judge_capacity(const judge *j) {
  const ts_measurer *m = j->options.measurer;
  return m && m->poll && m->capacity ? (int)min64(m->capacity, INT_MAX) : 1;
}

/* Activations, and the machine's other users, take their share of each cache too. */
static weights_place place_weights(const reference *r) {
  const judge_options *o = &r->judge->options;
  bool any = false;
  for (int i = 0; i < r->kernel.count; i++)
    any |= r->kernel.values[i].kind == VALUE_CONSTANT;
  if (!any || o->cold_weight_bytes <= o->target.cache_bytes[1] / 2)
    return WEIGHTS_WARM;
  return o->cold_weight_bytes <= o->target.cache_bytes[2] / 2 ? WEIGHTS_IN_SHARED_CACHE
                                                              : WEIGHTS_IN_MEMORY;
}

static void run_in_runner(arena *a, const reference *r, candidate *candidates, int count,
                          bool timed) {
  const judge_options *o = &r->judge->options;
  for (candidate *c = candidates; c < candidates + count; c++) {
    if (c->measurement.outcome != TS_CANCELLED)
      continue;
    if (helper_cancelled(&o->helpers))
      return;
    timing how = {c->best_seconds, place_weights(r), o->target.cache_bytes[1]};
    run_request request = {r->kernel.id, *c->image, o->threads, timed, how};
    double start = clock_seconds();
    c->measurement =
        runner_run(a, r->judge->runner, &r->kernel, &request, reference_timeout(r, c), NULL);
    c->trial_seconds = clock_seconds() - start;
    if (c->measurement.outcome == TS_CANCELLED)
      return;
  }
}

/* A candidate counts as cancelled until it has been run. */
static void admit(arena *a, const reference *r, candidate *c) {
  const char *fault = "it has another number of parameters";
  if (c->image->parameter_count == r->kernel.count) {
    module_parts parts = reference_parts(a, r, c->image);
    fault = parts_fault(a, &parts);
  }
  c->measurement =
      fault ? measurement_of(TS_REFUSED,
                             arena_format(a, "the image is not of this kernel: %s", fault))
            : measurement_of(TS_CANCELLED, NULL);
  c->seconds = c->trial_seconds = 0;
}

static int compare_seconds(const void *x, const void *y) {
  double left = *(const double *)x, right = *(const double *)y;
  return (left > right) - (left < right);
}

static double median(arena *a, const ts_measurement *m) {
  uint32_t count = m->sample_count;
  double *sorted = COPY_ARRAY(a, double, m->samples, count);
  qsort(sorted, count, sizeof *sorted, compare_seconds);
  return count ? sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2 : 0;
}

void judge_measure(arena *a, reference *r, candidate *candidates, int count) {
  for (int i = 0; i < count; i++)
    admit(a, r, &candidates[i]);
  if (r->judge->options.measurer)
    measurer_run(a, r, candidates, count);
  else
    run_in_runner(a, r, candidates, count, true);
  for (int i = 0; i < count; i++)
    candidates[i].seconds = median(a, &candidates[i].measurement);
}

void judge_check(arena *a, reference *r, candidate *candidates, int count) {
  for (int i = 0; i < count; i++)
    admit(a, r, &candidates[i]);
  if (judge_runs_here(r->judge))
    run_in_runner(a, r, candidates, count, false);
  else
    measurer_run(a, r, candidates, count);
  for (int i = 0; i < count; i++)
    candidates[i].measurement.sample_count = 0;
}

/* A candidate that fails in any round has failed. */
static void add_round(arena *a, candidate *total, const candidate *round) {
  ts_measurement *m = &total->measurement;
  total->trial_seconds += round->trial_seconds;
  if (m->outcome != TS_MEASURED)
    return;
  if (round->measurement.outcome != TS_MEASURED) {
    *m = round->measurement;
    return;
  }
  double *samples = (double *)m->samples;
  for (uint32_t i = 0; i < round->measurement.sample_count; i++)
    PUSH(a, samples, m->sample_count, round->measurement.samples[i]);
  m->samples = samples;
}

void judge_compare(arena *a, reference *r, candidate *candidates, int count, int rounds) {
  for (candidate *c = candidates; c < candidates + count; c++) {
    c->measurement = measurement_of(TS_MEASURED, NULL);
    c->trial_seconds = 0;
  }
  candidate *turns = NEW_ARRAY(a, candidate, count);
  int *whose = NEW_ARRAY(a, int, count);
  for (int round = 0; round < rounds; round++) {
    int left = 0;
    /* Each takes its turn at going first. */
    for (int i = 0; i < count; i++) {
      whose[left] = (round + i) % count;
      turns[left] = candidates[whose[left]];
      left += turns[left].measurement.outcome == TS_MEASURED;
    }
    judge_measure(a, r, turns, left);
    for (int i = 0; i < left; i++) {
      add_round(a, &candidates[whose[i]], &turns[i]);
      if (turns[i].measurement.outcome == TS_CANCELLED)
        rounds = round;
    }
  }
  for (int i = 0; i < count; i++)
    candidates[i].seconds = median(a, &candidates[i].measurement);
}
