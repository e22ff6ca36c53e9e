/* The primitives that add, remove and move whole stages. */
#include "base/integer.h"
#include "schedule/instruction.h"
#include "schedule/state.h"

static void require_temporary(const schedule *s, const scheduled_stage *st) {
  for (int i = 0; i < st->definition.width; i++)
    if (s->tensors[st->definition.results[i]].definition.role != ROLE_TEMPORARY)
      REFUSE(s, "t%d is an output, so all of it must be stored; cache_write it first",
             st->definition.results[i]);
}

/* Replaces each load of `tensor` by `value`, a formula over the tensor's axes. */
typedef struct expansion {
  int tensor;
  const expr *value;
} expansion;

static const expr *expand_load(arena *a, const expr *e, void *data) {
  const expansion *x = data;
  return e->op == OP_LOAD && e->id == x->tensor ? expr_substitute(a, x->value, e->count, e->args)
                                                : e;
}

static void expand(schedule *s, scheduled_stage *st, expansion x) {
  for (int i = 0; i < st->definition.width; i++)
    st->definition.values[i] = expr_rewrite(s->arena, st->definition.values[i], expand_load, &x);
}

/* The tensor's element at the first variables. */
static const expr *element_of(const schedule *s, int tensor_id) {
  const tensor *source = &s->tensors[tensor_id].definition;
  return expr_element(s->arena, source->type, tensor_id, source->shape.rank);
}

static int add_twin(schedule *s, int tensor_id, const char *kind, const shape *extents) {
  tensor original = s->tensors[tensor_id].definition;
  return add_temporary(s, arena_format(s->arena, "%s.%s", original.name, kind), original.type,
                       extents ? extents : &original.shape);
}

static stage copy_of(const schedule *s, int from, int to) {
  return (stage){1, {to}, {element_of(s, from)}, s->tensors[to].definition.shape};
}

void schedule_inline(schedule *s, int stage_id) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  if (st->definition.combiner)
    REFUSE(s, "t%d is a reduction, which cannot be inlined", stage_id);
  require_temporary(s, st);
  require_fresh(s, st);
  int at = stage_index(s, st);
  remove_stage(s, st);
  for (int i = at; i < s->stage_count; i++)
    expand(s, s->stages[i], (expansion){stage_id, st->definition.values[0]});
  check_placement(s);
  RECORD(s, DO_INLINE, NULL, stage_id);
}

void schedule_compute_at(schedule *s, int stage_id, int host, int loop_id) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  require_temporary(s, st);
  require_loop(s, schedule_stage(s, host), loop_id);
  if (stage_index(s, schedule_stage(s, host)) <= stage_index(s, st))
    REFUSE(s, "t%d can only be computed in a later stage, which t%d is not", stage_id, host);
  st->place = (place){host, loop_id};
  check_placement(s);
  RECORD(s, DO_COMPUTE_AT, NULL, stage_id, host, loop_id);
}

int schedule_cache_read(schedule *s, int stage_id, int tensor_id) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  if (!stage_reads(&st->definition, tensor_id))
    REFUSE(s, "t%d does not read t%d", stage_id, tensor_id);
  int cached = add_twin(s, tensor_id, "copy", NULL);
  stage copy = copy_of(s, tensor_id, cached);
  add_stage(s, &copy, st);
  expand(s, st, (expansion){tensor_id, element_of(s, cached)});
  check_placement(s);
  RECORD(s, DO_CACHE_READ, arena_format(s->arena, "t%d", cached), stage_id, tensor_id);
  return cached;
}

int schedule_cache_write(schedule *s, int stage_id) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  require_fresh(s, st);
  stage original = st->definition, local = original;
  for (int i = 0; i < local.width; i++)
    local.results[i] = add_twin(s, original.results[i], "local", NULL);
  add_stage(s, &local, st);
  for (int i = 1; i < local.width; i++) {
    stage copy = copy_of(s, local.results[i], original.results[i]);
    add_stage(s, &copy, st);
  }
  stage copy = copy_of(s, local.results[0], stage_id);
  redefine_stage(s, st, &copy);
  RECORD(s, DO_CACHE_WRITE, arena_format(s->arena, "t%d", local.results[0]), stage_id);
  return local.results[0];
}

stage partial_stage(arena *a, const stage *whole, int axis, int64_t factor, kept_part kept) {
  int rank = whole->space.rank, new_axis = kept == KEEP_OUTER ? 0 : rank;
  int64_t extent = stage_axis_extent(whole, axis), blocks = ceil_div(extent, factor);
  stage partial = *whole;
  partial.space.rank++;
  partial.space.extents[new_axis] = kept == KEEP_OUTER ? blocks : factor;
  partial.reduction.extents[axis - rank] = kept == KEEP_OUTER ? factor : blocks;

  const expr *axes[MAX_AXES];
  for (int d = 0; d < stage_axis_count(whole); d++) {
    axes[d] = expr_axis(a, d + (d >= new_axis));
    if (d < rank)
      partial.space.extents[d + (d >= new_axis)] = whole->space.extents[d];
  }
  const expr *moved = expr_axis(a, new_axis);
  axes[axis] = kept == KEEP_OUTER ? expr_scale_add(a, moved, factor, axes[axis])
                                  : expr_scale_add(a, axes[axis], factor, moved);
  for (int i = 0; i < whole->width; i++) {
    partial.values[i] = expr_substitute(a, whole->values[i], stage_axis_count(whole), axes);
    if (extent % factor)
      partial.values[i] = expr_select(a, expr_by(a, OP_LT, axes[axis], extent), partial.values[i],
                                      whole->combiner->identity[i]);
  }
  return partial;
}

int schedule_rfactor(schedule *s, int stage_id, int axis, int64_t factor, kept_part kept) {
  arena *a = s->arena;
  scheduled_stage *st = schedule_stage(s, stage_id);
  require_fresh(s, st);
  require_loop(s, st, axis);
  stage final = st->definition;
  int rank = final.space.rank;
  if (axis < rank)
    REFUSE(s, "loop l%d of t%d is not a reduction", axis, stage_id);
  if (factor < 1 || factor > MAX_ELEMENTS || rank == MAX_RANK)
    REFUSE(s, "t%d, of rank %d, cannot be factored by %lld", stage_id, rank, (long long)factor);

  stage partial = partial_stage(a, &final, axis, factor, kept);
  const expr *indices[MAX_RANK];
  for (int d = 0; d <= rank; d++)
    indices[d] = expr_axis(a, kept == KEEP_INNER ? d : d ? d - 1 : rank);
  for (int i = 0; i < final.width; i++) {
    partial.results[i] = add_twin(s, final.results[i], "partial", &partial.space);
    final.values[i] = expr_load(a, final.values[i]->type, partial.results[i], rank + 1, indices);
  }
  final.reduction = (shape){1, {partial.space.extents[kept == KEEP_OUTER ? 0 : rank]}};
  add_stage(s, &partial, st);
  redefine_stage(s, st, &final);
  RECORD(s, DO_RFACTOR, arena_format(a, "t%d", partial.results[0]), stage_id, axis, factor, kept);
  return partial.results[0];
}
