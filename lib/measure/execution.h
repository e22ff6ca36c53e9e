/* Runs a module in this process, and times it as a whole or launch by launch. */
#pragma once

#include "measure/protocol.h"

/* The arguments of ts_module_run. Its buffers and threads end with the arena. */
typedef struct execution {
  const ts_module *module;
  void **inputs, **outputs;
  void *workspace;
  const ts_executor *executor;
} execution;

/* The caller fills the inputs. It has no threads or workspace until it is equipped. */
execution execution_create(arena *a, const ts_module *module);
void execution_equip(arena *a, execution *e, uint32_t threads);
/* Fills an input with small values, the same every time. */
void execution_randomize(const execution *e, uint32_t input);
void execution_randomize_all(const execution *e);

/* ---- Whole runs ---- */

/* Warms up, and then sums up the seconds that `run` gives. The span asks for at least one. */
run_times time_span(arena *a, double (*run)(arena *a, void *data), void *data, run_span span);

/* Runs it once if the span asks for no runs. Otherwise it warms up, and then times runs. */
run_times execution_run(arena *a, const execution *e, run_span span);

/* ---- Each launch ---- */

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
/* The same for an execution on this CPU. */
const double *launch_seconds(arena *a, const execution *e, double seconds, double quantile);
