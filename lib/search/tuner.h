/* Finds a fast, checked image for each of a program's kernels, within a budget. */
#pragma once

#include "measure/pool.h"
#include "runtime/module.h"
#include "search/space.h"

#include <tensorsched/tensorsched.h>

typedef struct tuned_kernel {
  const program *program; /* its constants carry their data */
  int uses;               /* launches in a run of the whole */

  image image;
  ts_kernel_info info; /* the name is the caller's, and the rest is filled in */
} tuned_kernel;

typedef struct tuning_request {
  tuned_kernel *kernels; /* no two of the same structure */
  int kernel_count;
  int64_t weight_bytes; /* of all the constants of the whole */
  target target;
  int threads;
  int other_instances; /* that will run beside this one */
  int neighbours;      /* their threads, as far as the device has cores for them */
  bool sizes_change;   /* whether the program is one variant of a family */
  ts_fusion fusion;
  uint32_t forbidden, allowed;
  int compilers; /* processes */
  const char *helper_directory;
  runner_pool *runners; /* null to run on this machine */
  device device;        /* that the times are taken on */

  double began;   /* the clock_seconds from which `seconds` counts */
  double seconds; /* this and the next two are as in ts_tune_options */
  int64_t trials;
  uint64_t exploration;
  uint64_t seed;
  const char *database;            /* or null */
  const ts_extensions *extensions; /* or null */

  /* Valid, and destroyed by the caller once the arena is released. Only a strategy is required. */
  const ts_strategy *strategy;
  const ts_measurer *measurer;
  const ts_monitor *monitor;
  bool stopped; /* by the monitor, already */
} tuning_request;

setting kernel_setting(const tuning_request *request, const program *p);

typedef struct stored_winner {
  const char *trace; /* null if there is none; it has not been replayed or checked */
  double seconds;
} stored_winner;

/* For each kernel, the best schedule in the request's database. `stopped` tells whether the
 * monitor has said to stop, before the call and after it. */
const stored_winner *stored_winners(arena *a, const tuning_request *request,
                                    const tuned_kernel *kernels, int count, bool *stopped);

/* Fails, with the reason why the target's code cannot run here and the ways out. */
_Noreturn void refuse_timing(arena *a, const target *t, const ts_error *reason);

/* Fills in every kernel and the curve, and returns the trials. Helpers end with the arena. */
uint64_t tune_kernels(arena *a, const tuning_request *request, tuning_curve *curve);
