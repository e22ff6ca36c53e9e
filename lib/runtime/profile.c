/* Times the launches of a module over many runs. */
#include "runtime/profile.h"

#include "base/clock.h"
#include "base/median.h"

enum { LEAST_RUNS = 5, MOST_RUNS = 255 };
static const double CLOCK_TICK = 1e-9;

const double *profile_launches(arena *a, const profiled_run *r, double seconds, double quantile) {
  uint32_t count = r->count;
  double *launches = NEW_ARRAY(a, double, count),
         *samples = NEW_ARRAY(a, double, (size_t)count *MOST_RUNS);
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

static void run_here(arena *a, void *data, double *launches) {
  const module_call *call = data;
  ts_error error = {0};
  if (ts_module_profile(call->module, (const void *const *)call->inputs, call->outputs,
                        call->workspace, call->executor, launches, &error) != TS_OK)
    arena_raise(a, &error);
}

const double *launch_seconds(arena *a, const module_call *call, double seconds, double quantile) {
  profiled_run r = {run_here, (void *)call, ts_module_kernel_count(call->module)};
  return profile_launches(a, &r, seconds, quantile);
}
