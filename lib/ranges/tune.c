/* The course of tuning a family: a plan for each variant, one search, and code for every size. */
#include "ranges/tune.h"

#include "base/clock.h"
#include "graph/orchestrate.h"
#include "ranges/join.h"

#include <math.h>

/* The share of a budget in seconds that is kept for compiling and checking the general kernels. */
static const double TRIMMING_SHARE = 0.2;
/* A smaller variant counts as if it ran more often, so that each gets its part of the search. */
static const double MOST_REPEATS = 16;

/* Winograd's tiles would mix the unused pixels beyond an edge into the results. */
static const plan *plan_variant(arena *a, const family *f, const variant *v,
                                tuning_request *request) {
  tuning_request own = *request;
  own.began = clock_seconds();
  own.seconds /= f->ranges.variant_count;
  own.forbidden |= v->slides_over ? TS_WINOGRAD : 0;
  const plan *p = orchestrate(a, menu_create(a, v->program, menu_options_of(&own)), &own);
  request->weight_bytes = own.weight_bytes;
  request->stopped = own.stopped;
  return p;
}

static kernel_set all_kernels(arena *a, const family *f, const plan *const *plans) {
  planned_kernel *kernels = NULL;
  int count = 0;
  for (int v = 0; v < f->ranges.variant_count; v++)
    for (int i = 0; i < plans[v]->kernel_count; i++)
      PUSH(a, kernels, count, plans[v]->kernels[i]);
  kernel_set set = distinct_kernels(a, &(plan){.kernels = kernels, .kernel_count = count});
  const int *launch = set.of_launch;
  double most = (double)program_operations(f->largest);
  for (int v = 0; v < f->ranges.variant_count; v++) {
    double repeats = most / (1 + (double)program_operations(f->variants[v].program));
    for (int i = 0; i < plans[v]->kernel_count; i++)
      set.kernels[*launch++].uses += (int)fmax(fmin(repeats, MOST_REPEATS) - 0.5, 0);
  }
  return set;
}

static const trimmed_plan *trim_plans(arena *a, const family *f, const tuning_request *request,
                                      const plan *const *plans, kernel_set tuned) {
  judge_options options = {.helpers = {request->helper_directory},
                           .target = request->target,
                           .threads = request->threads,
                           .measurer = request->trials == TS_NO_TRIALS ? NULL : request->measurer,
                           .seed = request->seed,
                           .runners = request->runners};
  options.compilers = compiler_pool_create(a, &options.helpers, request->compilers);
  trimmer t = {f, &request->target, options.compilers, judge_create(a, &options)};
  trimmed_plan *trimmed = NEW_ARRAY(a, trimmed_plan, f->ranges.variant_count);
  for (int v = 0; v < f->ranges.variant_count; v++) {
    trimmed[v] = trim_plan(a, &t, v, plans[v], &tuned);
    tuned.of_launch += plans[v]->kernel_count;
  }
  return trimmed;
}

module_parts tune_family(arena *a, const family *f, tuning_request *request) {
  request->sizes_change = true;
  request->seconds *= 1 - TRIMMING_SHARE;
  const plan **plans = NEW_ARRAY(a, const plan *, f->ranges.variant_count);
  for (int v = 0; v < f->ranges.variant_count; v++)
    plans[v] = plan_variant(a, f, &f->variants[v], request);
  kernel_set set = all_kernels(a, f, plans);
  request->kernels = set.kernels;
  request->kernel_count = set.count;
  tuning_curve curve;
  uint64_t trials = tune_kernels(a, request, &curve);
  module_parts parts = join_variants(a, f, trim_plans(a, f, request, plans, set));
  parts.trials = trials;
  parts.curve = curve;
  return parts;
}
