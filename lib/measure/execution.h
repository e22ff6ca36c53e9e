/* A module with the threads and buffers to run it, all of which end with the arena. */
#pragma once

#include "measure/protocol.h"
#include "runtime/profile.h"

typedef module_call execution;

/* The inputs are left for the caller to fill. It has no threads or workspace until it is equipped.
 */
execution execution_create(arena *a, const ts_module *module);
void execution_equip(arena *a, execution *e, uint32_t threads);
/* Fills an input with small values, the same every time. */
void execution_randomize(const execution *e, uint32_t input);

/* Warms up, and then sums up the seconds that `run` gives. The span asks for at least one. */
run_times time_span(arena *a, double (*run)(arena *a, void *data), void *data, run_span span);

/* Runs it once if the span asks for no runs. Otherwise it warms up, and then times runs. */
run_times execution_run(arena *a, const execution *e, run_span span);
