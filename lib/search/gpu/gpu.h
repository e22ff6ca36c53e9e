/* The rules of a GPU's space, and the steps that they share. */
#pragma once

#include "search/rules/operands.h"
#include "search/rules/rules.h"

rule inline_unless_aligning, loop_in_blocks, chain_in_blocks, multiply_in_tiles, split_long_fold,
    fold_in_warps, fold_in_threads, turn_in_tiles, give_threads;

/* So many threads on each core hide the latency of memory. */
enum { BUSY_THREADS = 512 };

/* The least that is not below `x`. */
static inline int64_t power_of_two_above(int64_t x) {
  return x <= 1 ? 1 : (int64_t)2 << (63 - __builtin_clzll((uint64_t)x - 1));
}

/* The largest power of two, up to `most`, that divides the extent. */
static inline int64_t whole_vector(int64_t extent, int64_t most) {
  return (extent | most) & -(extent | most);
}

/* Of equally long reduction axes, the first in `order`, or the innermost if that is null. */
int longest_term_axis(const stage *definition, const int *order);
/* The load of the largest tensor, or null. */
const operand *largest_operand(const operands *o);
/* Has a block's threads compute so many elements of a stage that does not reduce, in vectors of
 * `width` along its last axis, with neighbouring threads on neighbouring vectors. */
void share_elements(sketch *k, int stage, int64_t elements, int64_t threads, int64_t width);
/* Moves a loop inside all the others, and makes vectors of it. */
void vectorize_inside(schedule *s, int name, int loop);
/* Whether it turns or pads the axis that a window's product sums over, for the sake of the copies
 * there. Inlining would undo that. */
bool aligns_factor(const sketch *k, const scheduled_stage *st);
