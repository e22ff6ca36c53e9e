/* The schedule that a reference is computed under. It shares nothing with the search's rules. */
#include "measure/plain_schedule.h"

#include "schedule/trace.h"

/* Fewer terms than this take a few milliseconds as they are. */
enum { LONG_REDUCTION = 1 << 20, STRIP = 32 };

typedef struct packing {
  schedule *schedule;
  int axis;
} packing;

/* Lays a tensor out so that the elements of a strip lie side by side. */
static void lay_in_strips(schedule *s, int tensor, int along) {
  int rank = s->tensors[tensor].definition.shape.rank;
  digit digits[MAX_RANK + 1] = {{along, STRIP}};
  for (int d = 1; d < rank; d++)
    digits[d] = (digit){d - (d <= along), 1};
  digits[rank] = (digit){along, 1};
  schedule_layout(s, tensor, rank + 1, digits);
}

static void pack_constant(const expr *e, void *data) {
  const packing *p = data;
  for (int along = 0; e->op == OP_LOAD && along < e->count; along++) {
    const scheduled_tensor *t = &p->schedule->tensors[e->id];
    const expr *index = e->args[along];
    if (t->definition.role == ROLE_CONSTANT && !t->layout.count && index->op == OP_VARIABLE &&
        index->id == p->axis)
      lay_in_strips(p->schedule, (int)e->id, along);
  }
}

typedef struct survey {
  const program *program;
  int axis;
  bool packable; /* whether all that moves along the axis is constant */
} survey;

static void note_load(const expr *e, void *data) {
  survey *s = data;
  if (e->op == OP_LOAD && expr_uses(e, s->axis))
    s->packable &= s->program->tensors[e->id].role == ROLE_CONSTANT;
}

/* An axis that needs no gathers, such as a convolution's output channel, or else the last. */
static int strip_axis(const program *p, const stage *definition) {
  for (int axis = definition->space.rank - 1; axis >= 0; axis--) {
    survey s = {p, axis, definition->space.extents[axis] >= STRIP / 2};
    expr_visit(definition->values[0], note_load, &s);
    if (s.packable)
      return axis;
  }
  return shape_last_long_axis(&definition->space);
}

static void run_in_strips(schedule *s, const stage *definition, int axis) {
  int name = definition->results[0], order[MAX_AXES + 1] = {0}, count = 0;
  if (axis != shape_last_long_axis(&definition->space)) {
    name = schedule_cache_write(s, name);
    for (int i = 0; i < definition->width; i++)
      lay_in_strips(s, schedule_stage(s, name)->definition.results[i], axis);
  }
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
    int axis = strip_axis(p, st);
    double terms = stage_work(st);
    if (st->combiner && axis >= 0 && terms >= LONG_REDUCTION)
      run_in_strips(s, st, axis);
  }
  return schedule_trace(s);
}
