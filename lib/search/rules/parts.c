/* Follows a box of the last stage back through a kernel's loads, to the parts that it needs. These
 * only guide the rules: lowering infers the true regions. */
#include "base/integer.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "search/rules/bands.h"

static const interval anywhere = {-MAX_ELEMENTS, MAX_ELEMENTS};

typedef struct tracing {
  interval (*reached)[MAX_RANK]; /* for each tensor and dimension */
  bool *seen;
  stage reader; /* with the space of its part */
} tracing;

/* Selects are ignored, so that the first box is like any other. */
static interval reach(const tracing *t, const expr *e) {
  if (e->op == OP_CONSTANT && e->integer > anywhere.low && e->integer < anywhere.high)
    return (interval){e->integer, e->integer};
  if (e->op == OP_VARIABLE)
    return (interval){0, stage_axis_extent(&t->reader, (int)e->id) - 1};
  if (e->count != 2 || e->op == OP_LOAD)
    return anywhere;
  interval x = reach(t, e->args[0]), y = reach(t, e->args[1]);
  int64_t size = max64(max64(x.high, -x.low), 1);
  if (expr_is_by_constant(e, OP_FLOOR_MOD))
    return (interval){0, y.high - 1};
  if (size >= MAX_ELEMENTS || y.high >= MAX_ELEMENTS || y.low <= -MAX_ELEMENTS)
    return anywhere;
  if (e->op == OP_ADD)
    return (interval){x.low + y.low, x.high + y.high};
  if (e->op == OP_SUB)
    return (interval){x.low - y.high, x.high - y.low};
  if (expr_is_by_constant(e, OP_MUL) && y.high < MAX_ELEMENTS / size)
    return (interval){x.low * y.high, x.high * y.high};
  if (expr_is_by_constant(e, OP_FLOOR_DIV))
    return (interval){floor_div(x.low, y.high), floor_div(x.high, y.high)};
  return (e->op == OP_MIN || e->op == OP_MAX) && y.low == y.high ? x : anywhere;
}

static void trace_load(const expr *e, void *data) {
  const tracing *t = data;
  if (e->op != OP_LOAD)
    return;
  for (int d = 0; d < e->count; d++) {
    interval own = reach(t, e->args[d]), *all = &t->reached[e->id][d];
    *all = t->seen[e->id] ? (interval){min64(all->low, own.low), max64(all->high, own.high)} : own;
  }
  t->seen[e->id] = true;
}

static shape part_of(const schedule *s, const tracing *t, int tensor) {
  shape part = s->tensors[tensor].definition.shape;
  for (int d = 0; t->seen[tensor] && d < part.rank; d++)
    part.extents[d] =
        min64(part.extents[d], t->reached[tensor][d].high - t->reached[tensor][d].low + 1);
  return part;
}

const shape *needed_parts(const schedule *s, const shape *box) {
  tracing t = {arena_alloc(s->arena, (size_t)s->tensor_count, sizeof *t.reached),
               NEW_ARRAY(s->arena, bool, s->tensor_count)};
  for (int i = s->stage_count - 1; i >= 0; i--) {
    t.reader = s->stages[i]->definition;
    t.reader.space = i == s->stage_count - 1 ? *box : part_of(s, &t, t.reader.results[0]);
    expr_visit(t.reader.values[0], trace_load, &t);
  }
  shape *parts = NEW_ARRAY(s->arena, shape, s->tensor_count);
  for (int tensor = 0; tensor < s->tensor_count; tensor++)
    parts[tensor] = part_of(s, &t, tensor);
  parts[stage_name(s->stages[s->stage_count - 1])] = *box;
  return parts;
}

void find_parts(const schedule *s, band *b) {
  bool *shared = NEW_ARRAY(s->arena, bool, s->tensor_count);
  b->parts = needed_parts(s, &b->box);
  for (int axis = 0; axis < b->box.rank; axis++) {
    shape wider = b->box;
    wider.extents[axis] = b->whole.extents[axis];
    const shape *wider_parts = shape_equal(&wider, &b->box) ? NULL : needed_parts(s, &wider);
    for (int t = 0; wider_parts && t < s->tensor_count; t++)
      shared[t] |= shape_equal(&wider_parts[t], &b->parts[t]);
  }
  b->shared = shared;
  b->tensor_count = s->tensor_count;
}

int64_t band_count(const band *b) {
  int64_t count = 1;
  for (int axis = 0; axis < b->box.rank; axis++)
    count *= ceil_div(b->whole.extents[axis], b->box.extents[axis]);
  return count;
}
