/* Shrinks a program and its µGraph alike, and verifies them. */
#include "superopt/check.h"

#include "base/integer.h"
#include "graph/links.h"
#include "schedule/schedule.h"
#include "superopt/emit.h"
#include "superopt/verify.h"

/* The loop takes three steps, of which the last is short. */
enum { LOOP_EXTENT = 5, STEP = 2, OTHER_EXTENT = 3, MANY_DIMS = 7 };

static shape small_extents(const micrograph *m) {
  const naming *names = m->graph.names;
  shape small = names->dims;
  for (int d = 0; d < small.rank; d++) {
    int64_t most = m->form != FORM_KERNELS && d == m->loop
                       ? LOOP_EXTENT
                       : OTHER_EXTENT - (small.rank >= MANY_DIMS);
    if (!(names->remainders & dim_bit(d)))
      small.extents[d] = min64(small.extents[d], most);
  }
  return small;
}

/* The tensors from outside become inputs, which end where their loads do. */
static void fit_operands(draft *d, const program *whole, const stage *s) {
  load_list loads = stage_loads(d->arena, s);
  const facts *known = assume_stage_axes(d->arena, s);
  for (const expr **load = loads.items; load != loads.items + loads.count; load++) {
    tensor *t = &d->tensors[(*load)->id];
    for (int i = 0; t->role == ROLE_INPUT && i < t->shape.rank; i++) {
      int64_t last = min64(bounds(d->arena, known, (*load)->args[i]).high,
                           whole->tensors[(*load)->id].shape.extents[i] - 1);
      t->shape.extents[i] = max64(t->shape.extents[i], last + 1);
    }
  }
}

static draft *shrink_program(arena *a, const naming *names, const shape *small) {
  draft *d = draft_create(a, names->program);
  for (int number = 0; number < d->program.tensor_count; number++) {
    tensor *t = &d->tensors[number];
    if (tensor_is_computed(t))
      continue;
    *t = (tensor){arena_format(a, "%d", number), ROLE_INPUT, t->type, t->shape};
    for (int i = 0; i < t->shape.rank; i++)
      t->shape.extents[i] = min64(t->shape.extents[i], 1);
  }
  const facts *known = assume_axes(a, NULL, 0, small);
  for (int position = 0; position < d->program.stage_count; position++) {
    stage *s = &d->stages[position];
    for (int axis = 0, rank = s->space.rank; axis < stage_axis_count(s); axis++)
      *(axis < rank ? &s->space.extents[axis] : &s->reduction.extents[axis - rank]) =
          bounds(a, known, names->axes[position][axis]).high + 1;
    d->tensors[s->results[0]].shape = s->space;
    fit_operands(d, names->program, s);
  }
  return d;
}

/* The same elements, with an axis for each dim. */
static const program *with_named_output(draft *d, const naming *names, shape small) {
  int output = d->program.outputs[0];
  tensor *old = &d->tensors[output];
  const expr *element = expr_load(d->arena, old->type, output, old->shape.rank,
                                  names->axes[names->program->stage_count - 1]);
  old->role = ROLE_TEMPORARY;
  small.rank = names->output_rank;
  output = draft_add_step(d, output, (stage){1, .values = {element}, small});
  d->tensors[output].role = ROLE_OUTPUT;
  d->program.outputs = &output;
  return drop_unused(d->arena, &d->program);
}

/* The program as its loop computes it, with a running maximum if it has one. */
static const program *in_steps(arena *a, const program *p) {
  int folds[MAX_TUPLE], count = 0;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    if (s->hints & HINT_ACCUMULATES)
      folds[count++] = s->results[0];
  if (!count)
    return p;
  schedule *stepped = schedule_create(a, p, NULL);
  schedule_share_loop(stepped, STEP, count, folds);
  draft *d = draft_without_stages(a, p);
  for (int t = p->tensor_count; t < stepped->tensor_count; t++)
    draft_add_tensor(d, stepped->tensors[t].definition);
  for (int i = 0; i < stepped->stage_count; i++)
    draft_add_stage(d, stepped->stages[i]->definition);
  return drop_unused(a, &d->program);
}

typedef struct check_call {
  const micrograph *m;
  uint64_t seed;
} check_call;

static void check(arena *a, void *data) {
  const check_call *call = data;
  const naming *names = call->m->graph.names;
  shape small = small_extents(call->m);
  draft *base = shrink_program(a, names, &small);
  const program *found =
      drop_unused(a, &emit_micrograph(a, call->m, &base->program, &small, false).draft->program);
  const program *written = with_named_output(base, names, small);
  program_validate(a, written);
  program_validate(a, found);
  pairing both = pair_programs(a, written, found);
  finding result = verify_programs(a, &both, call->seed);
  if (result.verdict != TS_EQUAL)
    arena_fail(a, TS_ERROR_INVALID, "%s", *result.reason ? result.reason : "it differs");
  both = pair_programs(a, written, in_steps(a, found));
  if (find_instability(a, &both, call->seed).output >= 0)
    arena_fail(a, TS_ERROR_INVALID, "it is not stable in floating point");
}

const char *micrograph_fault(arena *a, const micrograph *m, uint64_t seed) {
  ts_error error = {0};
  ts_status status = arena_try_apart(check, &(check_call){m, seed}, &error);
  if (status == TS_ERROR_MEMORY)
    arena_raise(a, &error);
  return status == TS_OK ? NULL : arena_format(a, "%s", error.message);
}
