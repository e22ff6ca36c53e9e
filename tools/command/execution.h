/* A module with the threads and buffers to run it, all of which end with the arena. */
#pragma once

#include "runtime/profile.h"

typedef module_call execution;

/* The inputs are left for the caller to fill. */
execution execution_create(arena *a, const ts_module *module, uint32_t threads);
/* Fills an input with small values, the same every time. */
void execution_randomize(const execution *e, uint32_t input);
void execution_run(arena *a, const execution *e);

typedef struct timing {
  double median_seconds, least_seconds;
  int runs;
} timing;

/* Warms up, and then times runs, for about `seconds` in all but at least `least_runs` times. */
timing execution_time(arena *a, const execution *e, double seconds, int least_runs);
