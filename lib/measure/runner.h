/* The built-in measurer: asks the runner program to run an image. */
#pragma once

#include "measure/process.h"

/* Loads the kernel first if the runner lacks it. If the kernel has no expectations, `outputs` has a
 * buffer at the index of each output, which is filled in. The image must fit the kernel. */
ts_measurement runner_run(arena *a, process *runner, const kernel_data *k,
                          const run_request *request, double timeout_seconds, void *const *outputs);

/* The seconds of each launch in runs of the whole module, which nothing checks. Gives null if it
 * crashes, hangs or is cancelled. */
const double *runner_profile(arena *a, process *runner, const ts_module *module, int neighbours);
