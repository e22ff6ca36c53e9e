/* Sets the terms of a candidate's trial: its module, its time limit and the state of the caches. */
#include "measure/trial.h"

#include <math.h>

/* What any trial is allowed. */
#define LEAST_TIMEOUT_SECONDS 3
/* What a GPU's driver may take to turn a candidate's PTX into machine code. */
#define DRIVER_COMPILE_SECONDS 15

module_parts trial_parts(arena *a, const reference *r, const image *i) {
  module_value *values = COPY_ARRAY(a, module_value, r->kernel.values, r->kernel.count);
  int *bound = NEW_ARRAY(a, int, r->kernel.count);
  for (int p = 0; p < r->kernel.count; p++) {
    values[p].layout = i->layouts[p];
    bound[p] = p;
  }
  module_launch *launch = NEW(a, module_launch);
  *launch = (module_launch){.values = bound, .info.name = "candidate"};
  return (module_parts){.target = r->judge->options.target,
                        .threads = r->judge->options.threads,
                        .values = values,
                        .value_count = r->kernel.count,
                        .images = i,
                        .image_count = 1,
                        .launches = launch,
                        .launch_count = 1};
}

/* A trial is a handful of runs. One that is several times slower than the reference, or tens
 * of times slower than the best, is not worth waiting for. */
double trial_timeout(const reference *r, const candidate *c, double slowness) {
  if (c->timeout_seconds > 0)
    return slowness * c->timeout_seconds;
  double slowest = 4 * slowness * r->plain_seconds;
  if (c->best_seconds > 0)
    slowest = fmin(slowest, 30 * c->best_seconds);
  bool compiles = target_is_gpu(&r->judge->options.target);
  return LEAST_TIMEOUT_SECONDS + (compiles ? DRIVER_COMPILE_SECONDS : 0) + 4 * slowest;
}

/* Activations, and the machine's other users, take their share of each cache too. */
static weights_place place_weights(const reference *r) {
  const judge_options *o = &r->judge->options;
  bool any = false;
  for (int i = 0; i < r->kernel.count; i++)
    any |= r->kernel.values[i].kind == VALUE_CONSTANT;
  if (!any || o->cold_weight_bytes <= o->target.cache_bytes[1] / 2)
    return WEIGHTS_WARM;
  if (o->cold_weight_bytes > o->target.cache_bytes[2] / 2)
    return WEIGHTS_IN_MEMORY;
  /* A GPU's cores keep nothing from one launch to the next. */
  return target_is_gpu(&o->target) ? WEIGHTS_WARM : WEIGHTS_IN_SHARED_CACHE;
}

run_exchange trial_exchange(const reference *r, const candidate *c, bool timed, double slowness) {
  const judge_options *o = &r->judge->options;
  timing how = {c->best_seconds, place_weights(r), o->target.cache_bytes[1], o->neighbours};
  run_request request = {r->kernel.id, *c->image, o->threads,
                         timed,        how,       target_is_agnostic(&o->target)};
  return (run_exchange){&r->kernel, request, trial_timeout(r, c, slowness), slowness};
}
