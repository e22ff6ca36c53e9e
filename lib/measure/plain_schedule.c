/* The schedule that a reference is computed under. It shares nothing with the rules of the search.
 */
#include "measure/plain_schedule.h"

#include "schedule/trace.h"

/* Fewer terms than this take a few milliseconds as they are. */
enum { LONG_REDUCTION = 1 << 20, STRIP = 32 };

typedef struct packing {
  schedule *schedule;
  int axis;
} packing;

/* Lays a constant out so that the elements of a strip lie side by side. */
static void pack_constant(const expr *e, void *data) {
  const packing *p = data;
  if (e->op != OP_LOAD)
    return;
  const scheduled_tensor *t = &p->schedule->tensors[e->id];
  for (int along = 0; along < e->count; along++) {
    const expr *index = e->args[along];
    if (t->definition.role != ROLE_CONSTANT || t->layout.count || index->op != OP_VARIABLE ||
        index->id != p->axis)
      continue;
    digit digits[MAX_RANK + 1] = {{along, STRIP}};
    for (int d = 1; d < e->count; d++)
      digits[d] = (digit){d - (d <= along), 1};
    digits[e->count] = (digit){along, 1};
    schedule_layout(p->schedule, (int)e->id, e->count + 1, digits);
  }
}

static void run_in_strips(schedule *s, const stage *definition, int axis) {
  int name = definition->results[0], order[MAX_AXES + 1] = {0}, count = 0;
  split strips = schedule_split(s, name, axis, STRIP);
  order[count++] = strips.outer;
  for (int other = 0; other < stage_axis_count(definition); other++)
    if (other != axis)
      order[count++] = other;
  order[count++] = strips.inner;
  schedule_reorder(s, name, count, order);
  schedule_vectorize(s, name, strips.inner);
  int task = strips.outer;
  for (int i = 1; i < definition->space.rank; i++)
    task = schedule_fuse(s, name, task, order[i]);
  schedule_parallel(s, name, task);
  if (definition->space.extents[axis] >= STRIP / 2)
    expr_visit(definition->values[0], pack_constant, &(packing){s, axis});
}

const char *plain_trace(arena *a, const program *p) {
  schedule *s = schedule_create(a, p, NULL);
  for (const stage *st = p->stages; st < p->stages + p->stage_count; st++) {
    int last = shape_last_long_axis(&st->space);
    double terms = (double)shape_elements(&st->space) * (double)shape_elements(&st->reduction);
    if (st->combiner && last >= 0 && terms >= LONG_REDUCTION)
      run_in_strips(s, st, last);
  }
  return schedule_trace(s);
}
