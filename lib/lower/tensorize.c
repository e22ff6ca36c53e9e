/* Replaces each full tile of an intrinsic's loops by a call on vectors. */
#include "lower/widen.h"

typedef struct tile {
  const intrinsic *intrinsic;
  int variables[MAX_AXES]; /* of each of the description's axes */
  const statement *write;
} tile;

/* False for a remainder, whose loops are shorter or guarded. */
static bool find_full_tile(const statement *s, const scope *at, tile *t) {
  t->intrinsic = intrinsic_numbered(at->kernel->intrinsics, s->intrinsic);
  const stage *described = t->intrinsic->description->stages;
  for (int axis = 0; axis < stage_axis_count(described); axis++, s = s->children[0]) {
    if (s->kind != STATEMENT_LOOP || s->value->op != OP_CONSTANT ||
        s->value->integer != stage_axis_extent(described, axis))
      return false;
    t->variables[axis] = s->id;
  }
  t->write = s;
  return s->kind == STATEMENT_WRITE;
}

/* The values of `e` over these of the description's axes, in row-major order. */
static const expr *vector_over(arena *a, const scope *at, const tile *t, const expr *e, int count,
                               const expr *const *axes) {
  int lane = at->kernel->variable_count++;
  int64_t lanes = 1;
  for (int d = count - 1; d >= 0; d--) {
    int axis = (int)axes[d]->id;
    int64_t extent = stage_axis_extent(t->intrinsic->description->stages, axis);
    const expr *above = expr_by(a, OP_FLOOR_DIV, expr_axis(a, lane), lanes);
    e = expr_replace_variable(a, e, t->variables[axis], expr_by(a, OP_FLOOR_MOD, above, extent));
    lanes *= extent;
  }
  scope inside = *at;
  inside.known = assume_range(a, at->known, expr_axis(a, lane), 0, lanes - 1);
  return widen_value(a, simplify(a, inside.known, e), &inside, lane, (int)lanes);
}

static const statement *call_on_tile(arena *a, const scope *at, const tile *t) {
  const intrinsic *i = t->intrinsic;
  const stage *described = i->description->stages;
  const expr *value = t->write->value, *operands[MAX_INTRINSIC_INPUTS + 1], *axes[MAX_RANK];
  const expr *place = expr_read(a, value->type, 1, t->write->id, t->write->offset, NULL);
  /* A fold's write has the result so far on one side, and the term on the other. */
  if (described->combiner && value->count == 2)
    value = value->args[expr_equal(value->args[0], place)];
  if (!intrinsic_matches(i, value, t->variables, operands))
    arena_fail(a, TS_ERROR_INVALID,
               "an operand moves along a loop that its counterpart in the intrinsic %s does not",
               i->name);

  int count = 0;
  for (; count < i->input_count; count++)
    operands[count] =
        vector_over(a, at, t, operands[count], i->loads[count]->count, i->loads[count]->args);
  for (int d = 0; d < MAX_RANK; d++)
    axes[d] = expr_axis(a, d);
  place = vector_over(a, at, t, place, described->space.rank, axes);
  if (described->combiner)
    operands[count++] = place;
  const expr *call = expr_make(a, OP_CALL, place->type, place->lanes, i->number, count, operands);
  return statement_write(a, t->write->id, place->args[0], call, NULL);
}

const statement *call_intrinsics(arena *a, const statement *s, const scope *at) {
  if (!at->kernel->intrinsics)
    return s;
  if (s->kind != STATEMENT_LOOP || s->loop != LOOP_INTRINSIC)
    return map_in_scope(a, s, at, call_intrinsics);
  tile t;
  if (find_full_tile(s, at, &t))
    return call_on_tile(a, at, &t);
  return map_in_scope(a, statement_loop(a, LOOP_SERIAL, s->id, s->value, s->children[0]), at,
                      call_intrinsics);
}
