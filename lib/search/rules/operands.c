/* Finds how a stage's loads move through memory. */
#include "search/rules/operands.h"

#include "base/integer.h"
#include "ir/linear.h"
#include "ir/simplify.h"

#include <math.h>

/* A stage with more distinct loads is judged by its first ones. */
enum { MAX_OPERANDS = 32 };

static double slope_of(arena *a, const expr *index, int axis) {
  if (!expr_uses(index, axis))
    return 0;
  linear sum = linear_of(a, index);
  double slope = 0;
  for (int i = 0; i < sum.count; i++) {
    const expr *atom = sum.terms[i].atom;
    double own = expr_uses(atom, axis);
    if (expr_is_by_constant(atom, OP_FLOOR_DIV))
      own = slope_of(a, atom->args[0], axis) / (double)atom->args[1]->integer;
    slope += own * fabs((double)sum.terms[i].scale);
  }
  return slope;
}

static motion motion_along(arena *a, const stage *definition, const facts *known,
                           const expr *offset, int axis, int lanes) {
  int lane = stage_axis_count(definition);
  int64_t extent = stage_axis_extent(definition, axis), stride;
  known = assume_range(a, known, expr_axis(a, axis), 0, ceil_div(extent, lanes) - 1);
  known = assume_range(a, known, expr_axis(a, lane), 0, min64(extent, lanes) - 1);
  const expr *value = expr_scale_add(a, expr_axis(a, axis), lanes, expr_axis(a, lane));
  linear sum = linear_of(a, simplify(a, known, expr_replace_variable(a, offset, axis, value)));
  if (!linear_stride(&sum, lane, &stride) || (stride != 0 && stride != 1))
    return MOTION_SCATTERED;
  return stride ? MOTION_ADJACENT : MOTION_NONE;
}

typedef struct collector {
  const sketch *sketch;
  operands found;
  int64_t widest;
} collector;

static void collect(const expr *e, void *data) {
  collector *c = data;
  if (e->op != OP_LOAD)
    return;
  c->widest = max64(c->widest, (int64_t)ts_type_size(e->type));
  for (int i = 0; i < c->found.count; i++)
    if (expr_equal(c->found.items[i].load, e))
      return;
  const tensor *source = &c->sketch->schedule->tensors[e->id].definition;
  if (c->found.count < MAX_OPERANDS)
    PUSH(c->sketch->arena, c->found.items, c->found.count,
         (operand){e, COPY_ARRAY(c->sketch->arena, tensor, source, 1)});
}

double operand_reuse(const operand *o, const shape *space) {
  double reuse = 1;
  for (int axis = 0; axis < space->rank; axis++)
    if (!o->follows[axis])
      reuse *= (double)space->extents[axis];
  return reuse;
}

static void describe(const sketch *k, const stage *definition, const facts *known, int lanes,
                     operand *o) {
  arena *a = k->arena;
  shape stored = o->tensor->shape;
  if (stored.rank)
    stored.extents[stored.rank - 1] += k->schedule->tensors[o->load->id].spare;
  const expr *offset = expr_index(a, 0);
  for (int d = 0; d < stored.rank; d++)
    offset = expr_scale_add(a, offset, stored.extents[d], o->load->args[d]);
  for (int axis = 0; axis < stage_axis_count(definition); axis++) {
    o->follows[axis] = expr_uses(o->load, axis);
    if (!o->follows[axis])
      continue;
    o->motions[axis] = motion_along(a, definition, known, offset, axis, lanes);
    for (int d = 0; d < stored.rank; d++) {
      o->slopes[d][axis] = slope_of(a, o->load->args[d], axis);
      o->strides[axis] = o->strides[axis] * (double)stored.extents[d] + o->slopes[d][axis];
    }
  }
  o->reuse = operand_reuse(o, &definition->space);
}

operands stage_operands(const sketch *k, const stage *definition) {
  arena *a = k->arena;
  const facts *known = assume_stage_axes(a, definition);
  collector c = {k, .widest = 1};
  for (int i = 0; i < definition->width; i++) {
    ts_type type = definition->values[i]->type;
    c.widest = max64(c.widest, type_is_half(type) ? 4 : (int64_t)ts_type_size(type));
    expr_visit(simplify(a, known, definition->values[i]), collect, &c);
  }
  c.found.lanes = k->setting->target.vector_bytes / (int)c.widest;
  for (int i = 0; i < c.found.count; i++)
    describe(k, definition, known, c.found.lanes, &c.found.items[i]);
  return c.found;
}

bool operand_repacks_freely(const operand *o, int axis) {
  return o->tensor->role == ROLE_CONSTANT && operand_dimension(o, axis) >= 0;
}

double operand_footprint(const operand *o, int axis_count, const int64_t *sizes) {
  double bytes = (double)ts_type_size(o->tensor->type);
  for (int d = 0; d < o->tensor->shape.rank; d++) {
    double reach = 1;
    for (int axis = 0; axis < axis_count; axis++)
      reach += o->slopes[d][axis] * (double)(sizes[axis] - 1);
    bytes *= fmin(reach, (double)o->tensor->shape.extents[d]);
  }
  return bytes;
}

/* A step of a vector takes about a cycle, and gathering or scattering about one for each element.
 * An operand that can be copied is gathered only once. */
double cycles_per_term(const stage *definition, const operands *o, int axis) {
  int64_t extent = stage_axis_extent(definition, axis);
  double terms = (double)max64(1, shape_elements(&definition->reduction));
  double cycles = (double)ceil_div(extent, o->lanes) / (double)extent;
  for (const operand *item = o->items; item < o->items + o->count; item++) {
    if (item->motions[axis] != MOTION_SCATTERED ||
        (axis < definition->space.rank && operand_repacks_freely(item, axis)))
      continue;
    bool copies = axis < definition->space.rank && operand_dimension(item, axis) >= 0;
    cycles += copies ? 1 / item->reuse : 1;
  }
  if (axis >= definition->space.rank)
    return 1.25 * cycles + 8 / terms;
  return axis == shape_last_long_axis(&definition->space) ? cycles : cycles + 1 / terms;
}

int best_vector_axis(const stage *definition, const operands *o, int first, int end) {
  int best = -1;
  for (int axis = end - 1; axis >= first; axis--)
    if (stage_axis_extent(definition, axis) > 1 &&
        (best < 0 || cycles_per_term(definition, o, axis) < cycles_per_term(definition, o, best)))
      best = axis;
  return best;
}
