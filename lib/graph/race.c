/* Joins plans into one module that runs them all, and has the runner time its launches. */
#include "graph/race.h"

#include "measure/compiler.h"
#include "measure/errand.h"

struct racetrack {
  arena *arena;
  const tuning_request *request;
  const kernel_set *all; /* whose kernels get their images as they are needed */
  compiler_pool *compilers;
  process *runner; /* for a request with no runners of its own */
  helper_options helpers;
};

racetrack *racetrack_create(arena *a, const tuning_request *request, const helper_options *helpers,
                            const kernel_set *all) {
  racetrack track = {a,
                     request,
                     all,
                     compiler_pool_create(a, helpers, request->compilers),
                     process_create(a, helpers, RUNNER_NAME),
                     *helpers};
  return COPY_ARRAY(a, racetrack, &track, 1);
}

static plan join_plans(arena *a, const plan *const *plans, int count) {
  planned_kernel *kernels = NULL;
  int kernel_count = 0;
  for (int i = 0; i < count; i++)
    for (int k = 0; k < plans[i]->kernel_count; k++)
      PUSH(a, kernels, kernel_count, plans[i]->kernels[k]);
  return (plan){plans[0]->whole, kernels, kernel_count};
}

static int structure_of(const racetrack *track, const planned_kernel *k) {
  return track->all->of_launch[k->item];
}

static bool compile_missing(arena *a, racetrack *track, const plan *p) {
  compilation *jobs = NULL;
  tuned_kernel **owners = NEW_ARRAY(a, tuned_kernel *, p->kernel_count);
  bool *asked = NEW_ARRAY(a, bool, track->all->count);
  int count = 0;
  for (int i = 0; i < p->kernel_count; i++) {
    int which = structure_of(track, &p->kernels[i]);
    tuned_kernel *k = owners[count] = &track->all->kernels[which];
    if (!k->image.code && !asked[which])
      PUSH(a, jobs, count, (compilation){k->program, k->info.trace, &track->request->target});
    asked[which] = true;
  }
  compile_all(track->arena, track->compilers, jobs, count);
  for (int i = 0; i < count; i++) {
    if (jobs[i].outcome != TS_MEASURED)
      return false;
    owners[i]->image = jobs[i].image;
  }
  return true;
}

static const double *time_launches(arena *a, racetrack *track, const plan *p) {
  kernel_set set = distinct_kernels(a, p);
  for (int i = 0; i < p->kernel_count; i++)
    set.kernels[set.of_launch[i]].image =
        track->all->kernels[structure_of(track, &p->kernels[i])].image;
  module_parts parts = assemble_parts(a, p, &set);
  parts.target = track->request->target;
  parts.threads = track->request->threads;
  ts_module *module;
  if (module_make(&parts, &module, NULL) != TS_OK)
    return NULL;
  module_defer(a, module);
  const tuning_request *r = track->request;
  return r->runners ? pool_profile(a, r->runners, &track->helpers, module, r->neighbours)
                    : runner_profile(a, track->runner, module, r->neighbours);
}

const double *race(arena *a, racetrack *track, const plan *const *plans, int count) {
  arena *scratch = arena_child(a);
  plan joined = join_plans(scratch, plans, count);
  const double *launches =
      compile_missing(scratch, track, &joined) ? time_launches(scratch, track, &joined) : NULL;
  double *seconds = launches ? NEW_ARRAY(a, double, track->all->count) : NULL;
  int *uses = NEW_ARRAY(scratch, int, track->all->count);
  for (int i = 0; launches && i < joined.kernel_count; i++) {
    int which = structure_of(track, &joined.kernels[i]);
    seconds[which] += (launches[i] - seconds[which]) / ++uses[which];
  }
  arena_release(scratch);
  return seconds;
}
