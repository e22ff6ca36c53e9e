/* The rules of the CPU's space, and the steps that they share. */
#pragma once

#include "search/sketch.h"

rule inline_cheap_stage, run_in_blocks, chain_by_rows, run_by_bands, unroll_cases, fold_along_rows,
    tile_in_registers, loop_plainly;

/* Less work than this is not worth waking a second thread for. */
enum { MIN_PARALLEL_WORK = 1 << 14 };

typedef struct loop_list {
  int count;
  int loops[MAX_LOOPS];
} loop_list;

static inline void list_add(loop_list *l, int loop) { l->loops[l->count++] = loop; }
static inline int list_last(const loop_list *l) { return l->loops[l->count - 1]; }

/* Fuses loops that stand one inside the other, and returns the result. */
int fuse_loops(schedule *s, int stage, int count, const int *loops);

/* The only stage that reads this one, or null. */
scheduled_stage *sole_reader(const schedule *s, const scheduled_stage *st);

/* The stage that alone reads a temporary reduction, each element once and in place; or null. */
scheduled_stage *finisher_of(const schedule *s, const scheduled_stage *st);
/* Whether it is a finisher, or follows one in the same way. */
bool is_in_epilogue(const schedule *s, const scheduled_stage *st);

/* Claims a reduction, and the elementwise stage that will host it: its finisher or a new copy. */
typedef struct hosted {
  int fold, host;
} hosted;
hosted claim_with_host(sketch *k, scheduled_stage *st);

/* Makes tasks of the outer loops of a stage at the root, if `work` is worth it. The first `count`
 * loops of its nest are space loops, of the given extents. */
void spread_over_threads(sketch *k, int stage, int count, const int64_t *extents, double work);

/* Vectorises the last axis of a stage that does not reduce and is computed at a loop. */
void vectorize_last_axis(sketch *k, int stage);

/* Spaces a temporary's rows, if their length would put them all in a few sets of the cache. */
void space_colliding_rows(sketch *k, int tensor);

/* ---- cases.c ---- */

/* For each axis, the period after which a stage chooses the same formula again; mostly 1. */
shape case_periods(const stage *definition);
/* A temporary with cases that only this stage with cases reads, or null. */
scheduled_stage *case_guest(const schedule *s, const scheduled_stage *host);

/* ---- chains.c ---- */

/* The leading axes that all stages share, up to the last long one. There are none unless the kernel
 * is a chain that ends in this stage. */
shape chain_rows(const sketch *k, const scheduled_stage *st);

/* ---- rows.c ---- */

/* The reduction axis to run vectors along, or -1 if a space axis is better. */
int row_axis(const sketch *k, const stage *definition);
/* Decides how many rows are folded together. */
int64_t decide_rows(sketch *k, int name, int64_t most);
/* Decides how many partial results each of `rows` results has. */
int64_t row_width(sketch *k, const stage *definition, int axis, int64_t rows);
/* Has a stage at the root take `rows` values of the axis `row` at a time, and gives that loop. */
place loop_over_groups(sketch *k, int host, int row, int64_t rows, double work);
/* Computes a reduction in that loop, or at the root if `row` is -1. */
void fold_rows(sketch *k, int fold, int axis, int64_t width, int row, place where);
