/* The orders in which tensors lie between kernels. */
#pragma once

#include "ir/program.h"

/* A set of dimensions, as bits, that move behind all the others. Both parts keep their order. */
typedef unsigned moved_set;

/* For each tensor, the dimensions to move so that channels come last. */
const moved_set *prefer_layouts(arena *a, const program *p);

shape shape_in_layout(const shape *s, moved_set moved);

/* What stands for a tensor in a kernel: another of the same elements, or itself. */
typedef struct placement {
  int tensor;
  moved_set moved;
} placement;

/* The stage with each tensor replaced by its placement, and its axes in its results' order. */
stage place_stage(arena *a, const stage *s, const placement *placements);
