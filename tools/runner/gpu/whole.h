/* Runs and times whole modules on the GPU. Both calls belong inside a station_try. */
#pragma once

#include "measure/execution.h"
#include "runtime/cuda/gpu.h"

/* As execution_run, but the execution need not be equipped. Timed runs replay a graph. */
run_times gpu_execute(arena *a, const gpu *g, const execution *e, run_span span);

/* As launch_seconds, on random inputs, since a GPU is faster on zeros than on real data. */
const double *gpu_profile(arena *a, const gpu *g, const ts_module *module, double seconds,
                          double quantile);
