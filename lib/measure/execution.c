/* Runs a module in this process, and times it as a whole or launch by launch. */
#include "measure/execution.h"

#include "base/clock.h"
#include "base/median.h"
#include "base/pages.h"
#include "base/random.h"
#include "runtime/executor.h"

#include <string.h>

void execution_equip(arena *a, execution *e, uint32_t threads) {
  e->executor = executor_start(a, threads);
  e->workspace = pages_alloc(a, ts_module_workspace_size(e->module, e->executor));
}

execution execution_create(arena *a, const ts_module *module) {
  execution e = {.module = module};
  e.inputs = NEW_ARRAY(a, void *, ts_module_input_count(module));
  for (uint32_t i = 0; i < ts_module_input_count(module); i++)
    e.inputs[i] = pages_alloc(a, ts_module_input(module, i)->bytes);
  e.outputs = NEW_ARRAY(a, void *, ts_module_output_count(module));
  for (uint32_t i = 0; i < ts_module_output_count(module); i++)
    e.outputs[i] = pages_alloc(a, ts_module_output(module, i)->bytes);
  return e;
}

/* A float lies between 1/2 and 1, with either sign. Anything else is 0 or 1. */
static uint64_t small_value(ts_type type, uint64_t bits) {
  switch (type) {
  case TS_F64: return (bits & 0x800fffffffffffffU) | 0x3fe0000000000000U;
  case TS_F32: return (bits & 0x807fffffU) | 0x3f000000U;
  case TS_F16: return (bits & 0x83ffU) | 0x3800U;
  case TS_BF16: return (bits & 0x807fU) | 0x3f00U;
  default: return bits & 1;
  }
}

void execution_randomize(const execution *e, uint32_t input) {
  const ts_tensor_info *tensor = ts_module_input(e->module, input);
  size_t size = ts_type_size(tensor->type);
  random_state random = {input};
  for (size_t at = 0; at < tensor->bytes; at += size) {
    uint64_t value = small_value(tensor->type, random_bits(&random));
    memcpy((char *)e->inputs[input] + at, &value, size);
  }
}

void execution_randomize_all(const execution *e) {
  for (uint32_t i = 0; i < ts_module_input_count(e->module); i++)
    execution_randomize(e, i);
}

/* ---- Whole runs ---- */

enum { MAX_TIMED_RUNS = 100000 };
static const double WARMING_SHARE = 0.1;

run_times time_span(arena *a, double (*run)(arena *a, void *data), void *data, run_span span) {
  run_times t = {0};
  double *samples = NEW_ARRAY(a, double, MAX_TIMED_RUNS), start = clock_seconds();
  do
    run(a, data);
  while (clock_seconds() < start + span.seconds * WARMING_SHARE);

  while (t.runs < MAX_TIMED_RUNS &&
         (t.runs < span.least_runs || clock_seconds() < start + span.seconds))
    samples[t.runs++] = run(a, data);
  t.median_seconds = median(samples, t.runs);
  t.least_seconds = samples[0];
  return t;
}

static double run_once(arena *a, void *data) {
  const execution *e = data;
  ts_error error = {0};
  double start = clock_seconds();
  if (ts_module_run(e->module, (const void *const *)e->inputs, e->outputs, e->workspace,
                    e->executor, &error) != TS_OK)
    arena_raise(a, &error);
  return clock_seconds() - start;
}

run_times execution_run(arena *a, const execution *e, run_span span) {
  if (span.least_runs)
    return time_span(a, run_once, (void *)e, span);
  run_once(a, (void *)e);
  return (run_times){0};
}

/* ---- Each launch ---- */

enum { LEAST_RUNS = 5, MOST_RUNS = 255 };
static const double CLOCK_TICK = 1e-9;

const double *profile_launches(arena *a, const profiled_run *r, double seconds, double quantile) {
  uint32_t count = r->count;
  double *launches = NEW_ARRAY(a, double, count);
  double *samples = arena_alloc(a, count, MOST_RUNS * sizeof *samples);
  double end = clock_seconds() + seconds;
  int runs = -1; /* the first only warms up */
  for (; runs < LEAST_RUNS || (runs < MOST_RUNS && clock_seconds() < end); runs++) {
    r->run(a, r->data, launches);
    for (size_t i = 0; i < count && runs >= 0; i++)
      samples[i * MOST_RUNS + runs] = launches[i];
  }
  for (size_t i = 0; i < count; i++) {
    sort_samples(samples + i * MOST_RUNS, runs);
    launches[i] = samples[i * MOST_RUNS + (size_t)(quantile * runs)] + CLOCK_TICK;
  }
  return launches;
}

static void profile_once(arena *a, void *data, double *launches) {
  const execution *e = data;
  ts_error error = {0};
  if (ts_module_profile(e->module, (const void *const *)e->inputs, e->outputs, e->workspace,
                        e->executor, launches, &error) != TS_OK)
    arena_raise(a, &error);
}

const double *launch_seconds(arena *a, const execution *e, double seconds, double quantile) {
  profiled_run r = {profile_once, (void *)e, ts_module_kernel_count(e->module)};
  return profile_launches(a, &r, seconds, quantile);
}
