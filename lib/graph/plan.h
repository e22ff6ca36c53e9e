/* A whole program, cut into the kernels that run it. */
#pragma once

#include "ir/program.h"

typedef struct planned_kernel {
  const char *name;
  /* Its inputs and outputs are tensors of the whole, and its constants carry their data. */
  const program *program;
  const int *tensors; /* for each of its tensors, that tensor's number in the whole */
  int item;           /* its number in the menu that it was chosen from */
  const char *mark;   /* lines for the end of its trace, unless it is the greedy plan's; or null */
  const program *general; /* if sizes change: what `program` is the largest case of */
  const struct planned_kernel *replaces; /* if it was discovered: the stages as they were written */
} planned_kernel;

typedef struct plan {
  const program *whole;          /* as rewritten, with the original's inputs and outputs */
  const planned_kernel *kernels; /* in the order of their launch */
  int kernel_count;
} plan;

/* Runs the passes of passes.h, for a target with these features and the lower precisions that
 * are allowed. It may point into `p`. */
const program *rewrite_program(arena *a, const program *p, uint64_t features, uint32_t allowed);
