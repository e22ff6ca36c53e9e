/* Sends candidates to the runner or to the caller's measurer, and sums up their samples. */
#include "measure/judge.h"

#include "base/clock.h"
#include "base/integer.h"
#include "measure/dispatch.h"
#include "measure/measurer.h"
#include "measure/trial.h"

#include <limits.h>

enum { USUAL_REFERENCE_BYTES = 256 << 20 };

judge *judge_create(arena *a, const judge_options *options) {
  judge *j = NEW(a, judge);
  j->options = *options;
  j->options.threads = (int)max64(options->threads, 1);
  if (!options->reference_bytes)
    j->options.reference_bytes = USUAL_REFERENCE_BYTES;
  j->runner = process_create(a, &options->helpers, RUNNER_NAME);
  return j;
}

bool judge_runs_here(const judge *j) {
  const target *t = &j->options.target;
  return target_check_host(t->architecture, t->features, NULL) == TS_OK;
}

ts_status judge_check_target(const judge *j, ts_error *error) {
  const target *t = &j->options.target;
  return j->options.measurer || j->options.runners
             ? TS_OK
             : target_check_host(t->architecture, t->features, error);
}

int judge_capacity(const judge *j) {
  /* With two for each runner, a slow trial leaves the others less long without work. */
  if (j->options.runners)
    return 2 * pool_size(j->options.runners, true);
  const ts_measurer *m = j->options.measurer;
  return m && m->poll && m->capacity ? (int)min64(m->capacity, INT_MAX) : 1;
}

static void run_in_runner(arena *a, const reference *r, candidate *candidates, int count,
                          bool timed) {
  const judge_options *o = &r->judge->options;
  for (candidate *c = candidates; c < candidates + count; c++) {
    if (c->measurement.outcome != TS_CANCELLED)
      continue;
    if (helper_cancelled(&o->helpers))
      return;
    run_exchange exchange = trial_exchange(r, c, timed, 1);
    double start = clock_seconds();
    c->measurement = runner_run(a, r->judge->runner, &exchange);
    c->trial_seconds = clock_seconds() - start;
    if (c->measurement.outcome == TS_CANCELLED)
      return;
  }
}

static const char *image_fault(arena *a, const reference *r, const image *i) {
  if (i->parameter_count != r->kernel.count)
    return "it has another number of parameters";
  module_parts parts = trial_parts(a, r, i);
  return parts_fault(a, &parts);
}

/* A candidate counts as cancelled until it has been run. Gives false if none can be. */
static bool admit_all(arena *a, reference *r, candidate *candidates, int count) {
  bool ready = count && reference_restore(a, r);
  for (candidate *c = candidates; c < candidates + count; c++) {
    const char *fault = ready ? image_fault(a, r, c->image) : NULL;
    c->measurement =
        fault ? measurement_of(TS_REFUSED,
                               arena_format(a, "the image is not of this kernel: %s", fault))
              : measurement_of(TS_CANCELLED, NULL);
    c->seconds = c->trial_seconds = 0;
  }
  return ready;
}

static void measure(arena *a, reference *r, candidate *candidates, int count, bool together) {
  if (!admit_all(a, r, candidates, count))
    return;
  if (r->judge->options.measurer)
    measurer_run(a, r, candidates, count);
  else if (r->judge->options.runners)
    dispatch_trials(a, r, candidates, count, true, together);
  else
    run_in_runner(a, r, candidates, count, true);
  for (int i = 0; i < count; i++)
    candidates[i].seconds = measurement_seconds(a, &candidates[i].measurement);
}

void judge_measure(arena *a, reference *r, candidate *candidates, int count) {
  measure(a, r, candidates, count, false);
}

/* Once the pool is empty, this machine stands in if it can. */
static void check_in_pool(arena *a, reference *r, candidate *candidates, int count) {
  const runner_pool *pool = r->judge->options.runners;
  dispatch_trials(a, r, candidates, count, false, false);
  if (pool_size(pool, false))
    return;
  if (!judge_runs_here(r->judge))
    arena_fail(a, TS_ERROR_HELPER, "no runner is left to check a kernel on: %s",
               pool->loss.message);
  run_in_runner(a, r, candidates, count, false);
}

void judge_check(arena *a, reference *r, candidate *candidates, int count) {
  if (!admit_all(a, r, candidates, count))
    return;
  if (r->judge->options.runners)
    check_in_pool(a, r, candidates, count);
  else if (judge_runs_here(r->judge))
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
    measure(a, r, turns, left, true);
    for (int i = 0; i < left; i++) {
      add_round(a, &candidates[whose[i]], &turns[i]);
      if (turns[i].measurement.outcome == TS_CANCELLED)
        rounds = round;
    }
  }
  for (int i = 0; i < count; i++)
    candidates[i].seconds = measurement_seconds(a, &candidates[i].measurement);
}
