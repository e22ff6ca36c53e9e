/* Has many threads share each result of a reduction: in a warp, in a block, or across blocks. */
#include "base/integer.h"
#include "search/gpu/gpu.h"

enum { USUAL_THREADS = 128, MOST_LANES = 512, MOST_UNROLLED_STEPS = 8, CHAIN_BYTES = 32 << 10 };

/* A block takes `rows` values of the axis `row`, and gives each of them so many threads. */
typedef struct crew {
  int row;
  int64_t rows, lanes;
  place where;
} crew;

/* The axis for neighbouring threads to take: where terms lie side by side and results do not share
 * them, or any if the results are too few to fill the GPU. Otherwise -1. */
static int lane_axis(const sketch *k, const stage *definition) {
  enum { LEAST_TERMS = 16, LEAST_RUN = 4, FEW_RESULTS_PER_CORE = 2 };
  int64_t results = shape_elements(&definition->space),
          terms = shape_elements(&definition->reduction);
  if (!definition->combiner || !results || terms < LEAST_TERMS ||
      definition->space.rank == MAX_RANK)
    return -1;
  operands o = stage_operands(k, definition);
  const operand *largest = largest_operand(&o);
  int last = shape_last_long_axis(&definition->space);
  double gap = largest && last >= 0 ? largest->strides[last] : 0;
  for (int axis = definition->space.rank; largest && axis < stage_axis_count(definition); axis++) {
    double run = (double)stage_axis_extent(definition, axis);
    if (largest->strides[axis] == 1 && run >= LEAST_RUN && (gap == 0 || gap >= run))
      return axis;
  }
  return results < (int64_t)FEW_RESULTS_PER_CORE * k->setting->target.cores
             ? longest_term_axis(definition, NULL)
             : -1;
}

static int64_t vector_along(const sketch *k, const stage *definition, int axis) {
  operands o = stage_operands(k, definition);
  const operand *largest = largest_operand(&o);
  return largest && largest->strides[axis] == 1
             ? whole_vector(stage_axis_extent(definition, axis), o.lanes)
             : 1;
}

/* ---- Across blocks ---- */

/* The partial results are a phase of their own, and the later rules schedule both stages. */
void split_long_fold(sketch *k, scheduled_stage *st) {
  enum { THREAD_TERMS = 16, MOST_PARTS = 1024 };
  const stage *definition = &st->definition;
  if (!definition->combiner || !shape_elements(&definition->space) ||
      definition->space.rank + 2 > MAX_RANK)
    return;
  int axis = longest_term_axis(definition, NULL);
  int along = definition->width == 1 ? lane_axis(k, definition) : -1;
  int64_t extent = stage_axis_extent(definition, axis);
  int64_t lanes = along < 0 ? 1 : min64(stage_axis_extent(definition, along), USUAL_THREADS);
  int64_t most = min64(min64(extent, MOST_PARTS),
                       shape_elements(&definition->reduction) / (lanes * THREAD_TERMS));
  int64_t wanted =
      (int64_t)k->setting->target.cores * BUSY_THREADS / lanes / shape_elements(&definition->space);
  if (min64(most, wanted) < 4)
    return;
  choices counts = powers_of_two(1, min64(most, 4 * wanted));
  int64_t parts = decide(k, stage_name(st), "parts", &counts, choices_nearest(&counts, wanted));
  if (parts > 1)
    schedule_rfactor(k->schedule, stage_name(st), axis,
                     round_up(ceil_div(extent, parts), axis == along ? USUAL_THREADS : 1),
                     KEEP_OUTER);
}

/* ---- In a block ---- */

static crew decide_crew(sketch *k, int host, int row, int64_t vectors, int64_t most_rows) {
  const shape *space = &schedule_stage(k->schedule, host)->definition.space;
  int64_t all = min64(power_of_two_above(vectors), MOST_LANES);
  choices lanes = powers_of_two(min64(all, WARP_THREADS / 4), all);
  crew c = {row};
  c.lanes = decide(k, host, "lanes", &lanes, max64(min64(all, WARP_THREADS), all / 4));
  choices sizes = powers_of_two(WARP_THREADS, MOST_LANES);
  c.rows = max64(decide(k, host, "threads", &sizes, USUAL_THREADS) / c.lanes, 1);
  c.rows = min64(c.rows, min64(most_rows, space->extents[row]));
  return c;
}

/* Gives the loop over a block's rows. */
static int cut_into_blocks(schedule *s, int host, crew *c) {
  split groups = schedule_split(s, host, c->row, c->rows);
  scheduled_stage before = *schedule_stage(s, host);
  c->where = (place){host, fuse_loops(s, host, c->row + 1, before.nest)};
  schedule_parallel(s, host, c->where.loop);
  return groups.inner;
}

static void join_crew(sketch *k, const crew *c, int name, int row_loop) {
  schedule_compute_at(k->schedule, name, c->where.stage, c->where.loop);
  schedule_bind(k->schedule, name, row_loop);
  claim(k, name);
}

/* Each thread folds its own terms, a vector at a time. `along` is an axis of the partial stage. */
static void fold_own_terms(sketch *k, const crew *c, int partial, int along, int64_t width) {
  schedule *s = k->schedule;
  const stage *definition = &schedule_stage(s, partial)->definition;
  split lanes = schedule_split(s, partial, definition->space.rank - 1, width);
  vectorize_inside(s, partial, lanes.inner);
  join_crew(k, c, partial, c->row);
  schedule_bind(s, partial, lanes.outer);
  schedule_unroll(s, partial, schedule_split(s, partial, along, MOST_UNROLLED_STEPS).inner);
}

static void fold_own_vector(sketch *k, const crew *c, int partial, int rank) {
  schedule *s = k->schedule;
  loop_list order = {0};
  for (int axis = 0; axis <= rank; axis++)
    list_add(&order, (axis + 1) % (rank + 1));
  schedule_reorder(s, partial, order.count, order.loops);
  join_crew(k, c, partial, c->row + 1);
  schedule_bind(s, partial, 0);
  schedule_vectorize(s, partial, rank + 1);
}

/* From terms to a vector for each thread, a value for each thread, one for each lane of a warp, and
 * the result. Partial results that stay with their thread end up in its registers. */
static void fold_together(sketch *k, const crew *c, int fold, int along) {
  schedule *s = k->schedule;
  const stage whole = schedule_stage(s, fold)->definition;
  int rank = whole.space.rank;
  bool shuffles = stage_fold_operation(&whole) != OP_COUNT;
  int64_t width = shuffles ? vector_along(k, &whole, along) : 1;
  int vectors = schedule_rfactor(s, fold, along, c->lanes * width, KEEP_INNER);
  int values = width > 1 ? schedule_rfactor(s, fold, rank, width, KEEP_OUTER) : -1;
  int lanes =
      c->lanes > WARP_THREADS ? schedule_rfactor(s, fold, rank, WARP_THREADS, KEEP_INNER) : -1;
  join_crew(k, c, fold, c->row);
  if (shuffles)
    schedule_bind(s, fold, rank);
  if (lanes >= 0) {
    join_crew(k, c, lanes, c->row);
    schedule_bind(s, lanes, rank);
    schedule_unroll(s, lanes, rank + 1);
  }
  if (values >= 0)
    fold_own_vector(k, c, values, rank);
  fold_own_terms(k, c, vectors, along + 1, width);
}

/* A stage with one result has no loop to make a block of. */
static void fold_in_one_warp(sketch *k, const scheduled_stage *st) {
  int name = stage_name(st);
  if (stage_fold_operation(&st->definition) == OP_COUNT)
    return;
  scheduled_stage before = *st;
  int terms = fuse_loops(k->schedule, name, before.depth, before.nest);
  schedule_bind(k->schedule, name, schedule_split(k->schedule, name, terms, WARP_THREADS).inner);
  claim(k, name);
}

void fold_in_warps(sketch *k, scheduled_stage *st) {
  const stage definition = st->definition;
  int along = definition.width == 1 ? lane_axis(k, &definition) : -1;
  if (along < 0)
    return;
  if (!definition.space.rank) {
    fold_in_one_warp(k, st);
    return;
  }
  int64_t vectors = stage_axis_extent(&definition, along) / vector_along(k, &definition, along);
  hosted pair = claim_with_host(k, st);
  crew c = decide_crew(k, pair.host, (int)max64(shape_last_long_axis(&definition.space), 0),
                       vectors, INT64_MAX);
  schedule_bind(k->schedule, pair.host, cut_into_blocks(k->schedule, pair.host, &c));
  fold_together(k, &c, pair.fold, along);
}

/* ---- Chains, such as a softmax or a norm ---- */

static int64_t row_elements(const shape *space, int row) {
  int64_t elements = 1;
  for (int axis = row + 1; axis < space->rank; axis++)
    elements *= space->extents[axis];
  return elements;
}

/* The threads of a row take its vectors in turn. */
static void share_row(sketch *k, const crew *c, int name) {
  schedule *s = k->schedule;
  const stage *definition = &schedule_stage(s, name)->definition;
  int64_t elements = row_elements(&definition->space, c->row);
  if (elements == 1)
    return;
  loop_list rest = {0};
  for (int axis = c->row + 1; axis < definition->space.rank; axis++)
    list_add(&rest, axis);
  int64_t width = vector_along(k, definition, shape_last_long_axis(&definition->space));
  split vectors = schedule_split(s, name, fuse_loops(s, name, rest.count, rest.loops), width);
  split turns = schedule_split(s, name, vectors.outer, c->lanes);
  schedule_reorder(s, name, 2, (int[]){turns.inner, turns.outer});
  schedule_bind(s, name, turns.inner);
  if (ceil_div(elements, width * c->lanes) <= MOST_UNROLLED_STEPS)
    schedule_unroll(s, name, turns.outer);
  if (width > 1)
    schedule_vectorize(s, name, vectors.inner);
}

/* What one row of all the stages but the last takes in a block's memory. */
static int64_t chain_bytes(const schedule *s, int row) {
  int64_t bytes = 0;
  for (int i = 0; i < s->stage_count; i++) {
    const stage *definition = &s->stages[i]->definition;
    int64_t each = definition->combiner      ? (int64_t)MOST_LANES * 4
                   : i == s->stage_count - 1 ? 0
                                             : (int64_t)ts_type_size(definition->values[0]->type);
    bytes += row_elements(&definition->space, row) * each;
  }
  return bytes;
}

static int64_t longest_fold(const sketch *k) {
  int64_t vectors = 1;
  for (int i = 0; i < k->schedule->stage_count; i++) {
    const stage *definition = &k->schedule->stages[i]->definition;
    int along = row_axis(k, definition);
    if (along >= 0)
      vectors =
          max64(vectors, stage_axis_extent(definition, along) / vector_along(k, definition, along));
  }
  return vectors;
}

void chain_in_blocks(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  int row = chain_rows(k, st).rank - 1, host = stage_name(st);
  int64_t most_rows = row < 0 ? 0 : CHAIN_BYTES / max64(chain_bytes(s, row), 1);
  if (!most_rows)
    return;
  crew c = decide_crew(k, host, row, longest_fold(k), most_rows);
  if (st->definition.combiner)
    schedule_cache_write(s, host);
  schedule_bind(s, host, cut_into_blocks(s, host, &c));
  share_row(k, &c, host);
  claim(k, host);
  scheduled_stage **stages = COPY_ARRAY(k->arena, scheduled_stage *, s->stages, s->stage_count);
  for (int i = s->stage_count - 2; i >= 0; i--) {
    int name = stage_name(stages[i]);
    if (stages[i]->definition.combiner) {
      fold_together(k, &c, name, row_axis(k, &stages[i]->definition));
    } else {
      join_crew(k, &c, name, row);
      share_row(k, &c, name);
    }
  }
}
