/* The way from a plan to the kernels that must be tuned, and from those to a module. */
#pragma once

#include "graph/plan.h"
#include "runtime/module.h"
#include "search/tuner.h"

/* A plan's kernels, with those of the same structure counted as one. */
typedef struct kernel_set {
  tuned_kernel *kernels;
  int count;
  const int *of_launch; /* for each of the plan's kernels, which of these it is */
} kernel_set;

kernel_set distinct_kernels(arena *a, const plan *p);

/* The values, images and launches of the module, once the set is tuned. */
module_parts assemble_parts(arena *a, const plan *p, const kernel_set *set);
