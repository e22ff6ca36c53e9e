/* Arranges the operands of a tiled reduction in the order in which it reads them. */
#include "base/integer.h"
#include "search/rules/rules.h"
#include "search/rules/tiling.h"

static bool is_plain(const operand *o, int d) {
  const expr *index = o->load->args[d];
  return index->op == OP_VARIABLE && operand_dimension(o, (int)index->id) >= 0;
}

/* The innermost of the nest's loops that moves this index, or -1. */
static int innermost_step(const tiled_nest *nest, const expr *index) {
  int step = nest->digit_count - 1;
  while (step >= 0 && !expr_uses(index, nest->digits[step].dimension))
    step--;
  return step;
}

/* Lays a tensor out by the fold's loops. A dimension that no one axis runs along stays whole, at
 * the innermost loop that moves it, so that what an outer loop covers still lies together. */
static void pack(schedule *s, const tiling_problem *p, const operand *o, int t,
                 const tiled_nest *nest) {
  digit digits[MAX_LOOPS + MAX_RANK];
  int64_t last[MAX_RANK] = {0};
  int count = 0;
  for (int at = -1; at < nest->digit_count; at++) {
    for (int d = 0; d < o->load->count; d++)
      if (!is_plain(o, d) && innermost_step(nest, o->load->args[d]) == at)
        digits[count++] = (digit){d, 1};
    if (at < 0)
      continue;
    digit step = nest->digits[at];
    int d = operand_dimension(o, step.dimension);
    bool moves = step.divisor < stage_axis_extent(&p->stage, step.dimension);
    if (d >= 0 && moves && step.divisor != last[d])
      digits[count++] = (digit){d, last[d] = step.divisor};
  }
  if (count > 1 && count <= MAX_DIGITS)
    schedule_layout(s, t, count, digits);
}

/* Loops that follow from the columns alone, for weights that kernels of other sizes share. */
static tiled_nest shared_nest(const tiling_problem *p, const tiling *t) {
  tiled_nest nest = {0};
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++) {
    if (axis == p->stage.space.rank)
      nest.digits[nest.digit_count++] = (digit){p->column, t->tile[p->column]};
    if (axis < p->stage.space.rank && axis != p->column)
      nest.digits[nest.digit_count++] = (digit){axis, 1};
  }
  for (int i = 0; i < p->term_count; i++)
    nest.digits[nest.digit_count++] = (digit){p->terms[i], 1};
  nest.digits[nest.digit_count++] = (digit){p->column, 1};
  return nest;
}

/* Has the copy's loops write whole vectors of its panels. */
static void copy_by_panels(sketch *k, int copy, int dimension, int64_t width, bool at_root) {
  schedule *s = k->schedule;
  shape extents = schedule_stage(s, copy)->definition.space;
  split panels = schedule_split(s, copy, dimension, width);
  loop_list order = {0};
  digit digits[MAX_RANK + 1];
  int count = 0;
  for (int d = 0; d < extents.rank; d++) {
    list_add(&order, d == dimension ? panels.outer : d);
    if (d != dimension)
      digits[1 + count++] = (digit){d, 1};
  }
  list_add(&order, panels.inner);
  digits[0] = (digit){dimension, width};
  digits[extents.rank] = (digit){dimension, 1};
  schedule_layout(s, copy, extents.rank + 1, digits);
  schedule_reorder(s, copy, order.count, order.loops);
  vectorize_last_axis(k, copy);
  double work = (double)shape_elements(&extents);
  extents.extents[dimension] = ceil_div(extents.extents[dimension], width);
  if (at_root)
    spread_over_threads(k, copy, extents.rank, extents.extents, work);
}

static void stage_operand(sketch *k, const tiling_problem *p, const tiling *t,
                          const tiled_nest *nest, int nth) {
  schedule *s = k->schedule;
  const operand *o = &p->operands.items[p->staged[nth].operand];
  staging where = (staging)t->knobs[KNOB_STAGING + nth];
  if (where == STAGE_IN_PLACE)
    return;
  int copy = (int)o->load->id;
  if (!p->staged[nth].computed)
    copy = schedule_cache_read(s, nest->fold, copy);
  if (where == STAGE_PER_TASK)
    schedule_compute_at(s, copy, nest->task.stage, nest->task.loop);

  int columns = operand_dimension(o, p->column);
  if (columns >= 0) {
    copy_by_panels(k, copy, columns, t->tile[p->column], where == STAGE_AHEAD);
    return;
  }
  space_colliding_rows(k, copy);
  if (where == STAGE_PER_TASK)
    vectorize_last_axis(k, copy);
}

void arrange_operands(sketch *k, const tiling_problem *p, const tiling *t, const tiled_nest *nest) {
  schedule *s = k->schedule;
  for (const operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++) {
    int tensor = (int)o->load->id;
    if (o->tensor->role != ROLE_CONSTANT || s->tensors[tensor].layout.count)
      continue;
    tiled_nest order = p->setting->shares_weights ? shared_nest(p, t) : *nest;
    pack(s, p, o, tensor, &order);
    if (t->knobs[KNOB_PREFETCH] && operand_repacks_freely(o, p->column))
      schedule_prefetch(s, nest->fold, tensor, nest->panel.stage, nest->panel.loop);
  }
  for (int i = 0; i < p->staged_count; i++)
    stage_operand(k, p, t, nest, i);
}
