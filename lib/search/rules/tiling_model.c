/* The analytic model of registers, caches and threads, which rates a tiling before any trial.
 *
 * It counts cycles on a core that starts two multiply-adds and two loads in each, of four
 * instructions in all. It only has to rank the tilings of one kernel. */
#include "base/integer.h"
#include "search/rules/tiling.h"

#include <math.h>

static const double FOLD_LATENCY = 4, SUSTAINED_LOADS = 1.6;
static const double LOOP_EXIT_CYCLES = 4, TILE_CYCLES = 30, TASK_CYCLES = 100, PHASE_CYCLES = 3000;
/* What a level delivers in a cycle, and what can be counted on of each cache. */
static const double SECOND_LEVEL_BYTES = 24, FAR_BYTES = 6, COPY_BYTES = 12;
/* Until the processor has noticed a stream of weights, and fetches it ahead. */
static const double STREAM_CYCLES = 200;
static const double USABLE_CACHE = 0.75;
enum { NEAR_PAGES = 64 };

/* The operand's place among the staged ones, or -1. */
static int staged_number(const tiling_problem *p, const operand *o) {
  for (int i = 0; i < p->staged_count; i++)
    if (&p->operands.items[p->staged[i].operand] == o)
      return i;
  return -1;
}

static bool is_rearranged(const tiling_problem *p, const tiling *t, const operand *o) {
  int i = staged_number(p, o);
  return o->tensor->role == ROLE_CONSTANT ||
         (i >= 0 && t->knobs[KNOB_STAGING + i] != STAGE_IN_PLACE);
}

static bool is_like_weights(const tiling_problem *p, const tiling *t, const operand *o) {
  int i = staged_number(p, o);
  if (i >= 0)
    return p->staged[i].recurs && t->knobs[KNOB_STAGING + i] == STAGE_AHEAD;
  return o->tensor->role == ROLE_CONSTANT;
}

/* ---- Registers ---- */

/* Rows whose distance is a multiple of a large power of two compete for a few sets of the cache. */
static bool rows_collide(const tiling_problem *p, const operand *o, int64_t rows) {
  int64_t distance =
      (int64_t)o->strides[p->rows[p->row_count - 1]] * (int64_t)ts_type_size(o->tensor->type);
  return distance >= LINE_BYTES && rows > CACHE_WAYS / 2 * PAGE_BYTES / gcd64(distance, PAGE_BYTES);
}

/* Vectors that lie far apart, over many pages, are neither fetched ahead nor quickly found. */
static bool terms_straggle(const tiling_problem *p, const tiling *t, const operand *o) {
  int innermost = p->terms[p->term_count - 1];
  double element = (double)ts_type_size(o->tensor->type), step = o->strides[innermost];
  return step > 2 * (double)t->tile[p->column] &&
         step * element * (double)t->block[innermost] > NEAR_PAGES * PAGE_BYTES;
}

/* Whether one load of the operand serves several steps of a row, by indexed multiply-adds. */
static bool is_indexed(const tiling_problem *p, const operand *o, int64_t rows, int64_t vectors) {
  return p->stage.values[0]->op == OP_MUL && o->tensor->type == TS_F32 && !o->follows[p->column] &&
         o->motions[p->terms[p->term_count - 1]] == MOTION_ADJACENT &&
         target_indexes_rows(&p->setting->target, rows, (rows + 1) * vectors);
}

static double step_loads(const tiling_problem *p, const tiling *t, int64_t rows, int64_t vectors) {
  double loads = 0;
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++) {
    bool each_row = p->row_count && o->follows[p->rows[p->row_count - 1]];
    double count = (double)((each_row ? rows : 1) * (o->follows[p->column] ? vectors : 1));
    if (t->knobs[KNOB_UNROLL] % INDEXED_LANES == 0 && is_indexed(p, o, rows, vectors))
      count /= INDEXED_LANES;
    bool gathers = o->motions[p->column] == MOTION_SCATTERED &&
                   !(is_rearranged(p, t, o) && operand_dimension(o, p->column) >= 0);
    bool collides = each_row && !is_rearranged(p, t, o) && rows_collide(p, o, rows);
    /* A vector of the caller's need not be aligned, nor follow the one before. */
    bool strays = o->motions[p->column] == MOTION_ADJACENT && !is_rearranged(p, t, o);
    double straying = strays && terms_straggle(p, t, o) ? 8 : 2;
    loads += count * (gathers ? p->operands.lanes : collides ? 4 : strays ? straying : 1);
  }
  return loads;
}

static double tile_cycles(const tiling_problem *p, const tiling *t, int64_t rows, int64_t vectors) {
  double folds = (double)(rows * vectors), loads = step_loads(p, t, rows, vectors);
  double work = folds * p->fold_instructions + (double)vectors * p->decoding_instructions;
  double issued = (work + loads + 3 / (double)t->knobs[KNOB_UNROLL]) / 4;
  double step =
      fmax(fmax(work / 2, loads / SUSTAINED_LOADS), fmax(issued, 1.25 * FOLD_LATENCY)) + issued / 8;
  double terms = (double)shape_elements(&p->stage.reduction);
  int innermost = p->terms[p->term_count - 1];
  double exits = t->block[innermost] > t->tile[innermost] ? terms / (double)t->block[innermost] : 0;
  double slices = (double)ceil_div(stage_axis_extent(&p->stage, p->sliced), t->block[p->sliced]);
  double spills = tiling_is_direct(p, t) ? 1 : 4 * slices + 4;
  if (p->adjacent != p->column)
    spills += p->operands.lanes * (tiling_is_direct(p, t) ? 0.5 : 3);
  if (!p->row_count)
    spills += slices * STREAM_CYCLES;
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

typedef struct traffic {
  double constants, others;
} traffic;

/* Follows the loops from the inside out. While one iteration's data fits the cache, a loop loads
 * only what is new; after that, it loads everything again each time. */
typedef struct sweep {
  const tiling_problem *problem;
  const tiling *tiling;
  double capacity;
  int64_t sizes[MAX_AXES];
  double repeats;
  traffic bytes; /* of the sizes when they last fitted */
} sweep;

static traffic footprint(const tiling_problem *p, const tiling *t, const int64_t *sizes) {
  traffic bytes = {0, (double)ts_type_size(p->stage.values[0]->type)};
  for (int axis = 0; axis < p->stage.space.rank; axis++)
    bytes.others *= (double)sizes[axis];
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++)
    *(is_like_weights(p, t, o) ? &bytes.constants : &bytes.others) +=
        operand_footprint(o, stage_axis_count(&p->stage), sizes);
  return bytes;
}

static void sweep_loop(sweep *s, int axis, int64_t size) {
  size = min64(size, stage_axis_extent(&s->problem->stage, axis));
  if (size <= s->sizes[axis])
    return;
  double trips = (double)size / (double)s->sizes[axis];
  s->sizes[axis] = size;
  if (s->bytes.constants + s->bytes.others > s->capacity)
    s->repeats *= trips;
  else
    s->bytes = footprint(s->problem, s->tiling, s->sizes);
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

/* The bytes that one thread loads into a cache that has this much room. */
static traffic missed_bytes(const tiling_problem *p, const tiling *t, double capacity) {
  sweep s = {p, t, capacity, .repeats = 1};
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    s.sizes[axis] = min64(t->tile[axis], stage_axis_extent(&p->stage, axis));
  s.bytes = footprint(p, t, s.sizes);
  for (int i = p->term_count - 1; i >= 0; i--)
    sweep_loop(&s, p->terms[i], t->block[p->terms[i]]);
  sweep_space(&s, t->block, t->knobs[KNOB_TILE_ORDER]);
  sweep_loop(&s, p->sliced, INT64_MAX);
  shape share = thread_share(p, t);
  sweep_space(&s, share.extents, t->knobs[KNOB_TASK_ORDER]);
  return (traffic){s.bytes.constants * s.repeats, s.bytes.others * s.repeats};
}

static double second_level_cycles(const tiling_problem *p, const tiling *t) {
  traffic missed = missed_bytes(p, t, USABLE_CACHE * (double)p->setting->target.cache_bytes[0]);
  return (missed.constants + missed.others) / SECOND_LEVEL_BYTES;
}

/* What comes from beyond the core's caches stalls the first tile that reads it, unless it was
 * fetched ahead. That takes room for one more panel, and a next panel that is really read next. */
static double far_cycles(const tiling_problem *p, const tiling *t, double compute) {
  int64_t sizes[MAX_AXES] = {0};
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    sizes[axis] = min64(t->block[axis], stage_axis_extent(&p->stage, axis));
  if (t->knobs[KNOB_TILE_ORDER])
    sizes[p->column] = min64(sizes[p->column], t->tile[p->column]);
  double panel = footprint(p, t, sizes).constants;
  double room = USABLE_CACHE * (double)p->setting->target.cache_bytes[1];
  traffic missed = missed_bytes(p, t, t->knobs[KNOB_PREFETCH] ? room - panel : room);
  bool resident = !p->setting->cold_weights && missed.constants < room / 2;
  double stall = resident ? 0 : missed.constants / FAR_BYTES;
  bool follows =
      t->knobs[KNOB_TILE_ORDER] || t->block[p->sliced] < stage_axis_extent(&p->stage, p->sliced);
  if (t->knobs[KNOB_PREFETCH] && follows && 2 * panel < room && panel < missed.constants)
    stall = fmax(stall / 8 + panel / FAR_BYTES, stall - compute);
  return stall + (double)t->knobs[KNOB_PREFETCH] * compute / 200 + missed.others / FAR_BYTES;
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
    double part =
        ahead ? p->staged[i].ahead_bytes : operand_footprint(o, stage_axis_count(&p->stage), sizes);
    double rate = 2 * part > cache ? FAR_BYTES / 2 : COPY_BYTES;
    if (t->knobs[KNOB_STAGING + i] != STAGE_IN_PLACE)
      cycles += ahead ? part / rate + (p->in_band ? 0 : PHASE_CYCLES) : tasks * part / rate;
  }
  return cycles;
}

double tiling_cycles(const tiling_problem *p, const tiling *t) {
  double tasks = 1, largest = 1, threads = p->setting->threads;
  for (int axis = 0; axis < p->stage.space.rank; axis++) {
    int64_t extent = p->stage.space.extents[axis];
    tasks *= (double)ceil_div(extent, t->block[axis]);
    largest *= (double)min64(extent, t->block[axis]) / (double)extent;
  }
  /* One thread may be held up, and then the others need tasks left to take from it. */
  double share = fmin(1, ceil(tasks / threads) * largest) + (threads > 1 ? largest / 16 : 0);
  double compute = share * (compute_cycles(p, t) + tasks * TASK_CYCLES);
  double second_level = second_level_cycles(p, t);
  return fmax(compute, second_level) + second_level / 16 + far_cycles(p, t, compute) +
         staging_cycles(p, t, tasks) / threads;
}
