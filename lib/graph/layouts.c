/* Puts channels last, by permuting the dimensions of temporaries and the axes of their stages. */
#include "graph/layouts.h"

#include "graph/links.h"
#include "graph/weighted_sum.h"

/* order[d] is the old dimension that becomes dimension d. */
static void order_dimensions(moved_set moved, int rank, int *order) {
  int count = 0;
  for (unsigned part = 0; part < 2; part++)
    for (int d = 0; d < rank; d++)
      if ((moved >> d & 1) == part)
        order[count++] = d;
}

/* The space axes that run along some dimensions of a loaded tensor. */
static moved_set axes_along(const stage *s, const expr *load, moved_set dimensions) {
  moved_set axes = 0;
  for (int d = 0; d < load->count; d++)
    for (int axis = 0; (dimensions >> d & 1) && axis < s->space.rank; axis++)
      axes |= (unsigned)expr_uses(load->args[d], axis) << axis;
  return axes;
}

/* Whether the load sees a list of tokens as an image, with their last dimension as its channels. */
static bool unflattens(const expr *load, const stage *s) {
  int across = 0;
  for (int axis = 0; load->count > 1 && axis < s->space.rank; axis++)
    across += expr_uses(load->args[load->count - 2], axis);
  return across > 1 && load->args[load->count - 1]->op == OP_VARIABLE;
}

/* Follows the largest operand that has moved, or whose channels are last as it is. Failing that, a
 * stage that only copies or pads an input runs along its last dimension, even through a transpose.
 */
static moved_set inherit(arena *a, const program *p, const moved_set *moved, const stage *s) {
  load_list loads = stage_loads(a, s);
  moved_set axes = 0;
  int64_t largest = 0;
  for (int i = 0; i < loads.count; i++) {
    const expr *load = loads.items[i];
    int64_t elements = shape_elements(&p->tensors[load->id].shape);
    moved_set last = moved[load->id];
    if (!last && unflattens(load, s))
      last = 1U << (load->count - 1);
    if (last && elements > largest) {
      axes = axes_along(s, load, last);
      largest = elements;
    }
  }
  const expr *only = loads.count == 1 && !s->combiner ? loads.items[0] : NULL;
  if (only && p->tensors[only->id].role == ROLE_INPUT && only->count &&
      only->count == s->space.rank)
    return axes_along(s, only, 1U << (only->count - 1));
  return axes;
}

/* Outputs keep the caller's order, and so does what only goes into them element by element. A sum
 * is then finished tile by tile, rather than transposed as a whole afterwards. */
static const bool *find_pinned(arena *a, const program *p) {
  bool *pinned = NEW_ARRAY(a, bool, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    pinned[t] = true;
  for (const stage *s = p->stages + p->stage_count; s-- != p->stages;) {
    load_list loads = stage_loads(a, s);
    for (int i = 0; i < loads.count; i++) {
      const tensor *read = &p->tensors[loads.items[i]->id];
      if (read->role != ROLE_OUTPUT && (s->combiner || !pinned[s->results[0]] ||
                                        !load_is_in_place(loads.items[i], &read->shape, s)))
        pinned[loads.items[i]->id] = false;
    }
  }
  return pinned;
}

static moved_set choose_axes(arena *a, const program *p, const moved_set *moved, const bool *pinned,
                             const stage *s) {
  for (int i = 0; i < s->width; i++)
    if (pinned[s->results[i]])
      return 0;
  int channel = output_channel(a, p, s);
  moved_set axes = channel >= 0 ? 1U << channel : 0;
  if (!stage_contracts(s))
    axes = inherit(a, p, moved, s);
  /* Axes that are last already have not moved, and give their readers no reason to. */
  bool last_already = axes + (axes & -axes) == 1U << s->space.rank;
  return last_already ? 0 : axes;
}

const moved_set *prefer_layouts(arena *a, const program *p) {
  moved_set *moved = NEW_ARRAY(a, moved_set, p->tensor_count);
  const bool *pinned = find_pinned(a, p);
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    moved_set axes = choose_axes(a, p, moved, pinned, s);
    for (int i = 0; i < s->width; i++)
      moved[s->results[i]] = axes;
  }
  return moved;
}

shape shape_in_layout(const shape *s, moved_set moved) {
  int order[MAX_RANK];
  order_dimensions(moved, s->rank, order);
  shape result = {s->rank};
  for (int d = 0; d < s->rank; d++)
    result.extents[d] = s->extents[order[d]];
  return result;
}

static const expr *place_load(arena *a, const expr *e, void *placements) {
  if (e->op != OP_LOAD)
    return e;
  placement to = ((const placement *)placements)[e->id];
  int order[MAX_RANK];
  const expr *indices[MAX_RANK];
  order_dimensions(to.moved, e->count, order);
  for (int d = 0; d < e->count; d++)
    indices[d] = e->args[order[d]];
  return expr_load(a, e->type, to.tensor, e->count, indices);
}

stage place_stage(arena *a, const stage *s, const placement *placements) {
  moved_set moved = placements[s->results[0]].moved;
  int order[MAX_RANK];
  const expr *axes[MAX_RANK];
  order_dimensions(moved, s->space.rank, order);
  for (int axis = 0; axis < s->space.rank; axis++)
    axes[order[axis]] = expr_axis(a, axis);
  stage placed = *s;
  placed.space = shape_in_layout(&s->space, moved);
  for (int i = 0; i < s->width; i++) {
    const expr *value =
        moved ? expr_substitute(a, s->values[i], s->space.rank, axes) : s->values[i];
    placed.values[i] = expr_rewrite(a, value, place_load, (void *)placements);
    placed.results[i] = placements[s->results[i]].tensor;
  }
  return placed;
}
