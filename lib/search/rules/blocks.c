/* Sizes the blocks and the loop of a discovered kernel, whose hints say what they are. */
#include "base/integer.h"
#include "search/rules/bands.h"
#include "search/rules/rules.h"

/* ---- The loop ---- */

/* Whether a step has a product of its own to keep, as attention has its scores. */
static bool keeps_products(const schedule *s) {
  for (int i = 0; i < s->stage_count; i++) {
    const stage *definition = &s->stages[i]->definition;
    if (definition->combiner && definition->hints == HINT_IN_BLOCK)
      return true;
  }
  return false;
}

/* Steps are whole vectors of whole tiles. On a CPU they need be short only if they keep something.
 */
static int64_t decide_step(sketch *k, int name, int64_t terms, bool spreads) {
  bool on_gpu = target_is_gpu(&k->setting->target);
  int64_t unit = on_gpu ? 16 : 64, longest = on_gpu ? 128 : 4096;
  int64_t wanted = on_gpu ? 32 : keeps_products(k->schedule) ? 512 : 4096;
  choices sizes = CHOICES(min64(unit, terms));
  for (int64_t size = unit; size <= longest && (!spreads || size < terms); size *= 2)
    choices_add(&sizes, min64(terms, round_up(ceil_div(terms, ceil_div(terms, size)), unit)));
  return decide(k, name, "step", &sizes, choices_nearest(&sizes, wanted));
}

/* Gives the stage of each part's results. */
static int spread_loop(sketch *k, int accumulator) {
  const stage definition = schedule_stage(k->schedule, accumulator)->definition;
  int64_t steps = definition.reduction.extents[0];
  choices counts = powers_of_two(2, min64(steps, 256));
  const setting *where = k->setting;
  int64_t wanted = target_is_gpu(&where->target) ? where->target.cores / 4 : where->threads;
  int64_t parts = decide(k, accumulator, "parts", &counts, choices_nearest(&counts, wanted));
  return schedule_rfactor(k->schedule, accumulator, definition.space.rank, ceil_div(steps, parts),
                          KEEP_OUTER);
}

void share_hinted_loop(sketch *k) {
  schedule *s = k->schedule;
  loop_list folds = {0};
  for (int i = 0; i < s->stage_count && folds.count <= MAX_TUPLE; i++)
    if (s->stages[i]->definition.combiner && s->stages[i]->definition.hints & HINT_ACCUMULATES)
      list_add(&folds, stage_name(s->stages[i]));
  if (!folds.count)
    return;
  const stage *last = &s->stages[s->stage_count - 1]->definition;
  bool spreads = last->hints & HINT_SPREADS;
  int64_t terms = schedule_stage(s, folds.loops[0])->definition.reduction.extents[0];
  int64_t step = decide_step(k, last->results[0], terms, spreads);
  k->accumulator = schedule_share_loop(s, step, folds.count, folds.loops);
  if (spreads)
    k->accumulator = spread_loop(k, k->accumulator);
}

/* ---- The blocks ---- */

band *open_blocks(sketch *k, const scheduled_stage *st) {
  const schedule *s = k->schedule;
  const stage *last = &s->stages[s->stage_count - 1]->definition;
  int host = last->hints & HINT_SPREADS ? k->accumulator : last->results[0];
  if (!k->accumulator || stage_name(st) != host || is_claimed(k, k->accumulator) ||
      !shape_equal(&st->definition.space, &schedule_stage(s, k->accumulator)->definition.space))
    return NULL;
  band b = {st->definition.space, st->definition.space, host, k->accumulator,
            .setting = *k->setting};
  return COPY_ARRAY(k->arena, band, &b, 1);
}

static bool is_summed_in_blocks(const schedule *s, const band *b, int t) {
  for (int i = 0; i < s->stage_count; i++)
    if (!b->shared[stage_name(s->stages[i])] && s->stages[i]->definition.combiner &&
        stage_reads(&s->stages[i]->definition, t))
      return true;
  return false;
}

double block_bytes(const schedule *s, band *b, bool operands) {
  find_parts(s, b);
  double bytes = 0;
  for (int t = 0; t < s->tensor_count; t++) {
    const scheduled_stage *producer = s->tensors[t].producer;
    const tensor *whole = &s->tensors[t].definition;
    bool is_kept = producer && !b->shared[t]
                       ? stage_name(producer) != b->host && !finisher_of(s, producer)
                       : operands && is_summed_in_blocks(s, b, t);
    bytes += is_kept ? (double)shape_elements(&b->parts[t]) * (double)ts_type_size(whole->type) : 0;
  }
  return bytes;
}

/* Along a batch, no two blocks read the same operand of a sum, so nothing speaks for more than 1.
 */
static choices sizes_along(const schedule *s, band b, int axis, block_needs needs) {
  int64_t extent = b.whole.extents[axis];
  find_parts(s, &b);
  const shape *before = b.parts;
  b.box.extents[axis] = 1;
  find_parts(s, &b);
  bool is_batch = true, cuts_weights = false;
  for (int t = 0; t < s->tensor_count; t++) {
    bool is_cut = !shape_equal(&before[t], &b.parts[t]);
    is_batch &= is_cut || shape_last_long_axis(&b.parts[t]) < 0 || !is_summed_in_blocks(s, &b, t);
    cuts_weights |= is_cut && s->tensors[t].definition.role == ROLE_CONSTANT;
  }
  if (is_batch && axis < b.whole.rank - 1)
    return CHOICES(1);
  int64_t unit = cuts_weights || axis == b.whole.rank - 1 ? needs.column_unit : needs.row_unit;
  choices sizes = CHOICES(min64(extent, unit));
  for (int64_t count = 1; count * unit < extent; count *= 2)
    choices_add(&sizes, min64(extent, round_up(ceil_div(extent, count), unit)));
  return sizes;
}

/* Takes the next smaller size along the longest axis that has one. */
static bool shrink_box(band *b, const choices *sizes, const loop_list *grid) {
  int longest = -1;
  for (const int *axis = grid->loops; axis < grid->loops + grid->count; axis++)
    if (b->box.extents[*axis] > sizes[*axis].values[0] &&
        (longest < 0 || b->box.extents[*axis] > b->box.extents[longest]))
      longest = *axis;
  if (longest < 0)
    return false;
  int at = 0;
  while (sizes[longest].values[at + 1] < b->box.extents[longest])
    at++;
  b->box.extents[longest] = sizes[longest].values[at];
  return true;
}

void decide_blocks(sketch *k, band *b, block_needs needs) {
  const schedule *s = k->schedule;
  uint32_t hints = s->stages[s->stage_count - 1]->definition.hints;
  int first = b->host == b->accumulator; /* the parts of a loop that is spread come before */
  choices sizes[MAX_RANK] = {CHOICES(1)};
  loop_list grid = {first, {0}};
  for (int axis = first; axis < b->whole.rank; axis++)
    if (hints & (uint32_t)HINT_GRID << (axis - first)) {
      sizes[axis] = sizes_along(s, *b, axis, needs);
      list_add(&grid, axis);
    }
  if (!grid.count)
    arena_fail(k->arena, TS_ERROR_INVALID, "the hints of t%d name no grid", b->host);
  for (const int *axis = grid.loops; axis < grid.loops + grid.count; axis++)
    b->box.extents[*axis] = sizes[*axis].values[sizes[*axis].count - 1];
  while ((block_bytes(s, b, needs.holds_operands) > needs.most_bytes ||
          band_count(b) < needs.least_count) &&
         shrink_box(b, sizes, &grid))
    ;
  for (const int *axis = grid.loops; axis < grid.loops + grid.count; axis++)
    b->box.extents[*axis] = decide(k, b->host, arena_format(k->arena, "block_%d", *axis),
                                   &sizes[*axis], b->box.extents[*axis]);
  find_parts(s, b);
  loop_over_bands(k, b, grid.count, grid.loops);
  if (b->host != b->accumulator) {
    loop_list order = {1, {b->whole.rank}};
    for (int axis = 0; axis < b->whole.rank; axis++)
      list_add(&order, axis);
    schedule_reorder(k->schedule, b->accumulator, order.count, order.loops);
  }
  k->band = b;
}

/* ---- On a CPU, where the other rules schedule each stage's part ---- */

void run_in_blocks(sketch *k, scheduled_stage *st) {
  enum { TILE_ROWS = 12, TILE_COLUMNS = 64, TASKS_PER_THREAD = 4 };
  band *b = open_blocks(k, st);
  if (!b)
    return;
  int threads = k->setting->threads;
  decide_blocks(k, b,
                (block_needs){TILE_ROWS, TILE_COLUMNS, threads > 1 ? TASKS_PER_THREAD * threads : 1,
                              (double)k->setting->target.cache_bytes[1] / 2});
  b->setting.threads = 1;
  b->setting.cold_weights = true;
  vectorize_last_axis(k, b->accumulator);
  for (int i = 0; i < k->schedule->stage_count; i++)
    if (k->schedule->stages[i]->definition.hints == HINT_IN_BLOCK &&
        !k->schedule->stages[i]->definition.combiner)
      space_colliding_rows(k, stage_name(k->schedule->stages[i]));
}
