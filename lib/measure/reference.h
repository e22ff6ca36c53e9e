/* What the judge and its references hold, for the files of this folder alone. */
#pragma once

#include "measure/inputs.h"
#include "measure/judge.h"
#include "measure/runner.h"
#include "measure/tolerance.h"

#include <sys/queue.h>

struct judge {
  judge_options options;
  process *runner;
  uint64_t kernel_count;       /* numbers the kernels that the runner is given */
  LIST_HEAD(, reference) held; /* the references that have their buffers */
  int64_t held_bytes;
};

struct reference {
  judge *judge;
  kernel_data kernel;
  double plain_seconds;

  /* All that `kernel` points to, but for the constants. */
  arena buffers;
  int64_t held_bytes; /* 0 if it is not held */
  LIST_ENTRY(reference) among_held;

  /* What gives the same buffers again. */
  const program *program;
  tolerance tolerance;
  image plain;
  int plain_threads;
  input_range range;
};

/* Gives the reference its buffers again if they made room for others. False if cancelled. */
bool reference_restore(arena *a, reference *r);

bool judge_runs_here(const judge *j);
