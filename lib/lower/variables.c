/* Expresses a stage's axes in the variables of its loops, by undoing its splits and fusions. */
#include "base/integer.h"
#include "ir/linear.h"
#include "lower/nests.h"

int place_variable(const nests *all, place where) {
  const nest *host = all->producer[where.stage];
  return host->first_variable + stage_position(host->stage, where.loop);
}

/* The extent of every loop that the stage ever had. An empty axis counts as 1, which keeps the
 * arithmetic plain: no loop is built over it. */
static int64_t *loop_extents(arena *a, const nest *n) {
  const scheduled_stage *st = n->stage;
  int64_t *extents = NEW_ARRAY(a, int64_t, st->loop_count);
  for (int id = 0; id < st->loop_count; id++) {
    const loop *l = &st->loops[id];
    switch (l->origin) {
    case FROM_AXIS:
      extents[id] =
          max64(1, l->reduces ? stage_axis_extent(&st->definition, id) : n->region.extents[id]);
      break;
    case FROM_SPLIT_OUTER: extents[id] = ceil_div(extents[l->parent], l->factor); break;
    case FROM_SPLIT_INNER: extents[id] = min64(extents[l->parent], l->factor); break;
    case FROM_FUSION:
      if (extents[l->parent] > 16 * MAX_ELEMENTS / extents[l->other])
        arena_fail(a, TS_ERROR_LIMIT, "a fused loop of t%d is too long", stage_name(st));
      extents[id] = extents[l->parent] * extents[l->other];
      break;
    }
  }
  return extents;
}

static void constrain(arena *a, nest *n, const expr *value, int64_t limit) {
  if (bounds(a, n->known, value).high >= limit)
    PUSH(a, n->constraints, n->constraint_count, (constraint){value, limit});
}

/* Gives each loop that was replaced its value, from the values of those that replaced it. */
static void undo_primitives(arena *a, nest *n, const int64_t *extents, const expr **values) {
  for (int id = n->stage->loop_count - 1; id >= 0; id--) {
    const loop *l = &n->stage->loops[id];
    if (l->origin == FROM_SPLIT_OUTER) {
      values[l->parent] =
          simplify(a, n->known, expr_scale_add(a, values[id], extents[id + 1], values[id + 1]));
      constrain(a, n, values[l->parent], extents[l->parent]);
    } else if (l->origin == FROM_FUSION) {
      values[l->parent] =
          simplify(a, n->known, expr_by(a, OP_FLOOR_DIV, values[id], extents[l->other]));
      values[l->other] =
          simplify(a, n->known, expr_by(a, OP_FLOOR_MOD, values[id], extents[l->other]));
    }
  }
}

/* Whether it is select(x < n, term, identity), which every result's first term passes. */
static bool ends_early(arena *a, const stage *s) {
  const expr *value = s->values[0], *first[MAX_AXES] = {0};
  if (!s->combiner || s->width > 1 || value->op != OP_SELECT || value->args[0]->op != OP_LT ||
      value->args[0]->reads || !expr_is_index(value->args[0]->args[0]) ||
      value->args[0]->args[1]->op != OP_CONSTANT ||
      !expr_equal(value->args[2], s->combiner->identity[0]))
    return false;
  for (int axis = s->space.rank; axis < stage_axis_count(s); axis++)
    first[axis] = expr_index(a, 0);
  return prove(a, assume_axes(a, NULL, 0, &s->space),
               expr_substitute(a, value->args[0], MAX_AXES, first));
}

/* Such a test, as the last part of a split reduction has, costs nothing if it only shortens plain
 * loops over the terms. Gives the formula that is left. */
static const expr *shorten_terms(arena *a, nest *n, const expr *value) {
  const expr *position = simplify(a, n->known, value->args[0]->args[0]);
  linear sum = linear_of(a, position);
  for (int depth = 0; depth < n->stage->depth; depth++) {
    const loop *l = loop_at(n, depth);
    int64_t stride;
    if (!linear_stride(&sum, n->first_variable + depth, &stride) || stride < 0 ||
        (stride && (!l->reduces || (l->mark != MARK_NONE && l->mark != MARK_UNROLL))))
      return value;
  }
  constrain(a, n, position, value->args[0]->args[1]->integer);
  return value->args[1];
}

void assign_variables(arena *a, nests *all, nest *n) {
  const scheduled_stage *st = n->stage;
  const stage *definition = &st->definition;
  const int64_t *extents = loop_extents(a, n);
  const expr **values = NEW_ARRAY(a, const expr *, st->loop_count);
  /* The variable before the first is the stage's task, if none of its loops is parallel. */
  n->first_variable = all->kernel->variable_count + 1;
  all->kernel->variable_count += 1 + st->depth;
  for (int depth = 0; depth < st->depth; depth++) {
    const expr *variable = expr_axis(a, n->first_variable + depth);
    n->extents[depth] = extents[st->nest[depth]];
    n->known = assume_range(a, n->known, variable, 0, n->extents[depth] - 1);
    values[st->nest[depth]] = simplify(a, n->known, variable);
  }
  undo_primitives(a, n, extents, values);

  for (int axis = 0; axis < stage_axis_count(definition); axis++) {
    n->axes[axis] = values[axis];
    if (axis < n->region.rank && n->region.extents[axis] < definition->space.extents[axis]) {
      n->axes[axis] = simplify(a, n->known, expr_binary(a, OP_ADD, n->start[axis], values[axis]));
      constrain(a, n, n->axes[axis], definition->space.extents[axis]);
    }
  }
  for (int i = 0; i < definition->width; i++) {
    const expr *value =
        expr_substitute(a, definition->values[i], stage_axis_count(definition), n->axes);
    if (!all->on_gpu && !all->trimming && ends_early(a, definition))
      value = shorten_terms(a, n, value);
    n->values[i] = simplify(a, n->known, bind_sizes(a, all, value));
  }
}
