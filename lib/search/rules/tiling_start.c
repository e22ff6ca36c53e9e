/* Finds the tilings that the analytic model rates best: the start, and the templates. */
#include "base/integer.h"
#include "search/rules/tiling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double estimate(const tiling_problem *p, const choices *all, tiling *t) {
  tiling_resolve(p, &all[KNOB_ROWS], t);
  return tiling_cycles(p, t);
}

/* Tries every pair of values of two knobs, and keeps the best. */
static double improve_pair(const tiling_problem *p, const choices *all, tiling *best, knob x,
                           knob y) {
  double fewest = estimate(p, all, best);
  tiling t = *best;
  for (int i = 0; i < all[x].count; i++) {
    for (int j = 0; j < all[y].count; j++) {
      t.knobs[x] = all[x].values[i];
      t.knobs[y] = all[y].values[j];
      double cycles = estimate(p, all, &t);
      if (cycles < fewest) {
        fewest = cycles;
        *best = t;
      }
    }
  }
  return fewest;
}

static double descend(const tiling_problem *p, const choices *all, tiling *t) {
  static const knob pairs[][2] = {
      {KNOB_VECTORS, KNOB_ROWS},
      {KNOB_ROW_PARTS, KNOB_COLUMN_PARTS},
      {KNOB_SLICES, KNOB_PREFETCH},
      {KNOB_STAGING, KNOB_ROW_PARTS},
      {KNOB_STAGING + 1, KNOB_COLUMN_PARTS},
      {KNOB_STAGING, KNOB_ROWS},
      {KNOB_SLICES, KNOB_ROW_PARTS},
      {KNOB_SLICES, KNOB_COLUMN_PARTS},
      {KNOB_PREFETCH, KNOB_ROW_PARTS},
  };
  double cycles = INFINITY, before;
  do {
    before = cycles;
    for (int i = 0; i < COUNT_OF(pairs); i++)
      cycles = improve_pair(p, all, t, pairs[i][0], pairs[i][1]);
  } while (cycles < before);
  return cycles;
}

/* Unrolling costs compile time, and gains until a step has some 48 folds. Along a window that
 * slides with the rows, it makes neighbouring rows hold each other's elements in registers, which
 * spill. */
static int64_t start_unroll(const tiling_problem *p, const choices *unrolls) {
  int innermost = p->terms[p->term_count - 1];
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++)
    for (int d = 0; p->row_count && d < o->load->count; d++)
      if (o->slopes[d][innermost] > 0 && o->slopes[d][p->rows[p->row_count - 1]] > 0)
        return 1;
  const target *t = &p->setting->target;
  bool far = t->vector_registers < 32 || target_indexes_rows(t, 1, 0);
  return unrolls->values[far ? unrolls->count - 1 : 1];
}

tiling tiling_start(const tiling_problem *p, const choices all[KNOB_COUNT]) {
  tiling best = {0};
  double fewest = INFINITY;
  for (int i = 0; i < all[KNOB_TILE_ORDER].count * all[KNOB_TASK_ORDER].count; i++) {
    tiling t = {0};
    for (int n = 0; n < KNOB_COUNT; n++)
      t.knobs[n] = all[n].values[0];
    /* The tile is chosen first, as if no operand's layout stood in its way. */
    for (int n = 0; n < p->staged_count; n++)
      t.knobs[KNOB_STAGING + n] = STAGE_PER_TASK;
    t.knobs[KNOB_UNROLL] = start_unroll(p, &all[KNOB_UNROLL]);
    t.knobs[KNOB_TILE_ORDER] = i % 2;
    t.knobs[KNOB_TASK_ORDER] = i / 2;
    double cycles = descend(p, all, &t);
    if (cycles < fewest) {
      fewest = cycles;
      best = t;
    }
  }
  return best;
}

/* ---- Templates ---- */

typedef struct ranked_tile {
  int64_t vectors, rows;
  double cycles;
} ranked_tile;

static int by_cycles(const void *left, const void *right) {
  const ranked_tile *x = left, *y = right;
  if (x->cycles != y->cycles)
    return x->cycles < y->cycles ? -1 : 1;
  return x->vectors != y->vectors ? (int)(x->vectors - y->vectors) : (int)(x->rows - y->rows);
}

tiling tiling_template(const tiling_problem *p, const choices all[KNOB_COUNT], int rank) {
  ranked_tile tiles[MAX_CHOICES * MAX_CHOICES];
  int count = 0;
  tiling t = tiling_start(p, all);
  for (int v = 0; v < all[KNOB_VECTORS].count; v++)
    for (int r = 0; r < all[KNOB_ROWS].count; r++) {
      int64_t vectors = t.knobs[KNOB_VECTORS] = all[KNOB_VECTORS].values[v];
      int64_t rows = t.knobs[KNOB_ROWS] = all[KNOB_ROWS].values[r];
      if (!r || rows <= tiling_most_rows(p, vectors))
        tiles[count++] = (ranked_tile){vectors, rows, estimate(p, all, &t)};
    }
  qsort(tiles, (size_t)count, sizeof *tiles, by_cycles);
  const ranked_tile *chosen = &tiles[min64(rank, count - 1)];
  choices narrowed[KNOB_COUNT];
  memcpy(narrowed, all, sizeof narrowed);
  narrowed[KNOB_VECTORS] = CHOICES(chosen->vectors);
  narrowed[KNOB_ROWS] = CHOICES(chosen->rows);
  return tiling_start(p, narrowed);
}
