/* Arranges the operands of a tiled reduction in the order in which it reads them. */
#include "base/integer.h"
#include "search/rules/rules.h"
#include "search/rules/tiling.h"

/* The dimension that the axis runs along, whole or within each step of a shared loop; or -1. */
static int packed_dimension(arena *a, const tiling_problem *p, const operand *o, int axis) {
  if (!(p->stage.hints & HINT_ACCUMULATES) || axis != p->stage.space.rank)
    return operand_dimension(o, axis);
  const expr *stepped =
      expr_scale_add(a, expr_axis(a, 0), stage_axis_extent(&p->stage, axis), expr_axis(a, axis));
  int found = -1;
  for (int d = 0; d < o->load->count; d++) {
    if (!expr_uses(o->load->args[d], axis))
      continue;
    if (found >= 0 || !expr_equal(o->load->args[d], stepped))
      return -1;
    found = d;
  }
  return found;
}

static bool is_plain(arena *a, const tiling_problem *p, const operand *o, int d) {
  int axis = o->load->args[d]->last_variable;
  return axis >= 0 && packed_dimension(a, p, o, axis) == d;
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
  digit digits[1 + MAX_LOOPS + MAX_RANK];
  int64_t last[MAX_RANK] = {0};
  int count = 0, terms = p->stage.space.rank;
  int stepped = p->stage.hints & HINT_ACCUMULATES ? packed_dimension(s->arena, p, o, terms) : -1;
  if (stepped >= 0)
    digits[count++] = (digit){stepped, last[stepped] = stage_axis_extent(&p->stage, terms)};
  for (int at = -1; at < nest->digit_count; at++) {
    for (int d = 0; d < o->load->count; d++)
      if (!is_plain(s->arena, p, o, d) && innermost_step(nest, o->load->args[d]) == at)
        digits[count++] = (digit){d, 1};
    if (at < 0)
      continue;
    digit step = nest->digits[at];
    int d = packed_dimension(s->arena, p, o, step.dimension);
    int64_t extent = stage_axis_extent(&p->stage, step.dimension);
    bool moves = p->parted >> step.dimension & 1 || d == stepped ? extent % step.divisor == 0
                                                                 : step.divisor < extent;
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

/* Memory delivers several streams faster than one, so weights that are read only once give each of
 * a tile's vectors a panel of its own. */
static tiled_nest in_streams(const tiling_problem *p, const tiling *t, const tiled_nest *nest) {
  tiled_nest order = *nest;
  for (int i = 0; i < order.digit_count; i++)
    if (order.digits[i].dimension == p->column && order.digits[i].divisor == t->tile[p->column])
      order.digits[i].divisor = p->operands.lanes;
  return order;
}

static tiled_nest packing_order(const tiling_problem *p, const tiling *t, const operand *o,
                                const tiled_nest *nest) {
  if (p->setting->shares_weights)
    return shared_nest(p, t);
  bool streams = !p->row_count && !t->knobs[KNOB_PREFETCH] &&
                 ts_type_size(o->tensor->type) * (size_t)p->operands.lanes >= LINE_BYTES / 2;
  return streams ? in_streams(p, t, nest) : *nest;
}

/* The copy's one operand that lies across its vectors, if that runs along another of its axes. */
static const operand *find_crosswise(const sketch *k, const stage *copy, int dimension,
                                     int *along) {
  operands all = stage_operands(k, copy);
  const operand *found = NULL;
  for (const operand *o = all.items; o < all.items + all.count; o++) {
    if (o->motions[dimension] != MOTION_SCATTERED)
      continue;
    if (found || operand_dimension(o, dimension) < 0 ||
        ts_type_size(o->tensor->type) != sizeof(float))
      return NULL;
    found = o;
  }
  for (*along = 0; found && *along < copy->space.rank; ++*along)
    if (found->motions[*along] == MOTION_ADJACENT && copy->space.extents[*along] % all.lanes == 0)
      return found;
  return NULL;
}

/* Reads each square of the operand into registers, where transposing it beats gathering. */
static void copy_through_squares(sketch *k, int copy, const operand *source, int dimension,
                                 int loop) {
  schedule *s = k->schedule;
  int square = schedule_cache_read(s, copy, (int)source->load->id);
  schedule_compute_at(s, square, copy, loop);
  schedule_unroll(s, square, operand_dimension(source, dimension));
  vectorize_last_axis(k, square);
}

/* Has the copy's loops write whole vectors of its panels. */
static void copy_by_panels(sketch *k, int copy, int dimension, int64_t width, int lanes,
                           bool at_root) {
  schedule *s = k->schedule;
  const stage definition = schedule_stage(s, copy)->definition;
  shape extents = definition.space;
  int along, count = 0;
  const operand *crosswise = find_crosswise(k, &definition, dimension, &along);
  split panels = schedule_split(s, copy, dimension, width);
  extents.extents[dimension] = ceil_div(extents.extents[dimension], width);
  loop_list order = {0};
  digit digits[MAX_RANK + 1];
  for (int d = 0; d < extents.rank; d++) {
    list_add(&order, d == dimension ? panels.outer : d);
    if (d != dimension)
      digits[1 + count++] = (digit){d, 1};
  }
  digits[0] = (digit){dimension, width};
  digits[extents.rank] = (digit){dimension, 1};
  schedule_layout(s, copy, extents.rank + 1, digits);
  if (crosswise) {
    split rows = schedule_split(s, copy, along, lanes);
    split columns = schedule_split(s, copy, panels.inner, lanes);
    extents.extents[along] /= lanes;
    order.loops[along] = rows.outer;
    list_add(&order, columns.outer);
    list_add(&order, rows.inner);
    panels.inner = columns.inner;
  }
  list_add(&order, panels.inner);
  schedule_reorder(s, copy, order.count, order.loops);
  vectorize_last_axis(k, copy);
  if (crosswise) {
    schedule_unroll(s, copy, order.loops[extents.rank + 1]);
    copy_through_squares(k, copy, crosswise, dimension, order.loops[extents.rank]);
  }
  if (at_root)
    spread_over_threads(k, copy, extents.rank, extents.extents,
                        (double)shape_elements(&definition.space));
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
    copy_by_panels(k, copy, columns, t->tile[p->column], p->operands.lanes, where == STAGE_AHEAD);
    if (t->knobs[KNOB_PREFETCH] && p->staged[nth].recurs && where == STAGE_AHEAD)
      schedule_prefetch(s, nest->fold, copy, nest->panel.stage, nest->panel.loop);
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
    tiled_nest order = packing_order(p, t, o, nest);
    pack(s, p, o, tensor, &order);
    if (t->knobs[KNOB_PREFETCH] && operand_repacks_freely(o, p->column))
      schedule_prefetch(s, nest->fold, tensor, nest->panel.stage, nest->panel.loop);
  }
  for (int i = 0; i < p->staged_count; i++)
    stage_operand(k, p, t, nest, i);
}
