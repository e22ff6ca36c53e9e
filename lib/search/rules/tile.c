/* Tiles a reduction for registers, caches and threads, and finishes each tile where it lies. */
#include "search/rules/bands.h"
#include "search/rules/rules.h"
#include "search/rules/tiling.h"

typedef struct tiler {
  sketch *sketch;
  const tiling_problem *problem;
  tiling tiling;
  hosted stages;
  tiled_nest nest;
} tiler;

/* The space axes with more than one value, outermost first. */
static loop_list space_order(const tiling_problem *p, bool columns_outside) {
  loop_list axes = {0};
  if (columns_outside)
    list_add(&axes, p->column);
  for (int i = 0; i < p->row_count; i++)
    list_add(&axes, p->rows[i]);
  if (!columns_outside)
    list_add(&axes, p->column);
  return axes;
}

/* A stage's loops, as they are peeled off its axes from the outside in. */
typedef struct peeling {
  int stage;
  loop_list nest;
  int rest[MAX_AXES]; /* the loop over what is left of each axis, or -1 */
} peeling;

/* The axes with one value go outermost. */
static peeling start_peeling(const tiler *t, int stage, int axis_count) {
  peeling p = {stage};
  for (int axis = 0; axis < axis_count; axis++) {
    p.rest[axis] = axis_loop(t->sketch, stage, axis);
    if (stage_axis_extent(&t->problem->stage, axis) == 1)
      list_add(&p.nest, p.rest[axis]);
  }
  return p;
}

/* Adds the loop that steps along the axis by `size`. */
static void peel(tiler *t, peeling *p, int axis, int64_t size) {
  split parts = {p->rest[axis], -1};
  if (parts.outer < 0)
    return;
  if (size > 1)
    parts = schedule_split(t->sketch->schedule, p->stage, parts.outer, size);
  list_add(&p->nest, parts.outer);
  p->rest[axis] = parts.inner;
}

/* The same, for a loop that the fold runs in, and that so shapes its packed operands. */
static void peel_for_fold(tiler *t, peeling *p, int axis, int64_t size) {
  if (p->rest[axis] >= 0)
    t->nest.digits[t->nest.digit_count++] = (digit){axis, size};
  peel(t, p, axis, size);
}

static void peel_blocks(tiler *t, peeling *host) {
  schedule *s = t->sketch->schedule;
  loop_list axes = space_order(t->problem, t->tiling.knobs[KNOB_TASK_ORDER]);
  for (int i = 0; i < axes.count; i++)
    peel_for_fold(t, host, axes.loops[i], t->tiling.block[axes.loops[i]]);
  loop_list order = host->nest;
  for (int axis = 0; axis < t->problem->stage.space.rank; axis++)
    if (host->rest[axis] >= 0 && t->problem->stage.space.extents[axis] > 1)
      list_add(&order, host->rest[axis]);
  schedule_reorder(s, host->stage, order.count, order.loops);
  int task = fuse_loops(s, host->stage, host->nest.count, host->nest.loops);
  if (!t->problem->in_band)
    schedule_parallel(s, host->stage, task);
  host->nest = (loop_list){1, {task}};
  t->nest.task = t->nest.panel = (place){host->stage, task};
}

static void peel_tiles(tiler *t, peeling *p) {
  bool by_panels = t->tiling.knobs[KNOB_TILE_ORDER] || !t->problem->row_count;
  loop_list axes = space_order(t->problem, by_panels);
  for (int i = 0; i < axes.count; i++) {
    peel_for_fold(t, p, axes.loops[i], t->tiling.tile[axes.loops[i]]);
    if (by_panels && i == 0)
      t->nest.panel = (place){p->stage, list_last(&p->nest)};
  }
  /* Shorter vectors go over a tile in several passes, so that all lengths share its operands. */
  if (target_is_agnostic(&t->problem->setting->target)) {
    int column = t->problem->column;
    split passes = schedule_split_scalable(t->sketch->schedule, p->stage, p->rest[column],
                                           t->tiling.tile[column]);
    list_add(&p->nest, passes.outer);
    p->rest[column] = passes.inner;
  }
}

/* Ends the nest with one tile: its rows unrolled, and its columns in vectors. */
static void finish_with_tile(tiler *t, peeling *p, int first_unrolled) {
  schedule *s = t->sketch->schedule;
  loop_list axes = space_order(t->problem, false);
  for (int i = 0; i < axes.count; i++)
    if (t->tiling.tile[axes.loops[i]] > 1)
      (p->stage == t->stages.fold ? peel_for_fold : peel)(t, p, axes.loops[i], 1);
  schedule_reorder(s, p->stage, p->nest.count, p->nest.loops);
  for (int i = first_unrolled; i < p->nest.count - 1; i++)
    schedule_unroll(s, p->stage, p->nest.loops[i]);
  schedule_vectorize(s, p->stage, list_last(&p->nest));
}

static void finish_fold(tiler *t, peeling *fold) {
  const tiling_problem *p = t->problem;
  int innermost = p->terms[p->term_count - 1];
  for (int i = 0; i < p->term_count; i++)
    peel_for_fold(t, fold, p->terms[i], t->tiling.tile[p->terms[i]]);
  int first_unrolled = fold->nest.count;
  peel_for_fold(t, fold, innermost, 1);
  finish_with_tile(t, fold, first_unrolled);
}

/* The host takes its vectors across those of the tile. Unrolled, that is a transposition. */
static void finish_transposed(tiler *t, peeling *host) {
  schedule *s = t->sketch->schedule;
  const tiling_problem *p = t->problem;
  int first = host->nest.count;
  int64_t vectors = 1;
  for (int axis = 0; axis <= p->adjacent; axis++) {
    if (t->tiling.tile[axis] > 1)
      peel(t, host, axis, 1);
    vectors *= axis < p->adjacent ? t->tiling.tile[axis] : 1;
  }
  schedule_reorder(s, host->stage, host->nest.count, host->nest.loops);
  for (int i = first; vectors <= MAX_UNROLL && i < host->nest.count - 1; i++)
    schedule_unroll(s, host->stage, host->nest.loops[i]);
  schedule_vectorize(s, host->stage, list_last(&host->nest));
}

static void store_columns_last(tiler *t) {
  int rank = t->problem->stage.space.rank, column = t->problem->column;
  digit digits[MAX_RANK];
  for (int d = 0; d < rank; d++)
    digits[d] = (digit){d + 1 == rank ? column : d + (d >= column), 1};
  schedule_layout(t->sketch->schedule, t->stages.fold, rank, digits);
}

/* It needs the registers, so it takes the tile from memory, row by row. */
static bool has_long_epilogue(const tiler *t) {
  return expr_has_function(
      schedule_stage(t->sketch->schedule, t->stages.host)->definition.values[0]);
}

/* The host loops over the tiles, and the fold is computed for one at a time. */
static void tile_directly(tiler *t, peeling *host, peeling *fold) {
  peel_tiles(t, host);
  int each_tile = list_last(&host->nest);
  if (t->problem->adjacent == t->problem->column)
    finish_with_tile(t, host, has_long_epilogue(t) ? MAX_LOOPS : host->nest.count);
  else
    finish_transposed(t, host);
  schedule_compute_at(t->sketch->schedule, fold->stage, host->stage, each_tile);
  for (int i = 0; i < t->problem->row_count; i++)
    if (t->tiling.tile[t->problem->rows[i]] == 1)
      list_add(&fold->nest, t->problem->rows[i]);
  finish_fold(t, fold);
}

/* The fold computes a whole block, slice by slice, and the host then finishes that. */
static void tile_through_memory(tiler *t, peeling *host, peeling *fold) {
  schedule *s = t->sketch->schedule;
  const tiling_problem *p = t->problem;
  const scheduled_stage *finisher = schedule_stage(s, host->stage);
  if (list_last(&host->nest) != finisher->nest[finisher->depth - 1])
    schedule_vectorize(s, host->stage, finisher->nest[finisher->depth - 1]);
  schedule_compute_at(s, fold->stage, host->stage, t->nest.task.loop);

  if (t->tiling.block[p->sliced] < stage_axis_extent(&p->stage, p->sliced)) {
    peel_for_fold(t, fold, p->sliced, t->tiling.block[p->sliced]);
    t->nest.panel = (place){fold->stage, list_last(&fold->nest)};
  }
  /* A row axis that the blocks have used up has one value here. */
  for (int i = 0; i < p->row_count; i++)
    if (host->rest[p->rows[i]] < 0)
      peel(t, fold, p->rows[i], 1);
  peel_tiles(t, fold);
  finish_fold(t, fold);
}

static tiling decide_tiling(sketch *k, const tiling_problem *p) {
  static const char *const names[KNOB_COUNT] = {
      "vectors",    "rows",       "unroll",   "row_parts", "column_parts", "slices",
      "tile_order", "task_order", "prefetch", "staging_1", "staging_2"};
  choices all[KNOB_COUNT];
  tiling_choices(p, all);
  tiling t = {0};
  if (k->discovery)
    t = k->template ? tiling_template(p, all, k->template) : tiling_start(p, all);
  for (int n = 0; n < KNOB_COUNT; n++)
    t.knobs[n] = decide(k, p->stage.results[0], names[n], &all[n],
                        k->discovery ? t.knobs[n] : all[n].values[0]);
  tiling_resolve(p, &all[KNOB_ROWS], &t);
  return t;
}

void tile_in_registers(sketch *k, scheduled_stage *st) {
  tiling_problem p;
  if (!st->definition.combiner || !tiling_problem_of(k, st, &p))
    return;
  tiler t = {k, &p, decide_tiling(k, &p)};
  t.stages = claim_with_host(k, st);
  t.nest.fold = t.stages.fold;
  peeling host = start_peeling(&t, t.stages.host, p.stage.space.rank);
  peeling fold = start_peeling(&t, t.stages.fold, stage_axis_count(&p.stage));
  peel_blocks(&t, &host);
  if (tiling_is_direct(&p, &t.tiling))
    tile_directly(&t, &host, &fold);
  else
    tile_through_memory(&t, &host, &fold);
  if (p.adjacent != p.column)
    store_columns_last(&t);
  arrange_operands(k, &p, &t.tiling, &t.nest);
}
