/* The steps that a GPU's rules share. */
#include "base/integer.h"
#include "search/gpu/gpu.h"

enum { MOST_UNROLLED_TURNS = 16 };

int longest_term_axis(const stage *definition, const int *order) {
  int longest = definition->space.rank;
  for (int i = 0; i < definition->reduction.rank; i++) {
    int axis = order ? order[i] : stage_axis_count(definition) - 1 - i;
    if (!i || stage_axis_extent(definition, axis) > stage_axis_extent(definition, longest))
      longest = axis;
  }
  return longest;
}

const operand *largest_operand(const operands *o) {
  const operand *largest = NULL;
  for (const operand *item = o->items; item < o->items + o->count; item++)
    if (!largest || shape_elements(&item->tensor->shape) > shape_elements(&largest->tensor->shape))
      largest = item;
  return largest;
}

void share_elements(sketch *k, int stage, int64_t elements, int64_t threads, int64_t width) {
  schedule *s = k->schedule;
  const scheduled_stage *st = schedule_stage(s, stage);
  if (width > 1)
    schedule_vectorize(s, stage, schedule_split(s, stage, st->nest[st->depth - 1], width).inner);
  scheduled_stage before = *st;
  split turns = schedule_split(
      s, stage, fuse_loops(s, stage, before.depth - (width > 1), before.nest), threads);
  schedule_bind(s, stage, turns.inner);
  if (ceil_div(elements, threads * width) <= MOST_UNROLLED_TURNS)
    schedule_unroll(s, stage, turns.outer);
  claim(k, stage);
}

void vectorize_inside(schedule *s, int name, int loop) {
  const scheduled_stage *st = schedule_stage(s, name);
  loop_list order = {0};
  for (int depth = stage_position(st, loop) + 1; depth < st->depth; depth++)
    list_add(&order, st->nest[depth]);
  list_add(&order, loop);
  schedule_reorder(s, name, order.count, order.loops);
  schedule_vectorize(s, name, loop);
}
