/* Follows boxes of results back through the loads that they evaluate. */
#include "ranges/demand.h"

#include "base/integer.h"
#include "graph/specialize.h"
#include "ir/simplify.h"

typedef struct tracer {
  arena *arena;
  const schedule *schedule;
  int row;
  shape *needed;
} tracer;

void box_include(shape *box, const shape *other) {
  box->rank = other->rank;
  for (int d = 0; d < other->rank; d++)
    box->extents[d] = max64(box->extents[d], other->extents[d]);
}

static void note_load(const tracer *t, const facts *known, const expr *load) {
  shape reach = t->schedule->tensors[load->id].definition.shape;
  for (int d = 0; d < reach.rank; d++)
    reach.extents[d] = min64(bounds(t->arena, known, load->args[d]).high, reach.extents[d] - 1) + 1;
  box_include(&t->needed[load->id], &reach);
}

static void trace_loads(const tracer *t, const facts *known, const expr *e) {
  arena *a = t->arena;
  if (e->op == OP_LOAD)
    note_load(t, known, e);
  for (int i = 0; i < e->count; i++)
    if (e->args[i]->reads)
      trace_loads(t, e->op == OP_SELECT && i ? assume(a, known, e->args[0], i == 1) : known,
                  e->args[i]);
}

static const expr *put_size(arena *a, const expr *e, void *data) {
  const tracer *t = data;
  return e->op == OP_LOAD ? size_or_load(a, &t->schedule->tensors[e->id].definition, t->row, e) : e;
}

void trace_demand(arena *a, const schedule *s, int row, shape *needed) {
  tracer t = {a, s, row, needed};
  for (int i = s->stage_count - 1; i >= 0; i--) {
    const stage *definition = &s->stages[i]->definition;
    shape *box = &needed[definition->results[0]];
    box->rank = definition->space.rank;
    for (int r = 1; r < definition->width; r++)
      if (needed[definition->results[r]].rank)
        box_include(box, &needed[definition->results[r]]);
    if (!shape_elements(box) || !shape_elements(&definition->reduction))
      continue;
    const facts *known = assume_axes(a, NULL, 0, box);
    known = assume_axes(a, known, box->rank, &definition->reduction);
    for (int r = 0; r < definition->width; r++)
      trace_loads(&t, known, expr_rewrite(a, definition->values[r], put_size, &t));
  }
}
