/* The built-in measurer: asks a runner program to run an image. */
#pragma once

#include "measure/process.h"

/* Slower than any memory, or any link nearby, that buffers could travel through. */
#define LEAST_BYTES_PER_SECOND 1e7

typedef struct run_exchange {
  const kernel_data *kernel; /* which the image must fit */
  run_request request;
  double timeout_seconds;
  double slowness; /* of the runner's memory and of the way there; 1 for this machine */
  /* If the kernel has no expectations, a buffer at the index of each output, which is filled in. */
  void *const *outputs;

  bool loaded;            /* the kernel was sent, since the runner lacked it */
  ts_measurement end;     /* TS_MEASURED, or the runner's fault */
  ts_measurement verdict; /* on the image, if there was no fault */
} run_exchange;

void runner_submit(arena *a, process *runner, run_exchange *x);
/* Takes the runner's answer. Gives false if another is to come, since it lacked the kernel. */
bool runner_collect(arena *a, process *runner, run_exchange *x);
/* Does both, and gives the fault or else the verdict. */
ts_measurement runner_run(arena *a, process *runner, run_exchange *x);
