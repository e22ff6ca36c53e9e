/* Rewrites a kernel's convolution by Winograd's algorithm, which takes fewer products. */
#pragma once

#include "graph/convolution.h"
#include "graph/toom_cook.h"

typedef struct winograd_form {
  program *program; /* null if the kernel has no such form; its first tensors are the kernel's */
  tensor *weights;  /* one of those, with its new shape and no data yet */
  const convolution *direct;
  int points;
} winograd_form;

/* `points` is 4, 6 or 8. Any packed words must come from pack_words.c, which bounds their parts. */
winograd_form winograd_rewrite(arena *a, const program *kernel, int points);
/* The data of the form's weights, from that of the kernel's. */
const void *winograd_weights(arena *a, const winograd_form *form, const void *written);
