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
  MARK_INTRINSIC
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

/* ---- Memory ---- */

/* Lays out a constant or a temporary by these digits, whose extents follow from their divisors. A
 * stage that is computed at a loop counts its indices from the start of the part computed. */
void schedule_layout(schedule *s, int tensor_id, int count, const digit *digits);
/* Leaves room after each row of a temporary, so that its rows fall in different cache sets. */
void schedule_space_rows(schedule *s, int tensor_id, int64_t spare);
/* `host` is the stage itself, or one that it is computed in. */
void schedule_prefetch(schedule *s, int stage_id, int tensor_id, int host, int loop_id);
