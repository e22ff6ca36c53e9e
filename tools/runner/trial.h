/* Checks a candidate on the CPU, and times it if it is right. */
#pragma once

#include "runner/store.h"
#include "runner/threads.h"

/* What one trial leaves for the next. */
typedef struct workbench {
  core_list cores;
  fence *shared, *scratch, *filler;
} workbench;

workbench workbench_create(arena *a);

/* Leaves the outputs in the kernel's buffers. The verdict lives in `a`. */
ts_measurement cpu_trial(arena *a, const workbench *b, stored_kernel *k,
                         const run_request *request);
