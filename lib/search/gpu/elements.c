/* Gives each element of a stage, or each short vector, to a thread of its own. */
#include "base/integer.h"
#include "search/gpu/gpu.h"

enum { MOST_UNROLLED_TERMS = 32, TURNED_SIDE = 32, TURNED_ROWS = 8 };

/* A vector pays where it is one access to memory, and still leaves every core enough threads. */
static int64_t decide_width(sketch *k, const stage *definition) {
  int last = shape_last_long_axis(&definition->space);
  if (last < 0 || definition->width > 1)
    return 1;
  operands o = stage_operands(k, definition);
  const operand *largest = largest_operand(&o);
  int64_t most = whole_vector(definition->space.extents[last], o.lanes), start = most;
  int64_t enough = (int64_t)k->setting->target.cores * BUSY_THREADS / 2;
  while (start > 1 && (shape_elements(&definition->space) / start < enough ||
                       (largest && largest->motions[last] == MOTION_SCATTERED)))
    start /= 2;
  choices widths = powers_of_two(1, most);
  return decide(k, definition->results[0], "width", &widths, start);
}

/* Gives the bound loop. */
static int spread_over_blocks(sketch *k, int name, int64_t width) {
  schedule *s = k->schedule;
  const scheduled_stage *st = schedule_stage(s, name);
  const shape *space = &st->definition.space;
  if (width > 1)
    vectorize_inside(s, name, schedule_split(s, name, shape_last_long_axis(space), width).inner);
  choices sizes = powers_of_two(
      WARP_THREADS, min64(BUSY_THREADS, power_of_two_above(shape_elements(space) / width)));
  int64_t threads = decide(k, name, "threads", &sizes, choices_nearest(&sizes, 128));
  scheduled_stage before = *st;
  split blocks = schedule_split(s, name, fuse_loops(s, name, space->rank, before.nest), threads);
  schedule_parallel(s, name, blocks.outer);
  schedule_bind(s, name, blocks.inner);
  return blocks.inner;
}

/* With a small window written out, all of its loads are under way at once. */
static void unroll_terms(schedule *s, int name) {
  const stage *definition = &schedule_stage(s, name)->definition;
  int64_t terms = 1;
  for (int axis = stage_axis_count(definition) - 1; axis >= definition->space.rank; axis--) {
    int64_t extent = stage_axis_extent(definition, axis);
    if (terms * extent > MOST_UNROLLED_TERMS) {
      if (terms == 1)
        schedule_unroll(s, name, schedule_split(s, name, axis, MOST_UNROLLED_TERMS / 4).inner);
      return;
    }
    schedule_unroll(s, name, axis);
    terms *= extent;
  }
}

void fold_in_threads(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  const stage definition = st->definition;
  if (!definition.combiner || definition.width > 1 || !definition.space.rank ||
      stage_is_empty(&definition))
    return;
  int64_t width = decide_width(k, &definition);
  hosted pair = claim_with_host(k, st);
  schedule_compute_at(s, pair.fold, pair.host, spread_over_blocks(k, pair.host, width));
  unroll_terms(s, pair.fold);
  if (width > 1)
    vectorize_inside(s, pair.fold, shape_last_long_axis(&definition.space));
}

void give_threads(sketch *k, scheduled_stage *st) {
  const stage definition = st->definition;
  claim(k, stage_name(st));
  if (definition.space.rank && shape_elements(&definition.space))
    spread_over_blocks(k, stage_name(st), definition.combiner ? 1 : decide_width(k, &definition));
}

/* ---- Transposes ---- */

/* The axis along which the stage's only load of a large tensor is adjacent, if its results are
 * adjacent along another; or -1. */
static int turned_axis(const stage *definition, const operands *o, const operand *source) {
  int last = shape_last_long_axis(&definition->space), found = -1;
  if (!source || last < 0 ||
      shape_elements(&source->tensor->shape) != shape_elements(&definition->space))
    return -1;
  for (const operand *other = o->items; other < o->items + o->count; other++)
    if (other != source && other->load->id == source->load->id)
      return -1;
  for (int axis = 0; axis < definition->space.rank; axis++) {
    if (definition->space.extents[axis] > 1 && operand_dimension(source, axis) < 0)
      return -1;
    if (axis < last && source->strides[axis] == 1 && definition->space.extents[axis] >= TURNED_ROWS)
      found = axis;
  }
  return definition->space.extents[last] >= TURNED_ROWS ? found : -1;
}

/* A square passes through shared memory, so that both its reads and its writes are whole lines. */
void turn_in_tiles(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  const stage definition = st->definition;
  if (definition.combiner || !shape_elements(&definition.space))
    return;
  operands o = stage_operands(k, &definition);
  const operand *source = largest_operand(&o);
  int across = turned_axis(&definition, &o, source), name = stage_name(st);
  if (across < 0)
    return;
  int last = shape_last_long_axis(&definition.space);
  int copy = schedule_cache_read(s, name, (int)source->load->id);
  split rows = schedule_split(s, name, across, TURNED_SIDE);
  split columns = schedule_split(s, name, last, TURNED_SIDE);
  split turns = schedule_split(s, name, rows.inner, TURNED_ROWS);
  loop_list order = {0};
  for (int axis = 0; axis < definition.space.rank; axis++)
    list_add(&order, axis == across ? rows.outer : axis == last ? columns.outer : axis);
  list_add(&order, turns.outer);
  list_add(&order, turns.inner);
  list_add(&order, columns.inner);
  schedule_reorder(s, name, order.count, order.loops);
  int blocks = fuse_loops(s, name, definition.space.rank, order.loops);
  schedule_parallel(s, name, blocks);
  schedule_unroll(s, name, turns.outer);
  schedule_bind(s, name, turns.inner);
  schedule_bind(s, name, columns.inner);
  claim(k, name);
  schedule_compute_at(s, copy, name, blocks);
  schedule_space_rows(s, copy, 1);
  share_elements(k, copy, (int64_t)TURNED_SIDE * TURNED_SIDE, (int64_t)TURNED_SIDE * TURNED_ROWS,
                 1);
}
