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

/* The median time of each launch, which is positive. It runs for about that long, but at least a
 * few times. */
const double *median_launch_seconds(arena *a, const module_call *call, double seconds);
