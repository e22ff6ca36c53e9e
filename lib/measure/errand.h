/* Has a runner program run a whole module, whose outputs nothing checks. */
#pragma once

#include "measure/execution.h"
#include "measure/pool.h"

/* Both give the seconds of each launch, or null if the module crashes, hangs or is cancelled. */
const double *runner_profile(arena *a, process *runner, const ts_module *module, int neighbours);
const double *pool_profile(arena *a, runner_pool *pool, const helper_options *helpers,
                           const ts_module *module, int neighbours);

/* Runs the module on its inputs, on one of the pool's runners, and fills in its outputs. It needs
 * no workspace or executor, and may be for another machine, or one size of a range. Gives no runs
 * if none were asked for, or if the pool has only emulators. Fails, naming the runner, if that
 * refuses the module or fails. `helpers` may be null. */
run_times pool_execute(arena *a, runner_pool *pool, const helper_options *helpers,
                       const execution *e, uint32_t threads, run_span span);
