/* Times a candidate that has been found right. */
#include "runner/sample.h"

#include "measure/sampling.h"
#include "runner/caches.h"

typedef struct timed_launch {
  const launch *launch;
  const timing *timing;
  fence *filler;
} timed_launch;

static void run(void *data) { launch_run(((const timed_launch *)data)->launch); }

static void cool(arena *a, void *data) {
  const timed_launch *t = data;
  caches_prepare(a, t->launch, t->timing, t->filler);
}

ts_measurement sample_launch(arena *a, const launch *l, const timing *t, fence *filler) {
  timed_call call = {run, t->weights == WEIGHTS_WARM ? NULL : cool, &(timed_launch){l, t, filler}};
  return sample_call(a, &call, t->best_seconds);
}
