/* A kernel of several reductions may run band by band: each task computes a box of the last stage,
 * and of every other stage just the part that this needs, so that what passes between them stays in
 * the cache. The other rules then schedule each stage's part. */
#pragma once

#include "search/sketch.h"

typedef struct band {
  shape whole, box;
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

const shape *needed_parts(const schedule *s, const shape *box);
/* Brings `parts` and `shared` up to date with the box and the schedule. */
void find_parts(const schedule *s, band *b);
int64_t band_count(const band *b);

/* ---- bands.c: these also answer for a kernel that has no bands ---- */

/* The band, with current parts, or null if its tasks share the tensor. */
const band *band_of(const sketch *k, int tensor);
/* The loop along an axis of a stage that no other rule has scheduled. */
int axis_loop(const sketch *k, int stage, int axis);
/* After all rules: moves the stages that are not shared into the tasks. */
void gather_into_bands(sketch *k);
