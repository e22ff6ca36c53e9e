/* Runs a discovered kernel with each block's tiles in shared memory, and its threads sharing the
 * work of one stage after another. */
#include "base/integer.h"
#include "search/gpu/gpu.h"
#include "search/rules/bands.h"

enum { MOST_OWN = 4, UNROLLED_TERMS = 4 };

/* Gives each thread its turns at the loops of the list, and returns the bound loop. */
static int share_loops(schedule *s, int name, const loop_list *loops, int64_t threads) {
  int bound =
      schedule_split(s, name, fuse_loops(s, name, loops->count, loops->loops), threads).inner;
  schedule_bind(s, name, bound);
  return bound;
}

/* The innermost loops of a stage, one for each axis of its space. */
static loop_list space_loops(const schedule *s, int name) {
  const scheduled_stage *st = schedule_stage(s, name);
  loop_list loops = {0};
  for (int depth = st->depth - st->definition.space.rank; depth < st->depth; depth++)
    list_add(&loops, st->nest[depth]);
  return loops;
}

static void share_space(sketch *k, int name, int64_t threads) {
  loop_list loops = space_loops(k->schedule, name);
  if (loops.count)
    share_loops(k->schedule, name, &loops, threads);
  claim(k, name);
}

/* Has a sum read from shared memory what it uses several times and the block does not make. */
static void copy_operands(sketch *k, const scheduled_stage *st, const shape *part,
                          int64_t threads) {
  schedule *s = k->schedule;
  operands all = stage_operands(k, &st->definition);
  for (const operand *o = all.items; o < all.items + all.count; o++) {
    int t = (int)o->load->id, loads = 0;
    bool is_reused = false;
    for (int axis = 0; axis < part->rank; axis++)
      is_reused |= part->extents[axis] > 1 && !o->follows[axis];
    for (int i = 0; i < all.count; i++)
      loads += all.items[i].load->id == t;
    if (!is_reused || loads > 1 || !o->load->count || (s->tensors[t].producer && band_of(k, t)))
      continue;
    int copy = schedule_cache_read(s, stage_name(st), t);
    schedule_stage(s, copy)->definition.hints = HINT_IN_BLOCK;
    schedule_space_rows(s, copy, 1);
    share_space(k, copy, threads);
  }
}

/* Few results: a warp folds each. */
static void fold_by_warps(sketch *k, const scheduled_stage *st, int64_t threads) {
  schedule *s = k->schedule;
  int name = stage_name(st), rank = st->definition.space.rank;
  loop_list results = {0}, terms = {0};
  for (int axis = 0; axis < stage_axis_count(&st->definition); axis++)
    list_add(axis < rank ? &results : &terms, axis);
  if (rank)
    share_loops(s, name, &results, threads / WARP_THREADS);
  share_loops(s, name, &terms, WARP_THREADS);
  claim(k, name);
}

/* Many results: each thread keeps a small tile of them in its registers. */
static void fold_by_tiles(sketch *k, scheduled_stage *st, const shape *part, int64_t threads) {
  schedule *s = k->schedule;
  hosted pair = claim_with_host(k, st);
  loop_list tiles = {0}, own = {0};
  int64_t room = shape_elements(part) / threads;
  for (int axis = 0; axis < part->rank; axis++)
    list_add(&tiles, axis);
  for (int axis = part->rank - 1; axis >= 0 && own.count < 2; axis--) {
    int64_t size = whole_vector(part->extents[axis], min64(power_of_two_above(room), MOST_OWN));
    if (size == 1)
      continue;
    split parts = schedule_split(s, pair.host, axis, size);
    tiles.loops[axis] = parts.outer;
    list_add(&own, parts.inner);
    room /= size;
  }
  loop_list order = tiles;
  for (int i = own.count - 1; i >= 0; i--)
    list_add(&order, own.loops[i]);
  schedule_reorder(s, pair.host, order.count, order.loops);
  for (int i = 0; i < own.count; i++)
    schedule_unroll(s, pair.host, own.loops[i]);
  schedule_compute_at(s, pair.fold, pair.host, share_loops(s, pair.host, &tiles, threads));

  int last = stage_axis_count(&schedule_stage(s, pair.fold)->definition) - 1;
  split terms = schedule_split(s, pair.fold, last, UNROLLED_TERMS);
  order = (loop_list){0};
  for (int axis = part->rank; axis <= last; axis++)
    list_add(&order, axis < last ? axis : terms.outer);
  int first_unrolled = order.count;
  list_add(&order, terms.inner);
  for (int axis = 0; axis < part->rank; axis++)
    list_add(&order, axis);
  schedule_reorder(s, pair.fold, order.count, order.loops);
  for (int i = first_unrolled; i < order.count; i++)
    schedule_unroll(s, pair.fold, order.loops[i]);
}

static void share_fold(sketch *k, scheduled_stage *st, int64_t threads) {
  shape part = band_of(k, stage_name(st))->parts[stage_name(st)];
  copy_operands(k, st, &part, threads);
  if (shape_elements(&part) <= threads / 2 && row_axis(k, &st->definition) >= 0)
    fold_by_warps(k, st, threads);
  else if (part.rank)
    fold_by_tiles(k, st, &part, threads);
}

/* Where the blocks divide the loop, one more launch merges their parts and finishes them. */
static void merge_parts(sketch *k, scheduled_stage *last) {
  schedule *s = k->schedule;
  int merged = stage_name(sole_reader(s, schedule_stage(s, k->accumulator)));
  give_threads(k, last);
  schedule_compute_at(s, merged, stage_name(last), last->nest[1]);
  claim(k, merged);
}

void loop_in_blocks(sketch *k, scheduled_stage *st) {
  enum { LEAST_ROWS = 8, LEAST_COLUMNS = 32 };
  schedule *s = k->schedule;
  band *b = open_blocks(k, st);
  if (!b)
    return;
  const target *gpu = &k->setting->target;
  decide_blocks(k, b,
                (block_needs){LEAST_ROWS, LEAST_COLUMNS, gpu->cores,
                              (double)gpu->cache_bytes[BLOCK_MEMORY] / 2, true});
  if (block_bytes(s, b, true) > (double)gpu->cache_bytes[BLOCK_MEMORY])
    arena_fail(k->arena, TS_ERROR_INVALID, "the tiles of t%d do not fit in shared memory", b->host);
  choices counts = powers_of_two(BUSY_THREADS / 8, BUSY_THREADS);
  int64_t threads = decide(k, b->host, "threads", &counts, BUSY_THREADS / 2);
  share_space(k, b->accumulator, threads);

  int count = s->stage_count;
  scheduled_stage **stages = COPY_ARRAY(k->arena, scheduled_stage *, s->stages, count);
  for (int i = 0; i < count; i++) {
    int name = stage_name(stages[i]);
    if (is_claimed(k, name) || !band_of(k, name))
      continue;
    if (stages[i]->definition.combiner)
      share_fold(k, stages[i], threads);
    else
      share_space(k, name, threads);
  }
  if (b->host == b->accumulator && !is_claimed(k, stage_name(stages[count - 1])))
    merge_parts(k, stages[count - 1]);
}
