/* A kernel of several reductions may run band by band: each task computes a box of the last stage,
 * and of every other stage just the part that this needs, so that what passes between them stays in
 * the cache. The other rules then schedule each stage's part. */
#pragma once

#include "search/sketch.h"

typedef struct band {
  shape whole, box;
  int host; /* the stage that they are of: the last, unless blocks divide their loop */
  /* In a discovered kernel, the stage whose reduction is the tasks' one loop; otherwise 0. Parts
   * are then those of one step. */
  int accumulator;
  /* For each tensor: about what one task needs of it, and whether other tasks need just the same.
   * A shared stage is computed before all tasks. */
  const shape *parts;
  const bool *shared;
  int tensor_count;
  place task;
  int loops[MAX_RANK]; /* the last stage's loop for each axis of the box */
  setting setting;     /* as one task finds it */
} band;

/* ---- parts.c ---- */

/* For each tensor, whether a task needs another part of it at each step of its loop. */
const bool *find_stepped(const schedule *s, const band *b);
/* Brings `parts` and `shared` up to date with the box and the schedule. */
void find_parts(const schedule *s, band *b);
int64_t band_count(const band *b);

/* ---- blocks.c: the bands of a discovered kernel, on a CPU and on a GPU ---- */

/* Before all rules: makes one loop of the sums that the hints name. */
void share_hinted_loop(sketch *k);
/* The band, whose box is still the whole; or null if the stage is not the host of one. */
band *open_blocks(sketch *k, const scheduled_stage *st);
/* What a task holds of the temporaries, and with `operands`, of what its sums read as well. */
double block_bytes(const schedule *s, band *b, bool operands);
typedef struct block_needs {
  /* Sizes are multiples of these: of the second along the last axis, and where weights are cut. */
  int64_t row_unit, column_unit;
  int64_t least_count;
  double most_bytes;
  bool holds_operands;
} block_needs;
/* Decides the box, starting from the largest that meets the needs, and makes tasks of the host. */
void decide_blocks(sketch *k, band *b, block_needs needs);

/* ---- bands.c: these also answer for a kernel that has no bands ---- */

/* The band, with current parts, or null if its tasks share the tensor. */
const band *band_of(const sketch *k, int tensor);
/* Splits the host along these axes, and makes tasks of the outer loops. */
void loop_over_bands(sketch *k, band *b, int count, const int *axes);
/* The loop along an axis of a stage that no other rule has scheduled. */
int axis_loop(const sketch *k, int stage, int axis);
/* After all rules: moves the stages that are not shared into the tasks. */
void gather_into_bands(sketch *k);
