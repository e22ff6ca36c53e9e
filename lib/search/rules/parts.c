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

static const shape *needed_parts(const schedule *s, const band *b, const shape *box,
                                 bool in_one_step) {
  tracing t = {arena_alloc(s->arena, (size_t)s->tensor_count, sizeof *t.reached),
               NEW_ARRAY(s->arena, bool, s->tensor_count)};
  shape *parts = NEW_ARRAY(s->arena, shape, s->tensor_count);
  bool is_after_host = true;
  for (int i = s->stage_count - 1; i >= 0; i--) {
    t.reader = s->stages[i]->definition;
    int name = t.reader.results[0];
    bool accumulates = b->accumulator && name == b->accumulator;
    is_after_host &= name != b->host;
    if (!is_after_host)
      t.reader.space = name == b->host || accumulates ? *box : part_of(s, &t, name);
    if (accumulates && in_one_step)
      t.reader.reduction.extents[0] = 1;
    for (int v = 0; v < t.reader.width; v++) {
      parts[t.reader.results[v]] = t.reader.space;
      if (!is_after_host)
        expr_visit(t.reader.values[v], trace_load, &t);
    }
  }
  for (int tensor = 0; tensor < s->tensor_count; tensor++)
    if (!s->tensors[tensor].producer)
      parts[tensor] = part_of(s, &t, tensor);
  return parts;
}

/* What is hinted to run in the blocks does so even if others need the same, and so does all that
 * follows from it up to the host. */
static void follow_hints(const schedule *s, const band *b, bool *shared) {
  bool is_after_host = false;
  for (int i = 0; i < s->stage_count; i++) {
    const stage *definition = &s->stages[i]->definition;
    bool is_shared = shared[definition->results[0]] && !(definition->hints & HINT_IN_BLOCK);
    for (int j = 0; j < i; j++)
      is_shared &= shared[stage_name(s->stages[j])] || !stage_feeds(s->stages[j], s->stages[i]);
    for (int v = 0; v < definition->width; v++)
      shared[definition->results[v]] = is_shared || is_after_host;
    is_after_host |= definition->results[0] == b->host;
  }
}

void find_parts(const schedule *s, band *b) {
  bool *shared = NEW_ARRAY(s->arena, bool, s->tensor_count);
  b->parts = needed_parts(s, b, &b->box, true);
  for (int axis = 0; axis < b->box.rank; axis++) {
    shape wider = b->box;
    wider.extents[axis] = b->whole.extents[axis];
    const shape *wider_parts =
        shape_equal(&wider, &b->box) ? NULL : needed_parts(s, b, &wider, true);
    for (int t = 0; wider_parts && t < s->tensor_count; t++)
      shared[t] |= shape_equal(&wider_parts[t], &b->parts[t]);
  }
  if (b->accumulator)
    follow_hints(s, b, shared);
  b->shared = shared;
  b->tensor_count = s->tensor_count;
}

const bool *find_stepped(const schedule *s, const band *b) {
  bool *stepped = NEW_ARRAY(s->arena, bool, s->tensor_count);
  const shape *step = needed_parts(s, b, &b->box, true), *all = needed_parts(s, b, &b->box, false);
  for (int t = 0; t < s->tensor_count; t++)
    stepped[t] = !shape_equal(&step[t], &all[t]);
  return stepped;
}

int64_t band_count(const band *b) {
  int64_t count = 1;
  for (int axis = 0; axis < b->box.rank; axis++)
    count *= ceil_div(b->whole.extents[axis], b->box.extents[axis]);
  return count;
}
