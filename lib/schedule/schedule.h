/* A program, and how its stages are looped over, placed and laid out.
 *
 * A primitive either keeps the program's result or refuses, by failing with TS_ERROR_INVALID and
 * the reason; a schedule that has refused is of no further use. Primitives name a stage by its
 * first result, and a loop by its number in that stage: the space axes, then the reduction axes,
 * then each new loop as it is made. */
#pragma once

#include "base/layout.h"
#include "schedule/intrinsic.h"

enum { MAX_LOOPS = 64, MAX_LOOPS_EVER = 256, MAX_UNROLL = 64, MAX_SPARE = 1024, AT_ROOT = -1 };

typedef enum loop_mark {
  MARK_NONE,
  MARK_PARALLEL,
  MARK_VECTOR,
  MARK_UNROLL,
  MARK_INTRINSIC,
  MARK_THREADS,
  MARK_MMA,
  MARK_WGMMA,
  MARK_PIPELINE
} loop_mark;

typedef enum loop_origin {
  FROM_AXIS,
  FROM_SPLIT_OUTER, /* parent = outer * factor + inner, where inner is the next loop by number */
  FROM_SPLIT_INNER,
  FROM_FUSION, /* this = parent * extent(other) + other */
} loop_origin;

typedef struct loop {
  loop_origin origin;
  int parent, other;
  int64_t factor;
  bool reduces;
  bool scalable; /* whether `factor` shrinks with the vectors */
  loop_mark mark;
  int stages; /* of a pipeline */
} loop;

/* Inside the loop `loop` of the stage `stage`, or at the root if `stage` is AT_ROOT. */
typedef struct place {
  int stage, loop;
} place;

/* While one iteration at `ahead` runs, fetch what the stage reads of `tensor` in the next. */
typedef struct prefetch {
  int tensor;
  place ahead;
} prefetch;

typedef struct scheduled_stage {
  stage definition;
  loop *loops; /* every loop that it ever had */
  int loop_count;
  int nest[MAX_LOOPS]; /* those that it has now, outermost first */
  int depth;
  place place;
  const intrinsic *intrinsic; /* that its innermost loops become, or null */
  prefetch *prefetches;
  int prefetch_count;
} scheduled_stage;

typedef struct scheduled_tensor {
  tensor definition;
  layout layout;
  int64_t spare;             /* unused elements after each row, if the layout is row-major */
  scheduled_stage *producer; /* null for an input, a constant and what was inlined */
} scheduled_tensor;

typedef struct schedule {
  arena *arena;
  scheduled_tensor *tensors; /* the program's, then those that primitives added */
  int tensor_count;
  scheduled_stage **stages; /* producers before their consumers */
  int stage_count;
  const intrinsic *intrinsics; /* that it may use */
  writer trace;
} schedule;

schedule *schedule_create(arena *a, const program *p, const intrinsic *intrinsics);

static inline int stage_name(const scheduled_stage *st) { return st->definition.results[0]; }
static inline const loop *stage_loop_at(const scheduled_stage *st, int depth) {
  return &st->loops[st->nest[depth]];
}
scheduled_stage *schedule_stage(const schedule *s, int stage);
/* The place of a loop in the stage's nest, or -1. */
int stage_position(const scheduled_stage *st, int loop);
bool stage_feeds(const scheduled_stage *producer, const scheduled_stage *consumer);

/* ---- Loops ---- */

typedef struct split {
  int outer, inner;
} split;

/* The factor need not divide the extent. */
split schedule_split(schedule *s, int stage_id, int loop_id, int64_t factor);
/* The factor is meant for the longest vectors, of 64 bytes, and shrinks in proportion for shorter
 * ones, so that a register tile fits at every length. */
split schedule_split_scalable(schedule *s, int stage_id, int loop_id, int64_t factor);
/* Settles the scalable splits, for vectors that are so many times shorter than the longest. */
void schedule_shrink(schedule *s, int ratio);
/* `inner` must stand directly inside `outer`. */
int schedule_fuse(schedule *s, int stage_id, int outer, int inner);
/* Puts these loops in this order, in the places that they hold between them. */
void schedule_reorder(schedule *s, int stage_id, int count, const int *loops);
/* The outermost loop of a stage at the root: its iterations become the tasks of a phase. */
void schedule_parallel(schedule *s, int stage_id, int loop_id);
/* The innermost loop, of any extent. It may be a reduction by a plain operation. */
void schedule_vectorize(schedule *s, int stage_id, int loop_id);
/* Completely. Lowering refuses an extent over MAX_UNROLL. */
void schedule_unroll(schedule *s, int stage_id, int loop_id);
/* The loops from this one inwards, which stand for the intrinsic's axes in their order. Where they
 * are shorter than those, as in a remainder, they stay loops. */
void schedule_tensorize(schedule *s, int stage_id, int loop_id, const char *intrinsic_name);

/* ---- Stages ---- */

void schedule_inline(schedule *s, int stage_id);
/* Computes, in each iteration of the host's loop, just the part that is read there. */
void schedule_compute_at(schedule *s, int stage_id, int host, int loop_id);
/* Has the stage read a new copy of the tensor, which is returned. */
int schedule_cache_read(schedule *s, int stage_id, int tensor_id);
/* Moves the stage's formula to a new stage, which is returned, and leaves a copy in its place. */
int schedule_cache_write(schedule *s, int stage_id);

typedef enum kept_part { KEEP_OUTER, KEEP_INNER } kept_part;
/* Splits a reduction axis by the factor, and returns a new stage of partial results that has one of
 * the two parts as a space axis: the outer as its first, or the inner as its last. */
int schedule_rfactor(schedule *s, int stage_id, int axis, int64_t factor, kept_part kept);

/* Has up to MAX_TUPLE sums run through their first reduction axis together, `size` terms at a time.
 * Each becomes a stage of partial results, with the step as its first axis, and the new stage that
 * is returned accumulates them all. Their spaces differ only by extents of 1, and only later stages
 * read them. The first may instead be the maximum that all the others take out of an exponential
 * factor, as in a softmax: it then becomes a running maximum, by which they are rescaled. */
int schedule_share_loop(schedule *s, int64_t size, int count, const int *folds);

/* ---- Memory ---- */

/* Lays out a constant or a temporary by these digits, whose extents follow from their divisors. A
 * stage that is computed at a loop counts its indices from the start of the part computed. */
void schedule_layout(schedule *s, int tensor_id, int count, const digit *digits);
/* Leaves room after each row of a temporary, so that its rows fall in different cache sets. */
void schedule_space_rows(schedule *s, int tensor_id, int64_t spare);
/* `host` is the stage itself, or one that it is computed in. */
void schedule_prefetch(schedule *s, int stage_id, int tensor_id, int host, int loop_id);

/* ---- GPUs, where a task is a block of threads and its own memory is shared memory ---- */

enum { MAX_PIPELINE_STAGES = 8, MMA_LOOPS = 3, WGMMA_LOOPS = 4 };

/* Gives each iteration a thread. Of several such loops, the innermost has neighbouring threads. It
 * may reduce, over a power of two up to a warp, if it is the stage's innermost loop too. */
void schedule_bind(schedule *s, int stage_id, int loop_id);
/* Has the stages that are computed at the loop run `stages` - 1 iterations ahead of it. */
void schedule_pipeline(schedule *s, int stage_id, int loop_id, int stages);
/* Makes the loops from this one inwards, over 2 rows, 2 columns and 32 bytes of terms, one step of
 * a tensor core. The last two bound loops must be over 8 rows and 4 columns. */
void schedule_mma(schedule *s, int stage_id, int loop_id);
/* The same for four warps at once, which stand one below the other. The loops are over groups of 8
 * columns, 2 rows, 2 columns and 128 bytes of terms. The copy engine fetches both factors, which
 * must be plain copies that are computed at a pipelined loop of the stage. */
void schedule_wgmma(schedule *s, int stage_id, int loop_id);

/* Whether one of its loops is bound, or one of a stage that is computed in it. */
bool stage_has_threads(const schedule *s, const scheduled_stage *st);
/* The depth from which each thread goes its own way. Outside that, a block runs in step. */
int stage_thread_depth(const schedule *s, const scheduled_stage *st);
/* Whether a single thread of its host computes all of it. */
bool stage_is_private(const schedule *s, const scheduled_stage *st);

/* What a space axis of a sum of products is to the matrices: both factors follow it, or one does.
 */
typedef enum matrix_role { ROLE_BATCH, ROLE_ROW, ROLE_COLUMN, MATRIX_ROLES } matrix_role;
/* `side` is the factor whose axes are the rows. */
matrix_role axis_role(const stage *sum, int side, int axis);

typedef struct matmul_form {
  int side;
  int64_t rows, columns, terms; /* each is padded with zeros to a multiple of this */
  int turned;                   /* bit 0 for the left matrix, bit 1 for the right */
  int term_count;
  int term_order[MAX_RANK]; /* the reduction axes, outermost first */
} matmul_form;

/* Turns a sum of products into three new stages, of which it returns the first, and a copy of the
 * last: left[batch, row, term], right[batch, column, term], and product[batch, row, column]. One
 * that is turned has its last two dimensions the other way round. */
int schedule_as_matmul(schedule *s, int stage_id, const matmul_form *form);
