/* Times the launches of a module over many runs. */
#pragma once

#include "runtime/module.h"

/* The arguments of ts_module_run. */
typedef struct module_call {
  const ts_module *module;
  void **inputs, **outputs;
  void *workspace;
  const ts_executor *executor;
} module_call;

/* Other work on a machine only ever adds time. Where it disturbs half of the runs, medians fall on
 * either side by chance, so launches that are to be compared take a low quantile. */
#define TYPICAL_QUANTILE 0.5
#define UNDISTURBED_QUANTILE 0.1

/* That quantile of each launch's times, which is positive. It runs for about that long, but at
 * least a few times. */
const double *launch_seconds(arena *a, const module_call *call, double seconds, double quantile);
