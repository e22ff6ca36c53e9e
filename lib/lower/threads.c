/* Replaces each bound loop by the one iteration that falls to the thread. */
#include "lower/passes.h"

/* The last three bound loops around a place, and whether their iterations have kept together since.
 */
typedef struct warp {
  const statement *loops[3];
  bool has_parted, warps_have_parted;
} warp;

static const expr *iteration_of(arena *a, struct bound b) {
  const expr *above = expr_by(a, OP_FLOOR_DIV, expr_axis(a, THREAD_VARIABLE), b.stride);
  return b.is_outermost ? above : expr_by(a, OP_FLOOR_MOD, above, b.width);
}

/* The lanes fold their terms by exchanges, and the first folds that into the result. */
static const statement *fold_across(arena *a, const statement *loop, const scope *at) {
  const statement *write = loop->children[0];
  const expr *lane = expr_axis(a, loop->id), *has_term = expr_binary(a, OP_LT, lane, loop->value);
  if (write->kind == STATEMENT_IF) {
    has_term = expr_both(a, has_term, write->value);
    write = write->children[0];
  }
  opcode op = write->value->op;
  ts_type type = write->value->type;
  int id = at->kernel->register_count++, count = 0;
  const expr *own = expr_register(a, type, 1, id), *width = expr_index(a, loop->bound.width);
  const statement **steps = NULL;
  PUSH(a, steps, count, statement_set(a, id, combiner_of(a, op, type)->identity[0]));
  PUSH(a, steps, count,
       statement_guarded(a, has_term, statement_set(a, id, write->value->args[1])));
  for (int bit = loop->bound.width / 2; bit; bit /= 2) {
    const expr *other = expr_make(a, OP_SHUFFLE, type, 1, bit, 2, (const expr *[]){own, width});
    PUSH(a, steps, count, statement_set(a, id, expr_binary(a, op, own, other)));
  }
  const statement *finish = statement_write(a, write->id, write->offset,
                                            expr_binary(a, op, write->value->args[0], own), NULL);
  PUSH(a, steps, count, statement_guarded(a, expr_by(a, OP_LT, lane, 1), finish));
  return statement_block(a, count, steps);
}

static bool parts_threads(arena *a, const warp *w, int first, const statement *s, const scope *at) {
  const expr *test = s->kind == STATEMENT_IF || s->kind == STATEMENT_LOOP
                         ? simplify(a, at->known, s->value)
                         : NULL;
  for (int i = first; test && i < COUNT_OF(w->loops); i++)
    if (w->loops[i] && expr_uses(test, w->loops[i]->id))
      return true;
  return false;
}

static const statement *map(arena *a, const statement *s, const scope *at, warp w) {
  bool is_loop = s->kind == STATEMENT_LOOP, is_bound = is_loop && s->loop == LOOP_THREADS;
  if (is_loop &&
      ((s->loop == LOOP_MMA && w.has_parted) || (s->loop == LOOP_WGMMA && w.warps_have_parted)))
    arena_fail(a, TS_ERROR_INVALID, "an mma needs all the threads of a warp, with no remainder");
  if (is_loop && s->loop == LOOP_MMA)
    return lower_mma(a, s, at, w.loops + 1);
  if (is_loop && s->loop == LOOP_WGMMA)
    return lower_wgmma(a, s, at, w.loops);
  w.has_parted |= parts_threads(a, &w, 1, s, at);
  w.warps_have_parted |= parts_threads(a, &w, 0, s, at);
  if (is_bound)
    w = (warp){{w.loops[1], w.loops[2], s}, w.has_parted, w.warps_have_parted};
  const statement **mapped = NEW_ARRAY(a, const statement *, s->count);
  for (int i = 0; i < s->count; i++) {
    scope inside = scope_inside(a, at, s, i);
    mapped[i] = map(a, s->children[i], &inside, w);
  }
  if (!is_bound)
    return statement_with_children(a, s, mapped);
  const statement *body =
      s->bound.reduces
          ? fold_across(a, s, at)
          : statement_guarded(a, expr_binary(a, OP_LT, expr_axis(a, s->id), s->value), mapped[0]);
  return statement_replace_variable(a, body, s->id, iteration_of(a, s->bound));
}

const statement *map_threads(arena *a, const statement *s, const scope *at) {
  return map(a, s, at, (warp){0});
}
