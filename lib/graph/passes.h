/* The steps of planning. Each rewrite gives a valid program with the same inputs and outputs, and
 * may leave unused stages behind for drop_unused. */
#pragma once

#include "graph/plan.h"

const program *simplify_indices(arena *a, const program *p);
const program *inline_views(arena *a, const program *p);
const program *fold_constants(arena *a, const program *p);
const program *fold_scales(arena *a, const program *p);
const program *choose_layouts(arena *a, const program *p);

/* The program must have no unused stage. */
const plan *fuse_stages(arena *a, const program *p);
