/* Loops over any stage in the order of its axes, with threads outside and vectors inside. */
#include "base/integer.h"
#include "search/rules/bands.h"
#include "search/rules/operands.h"
#include "search/rules/rules.h"

/* The elements of a task, when the vector loop itself has to be cut up to make enough of them. */
enum { CHUNK = 4096 };

/* Whether the axis appears only in the indices of loads. */
static bool only_indexes(const expr *e, int axis) {
  if (e->op == OP_LOAD)
    return true;
  for (int i = 0; i < e->count; i++)
    if (!only_indexes(e->args[i], axis))
      return false;
  return e->op != OP_VARIABLE || e->id != axis;
}

/* Whether every load runs on from the end of `inner` into the next step of `outer`. */
static bool runs_on(const stage *definition, const operands *o, int outer, int inner) {
  for (const operand *item = o->items; item < o->items + o->count; item++) {
    double row = item->strides[inner] * (double)definition->space.extents[inner];
    if (item->strides[outer] != row ||
        (item->follows[inner] &&
         (operand_dimension(item, inner) < 0 || operand_dimension(item, outer) < 0)))
      return false;
  }
  return only_indexes(definition->values[0], outer) && only_indexes(definition->values[0], inner);
}

/* The first of the trailing axes that make one run of memory together. */
static int start_of_run(const stage *definition, const operands *o, int last) {
  int first = last;
  for (int axis = last - 1; axis >= 0 && !definition->combiner; axis--) {
    if (definition->space.extents[axis] == 1)
      continue;
    if (!runs_on(definition, o, axis, first))
      break;
    first = axis;
  }
  return first;
}

void loop_plainly(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  const stage definition = st->definition;
  int name = stage_name(st), rank = definition.space.rank,
      last = shape_last_long_axis(&definition.space);
  double work = stage_work(&definition);
  if (!definition.combiner && band_of(k, name)) {
    vectorize_last_axis(k, name);
    return;
  }
  claim(k, name);
  if (last < 0 || work == 0)
    return;

  operands o = stage_operands(k, &definition);
  int first = start_of_run(&definition, &o, last);
  loop_list run = {0};
  shape outer = definition.space;
  for (int axis = first; axis < rank; axis++) {
    list_add(&run, axis);
    outer.extents[first] *= axis > first ? definition.space.extents[axis] : 1;
  }
  int64_t width = definition.combiner ? o.lanes : CHUNK;
  split strips = schedule_split(s, name, fuse_loops(s, name, run.count, run.loops), width);
  outer.extents[first] = ceil_div(outer.extents[first], width);

  loop_list inner = {0};
  for (int axis = rank; axis < stage_axis_count(&definition); axis++)
    list_add(&inner, axis);
  list_add(&inner, strips.inner);
  schedule_reorder(s, name, inner.count, inner.loops);
  schedule_vectorize(s, name, strips.inner);
  spread_over_threads(k, name, first + 1, outer.extents, work);
}
