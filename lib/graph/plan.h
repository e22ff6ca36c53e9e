/* A whole program, cut into the kernels that run it. */
#pragma once

#include "ir/program.h"

typedef struct planned_kernel {
  const char *name;
  /* Its inputs and outputs are tensors of the whole, and its constants carry their data. */
  const program *program;
  const int *tensors; /* for each of its tensors, that tensor's number in the whole */
} planned_kernel;

typedef struct plan {
  const program *whole;          /* as rewritten, with the original's inputs and outputs */
  const planned_kernel *kernels; /* in the order of their launch */
  int kernel_count;
} plan;

/* Folds constants, chooses layouts and fuses stages. The plan may point into `p`. */
const plan *plan_program(arena *a, const program *p);
