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

/* One run of a module, which writes the time of each of its launches. */
typedef struct profiled_run {
  void (*run)(arena *a, void *data, double *launches);
  void *data;
  uint32_t count;
} profiled_run;

/* That quantile of each launch's times, which is positive. It runs for about that long, but at
 * least a few times. */
const double *profile_launches(arena *a, const profiled_run *r, double seconds, double quantile);
/* The same for a call on this CPU. */
const double *launch_seconds(arena *a, const module_call *call, double seconds, double quantile);
