/* The rewrites before planning. Each gives a valid program with the same inputs and outputs, and
 * may leave unused stages behind for drop_unused. */
#pragma once

#include "graph/plan.h"

const program *simplify_indices(arena *a, const program *p);
const program *inline_views(arena *a, const program *p);
const program *multiply_codes(arena *a, const program *p);
const program *pack_bytes(arena *a, const program *p);
const program *pack_signed_bytes(arena *a, const program *p);
const program *pack_small_bytes(arena *a, const program *p);
const program *pack_pairs(arena *a, const program *p);
const program *pack_bf16(arena *a, const program *p);
const program *widen_factors(arena *a, const program *p);
/* For tensor cores: a product of two halves of one type stays as it is. */
const program *widen_lone_factors(arena *a, const program *p);
const program *split_groups(arena *a, const program *p);
const program *align_channels(arena *a, const program *p);
const program *round_to_tf32(arena *a, const program *p);
const program *fold_constants(arena *a, const program *p);
const program *fold_scales(arena *a, const program *p);
