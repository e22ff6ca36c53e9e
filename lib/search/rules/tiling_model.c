/* The analytic model of registers, caches and threads, which picks a tiling before any trial.
 *
 * It counts cycles on a core that starts two multiply-adds and two loads in each, of four
 * instructions in all. It only has to rank the tilings of one kernel. */
#include "base/integer.h"
#include "search/rules/tiling.h"

#include <math.h>

static const double FOLD_LATENCY = 4;
static const double LOOP_EXIT_CYCLES = 4, TILE_CYCLES = 30, TASK_CYCLES = 100, PHASE_CYCLES = 3000;
/* What a level delivers in a cycle, and what can be counted on of each cache. */
static const double SECOND_LEVEL_BYTES = 20, FAR_BYTES = 8, MEMORY_BYTES = 4, COPY_BYTES = 12;
static const double USABLE_CACHE = 0.7;
enum { PAGE_BYTES = 4096, LINE_BYTES = 64, CACHE_WAYS = 8 };

static staging staging_of(const tiling_problem *p, const tiling *t, const operand *o) {
  for (int i = 0; i < p->staged_count; i++)
    if (&p->operands.items[p->staged[i].operand] == o)
      return (staging)t->knobs[KNOB_STAGING + i];
  return STAGE_IN_PLACE;
}

static bool is_rearranged(const tiling_problem *p, const tiling *t, const operand *o) {
  return o->tensor->role == ROLE_CONSTANT || staging_of(p, t, o) != STAGE_IN_PLACE;
}

/* ---- Registers ---- */

/* Rows whose distance is a multiple of a large power of two compete for a few sets of the cache. */
static bool rows_collide(const tiling_problem *p, const operand *o, int64_t rows) {
  int64_t distance =
      (int64_t)o->strides[p->rows[p->row_count - 1]] * (int64_t)ts_type_size(o->tensor->type);
  return distance >= LINE_BYTES &&
         rows > (CACHE_WAYS - 2) * PAGE_BYTES / gcd64(distance, PAGE_BYTES);
}

static double step_loads(const tiling_problem *p, const tiling *t, int64_t rows, int64_t vectors) {
  double loads = 0;
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++) {
    bool each_row = p->row_count && o->follows[p->rows[p->row_count - 1]];
    double count = (double)((each_row ? rows : 1) * (o->follows[p->column] ? vectors : 1));
    bool gathers = o->motions[p->column] == MOTION_SCATTERED &&
                   !(is_rearranged(p, t, o) && operand_dimension(o, p->column) >= 0);
    bool collides = each_row && !is_rearranged(p, t, o) && rows_collide(p, o, rows);
    /* A vector of the caller's need not be aligned, nor follow the one before. */
    bool strays = o->motions[p->column] == MOTION_ADJACENT && !is_rearranged(p, t, o);
    loads += count * (gathers ? p->operands.lanes : collides ? 4 : strays ? 2 : 1);
  }
  return loads;
}

static double tile_cycles(const tiling_problem *p, const tiling *t, int64_t rows, int64_t vectors) {
  double folds = (double)(rows * vectors), loads = step_loads(p, t, rows, vectors);
  double issued = (folds + loads + 3 / (double)t->knobs[KNOB_UNROLL]) / 4;
  double step = fmax(fmax(folds / 2, loads / 2), fmax(issued, 1.25 * FOLD_LATENCY)) + issued / 8;
  double terms = (double)shape_elements(&p->stage.reduction);
  int innermost = p->terms[p->term_count - 1];
  double exits = t->block[innermost] > t->tile[innermost] ? terms / (double)t->block[innermost] : 0;
  double slices = (double)ceil_div(stage_axis_extent(&p->stage, p->sliced), t->block[p->sliced]);
  double spills = tiling_is_direct(p, t) ? 1 : 2 * slices + 3;
  return terms * step + exits * LOOP_EXIT_CYCLES + slices * TILE_CYCLES + spills * folds;
}

/* An extent is covered by full tiles and one remainder. */
typedef struct cover {
  int64_t size[2], count[2];
} cover;

static cover cover_of(int64_t extent, int64_t tile) {
  return (cover){{tile, extent % tile}, {extent / tile, extent % tile != 0}};
}

static double compute_cycles(const tiling_problem *p, const tiling *t) {
  cover columns = cover_of(p->stage.space.extents[p->column], t->tile[p->column]);
  cover rows = cover_of(1, 1);
  int64_t repeats = 1;
  for (int i = 0; i < p->row_count; i++) {
    int64_t extent = p->stage.space.extents[p->rows[i]], tile = t->tile[p->rows[i]];
    if (tile == 1)
      repeats *= extent;
    else if (rows.size[0] == 1)
      rows = cover_of(extent, tile);
    else
      rows = (cover){{rows.size[0] * tile, rows.size[1] * tile}, {rows.count[0], rows.count[1]}};
  }
  double cycles = 0;
  for (int r = 0; r < 2; r++)
    for (int c = 0; c < 2; c++)
      cycles += (double)(rows.count[r] * columns.count[c]) *
                tile_cycles(p, t, rows.size[r], ceil_div(columns.size[c], p->operands.lanes));
  return cycles * (double)repeats;
}

/* ---- Caches ---- */

/* Follows the loops from the inside out. While one iteration's data fits the cache, a loop loads
 * only what is new; after that, it loads everything again each time. */
typedef struct sweep {
  const tiling_problem *problem;
  const tiling *tiling;
  double capacity;
  int64_t sizes[MAX_AXES];
  double repeats;
  double bytes; /* of the sizes when they last fitted */
} sweep;

static double footprint(const sweep *s) {
  const tiling_problem *p = s->problem;
  double bytes = (double)ts_type_size(p->stage.values[0]->type);
  for (int axis = 0; axis < p->stage.space.rank; axis++)
    bytes *= (double)s->sizes[axis];
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++)
    bytes += operand_footprint(o, stage_axis_count(&p->stage), s->sizes);
  return bytes;
}

static void sweep_loop(sweep *s, int axis, int64_t size) {
  size = min64(size, stage_axis_extent(&s->problem->stage, axis));
  if (size <= s->sizes[axis])
    return;
  double trips = (double)size / (double)s->sizes[axis];
  s->sizes[axis] = size;
  if (s->bytes > s->capacity)
    s->repeats *= trips;
  else
    s->bytes = footprint(s);
}

static void sweep_space(sweep *s, const int64_t *sizes, bool columns_outside) {
  const tiling_problem *p = s->problem;
  if (!columns_outside)
    sweep_loop(s, p->column, sizes[p->column]);
  for (int i = p->row_count - 1; i >= 0; i--)
    sweep_loop(s, p->rows[i], sizes[p->rows[i]]);
  sweep_loop(s, p->column, sizes[p->column]);
}

/* The part of the space that one thread computes: the outermost loops over blocks are divided. */
static shape thread_share(const tiling_problem *p, const tiling *t) {
  shape share = p->stage.space;
  int64_t threads = p->setting->threads;
  for (int i = 0; i <= p->row_count; i++) {
    int nth = t->knobs[KNOB_TASK_ORDER] ? i - 1 : i;
    int axis = nth < 0 || nth == p->row_count ? p->column : p->rows[nth];
    int64_t blocks = ceil_div(share.extents[axis], t->block[axis]);
    share.extents[axis] = ceil_div(blocks, threads) * t->block[axis];
    threads = ceil_div(threads, blocks);
  }
  return share;
}

/* The bytes that one thread loads into a cache of this size. */
static double missed_bytes(const tiling_problem *p, const tiling *t, double capacity) {
  sweep s = {p, t, USABLE_CACHE * capacity, .repeats = 1};
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    s.sizes[axis] = min64(t->tile[axis], stage_axis_extent(&p->stage, axis));
  s.bytes = footprint(&s);
  for (int i = p->term_count - 1; i >= 0; i--)
    sweep_loop(&s, p->terms[i], t->block[p->terms[i]]);
  sweep_space(&s, t->block, t->knobs[KNOB_TILE_ORDER]);
  sweep_loop(&s, p->sliced, INT64_MAX);
  shape share = thread_share(p, t);
  sweep_space(&s, share.extents, t->knobs[KNOB_TASK_ORDER]);
  return s.bytes * s.repeats;
}

/* Constants that come from memory stall the first tile that reads them, unless they were fetched
 * ahead, which works only if the cache holds both this panel and the next. */
static double cold_cycles(const tiling_problem *p, const tiling *t, double compute) {
  int64_t sizes[MAX_AXES];
  shape share = thread_share(p, t);
  double bytes = 0, panel = 0;
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++) {
    if (o->tensor->role != ROLE_CONSTANT)
      continue;
    for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
      sizes[axis] = axis < share.rank ? share.extents[axis] : stage_axis_extent(&p->stage, axis);
    bytes += operand_footprint(o, stage_axis_count(&p->stage), sizes);
    sizes[p->sliced] = t->block[p->sliced];
    sizes[p->column] = (t->knobs[KNOB_TILE_ORDER] ? t->tile : t->block)[p->column];
    panel += operand_footprint(o, stage_axis_count(&p->stage), sizes);
  }
  double cache = (double)p->setting->target.cache_bytes[1];
  double stall = p->setting->cold_weights || bytes > cache ? bytes / MEMORY_BYTES : 0;
  if (!t->knobs[KNOB_PREFETCH])
    return stall;
  bool hidden = 4 * panel <= cache && panel < bytes && t->knobs[KNOB_TILE_ORDER] &&
                t->knobs[KNOB_ROW_PARTS] <= p->setting->threads;
  return 0.01 * compute + (hidden ? fmax(0.2 * stall, stall - compute) : stall);
}

/* ---- The whole ---- */

static double staging_cycles(const tiling_problem *p, const tiling *t, double tasks) {
  int64_t sizes[MAX_AXES];
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    sizes[axis] = axis < p->stage.space.rank ? t->block[axis] : stage_axis_extent(&p->stage, axis);
  double cycles = 0, cache = USABLE_CACHE * (double)p->setting->target.cache_bytes[1];
  for (int i = 0; i < p->staged_count; i++) {
    const operand *o = &p->operands.items[p->staged[i].operand];
    bool ahead = t->knobs[KNOB_STAGING + i] == STAGE_AHEAD;
    double part = ahead ? (double)tensor_bytes(o->tensor)
                        : operand_footprint(o, stage_axis_count(&p->stage), sizes);
    double rate = 2 * part > cache ? FAR_BYTES / 2 : COPY_BYTES;
    if (t->knobs[KNOB_STAGING + i] != STAGE_IN_PLACE)
      cycles += ahead ? part / rate + PHASE_CYCLES : tasks * part / rate;
  }
  return cycles;
}

double tiling_cycles(const tiling_problem *p, const tiling *t) {
  const int64_t *caches = p->setting->target.cache_bytes;
  double tasks = 1, largest = 1, threads = p->setting->threads;
  for (int axis = 0; axis < p->stage.space.rank; axis++) {
    int64_t extent = p->stage.space.extents[axis];
    tasks *= (double)ceil_div(extent, t->block[axis]);
    largest *= (double)min64(extent, t->block[axis]) / (double)extent;
  }
  /* One thread may be held up, and then the others need tasks left to take from it. */
  double share = fmin(1, ceil(tasks / threads) * largest) + (threads > 1 ? largest / 16 : 0);
  double compute = share * (compute_cycles(p, t) + tasks * TASK_CYCLES);
  double second_level = missed_bytes(p, t, (double)caches[0]) / SECOND_LEVEL_BYTES;
  return fmax(compute, second_level) + second_level / 8 +
         missed_bytes(p, t, (double)caches[1]) / FAR_BYTES + cold_cycles(p, t, compute) +
         staging_cycles(p, t, tasks) / threads;
}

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
  };
  double cycles = INFINITY, before;
  do {
    before = cycles;
    for (int i = 0; i < COUNT_OF(pairs); i++)
      cycles = improve_pair(p, all, t, pairs[i][0], pairs[i][1]);
  } while (cycles < before);
  return cycles;
}

/* Unrolling costs compile time, so it is chosen only as far as the loop's own instructions would
 * hold up a full tile's multiply-adds. */
static int64_t start_unroll(const tiling_problem *p, const choices *unrolls) {
  bool roomy = p->setting->target.vector_registers >= 32;
  return unrolls->values[roomy ? 0 : 1];
}

tiling tiling_start(const tiling_problem *p, const choices all[KNOB_COUNT]) {
  tiling best = {0};
  double fewest = INFINITY;
  for (int i = 0; i < all[KNOB_TILE_ORDER].count * all[KNOB_TASK_ORDER].count; i++) {
    tiling t = {0};
    for (int n = 0; n < KNOB_COUNT; n++)
      t.knobs[n] = all[n].values[0];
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
