/* Rewrites a kernel's convolution by Winograd's algorithm, which takes fewer products. */
#pragma once

#include "graph/plan.h"
#include "graph/toom_cook.h"

typedef struct winograd_form {
  program *program;    /* null if the kernel has no such form; its first tensors are the kernel's */
  tensor *weights;     /* one of those, with its new shape and no data yet */
  unsigned dimensions; /* of the weights, for toom_cook_weights */
  int result;          /* the convolution's tensor */
} winograd_form;

/* The kernel's one reduction must be an f32 convolution with constant weights, whose windows slide
 * in steps of 1. `points` is 4, 6 or 8. */
winograd_form winograd_rewrite(arena *a, const program *kernel, int points);
