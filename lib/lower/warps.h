/* The operations in which a warp's threads work together, as the PTX manual lays them out. All the
 * threads that take part must evaluate one together.
 *
 * SHUFFLE(x, width) gives the x of the lane whose number differs by the bits `id`. Each `width`
 * neighbouring lanes take part on their own.
 *
 * MATRICES(read) is ldmatrix. The read, of 16 bytes of scratch, is one row of an 8 by 8 matrix of
 * halves: lanes 0 to 7 name the first's, 8 to 15 the second's, and so on. It gives a u32 of each
 * matrix, which is transposed if `id` is 1.
 *
 * MMA takes a lane's four words of the left matrix, two of the right and four sums, and gives the
 * new sums as a vector. `id` is an mma_kind.
 *
 * WGMMA(left, right, sums...) does so for a warpgroup, and for SWIZZLE_BYTES of terms. Its first
 * two operands only name where the matrices start. The copy engine must have laid those out.
 *
 * ENGINE(arrivals, ...) is the value of a STATEMENT_EFFECT, and `id` an engine_action. Its first
 * operand names an mbarrier. */
#pragma once

#include "ir/expr.h"

/* The types of the left and the right matrix. */
typedef enum mma_kind {
  MMA_NONE,
  MMA_F16,
  MMA_BF16,
  MMA_TF32,
  MMA_U8_S8,
  MMA_S8_U8,
  MMA_S8
} mma_kind;

/* A lane (group, pair) has the sums of the rows group and group + 8, and the columns 2 pair and
 * 2 pair + 1. A step takes MMA_WORDS of each row's terms. */
enum { MMA_GROUPS = 8, MMA_PAIRS = 4, MMA_ROWS = 16, MMA_COLUMNS = 8, MMA_WORDS = 8 };

/* What tensor cores can do with a product whose factor `side` gives the rows. */
mma_kind mma_kind_of(const expr *product, int side);
/* How many terms of the sum are in a word. */
int mma_word_terms(const expr *product);

enum { WARPGROUP_WARPS = 4, SWIZZLE_BYTES = 128, SWIZZLE_ROWS = 8, MOST_BOX_ROWS = 256 };

/* With their further operands. */
typedef enum engine_action {
  ENGINE_OPEN,  /* the number of fetches that complete each phase */
  ENGINE_FENCE, /* lets the engine see what the thread has done to shared memory */
  ENGINE_FETCH, /* where the box goes, the number of the map, and the box's coordinates */
  ENGINE_AWAIT, /* the parity of the phase */
  ENGINE_CLOSE
} engine_action;
