/* Tracks what bindings, loops and tests say about the variables, as a pass walks inwards. */
#include "ir/facts.h"
#include "lower/passes.h"

const facts *assume_bindings(arena *a, const loop_kernel *k) {
  const facts *known = NULL;
  for (int i = 0; i < k->binding_count; i++)
    known = assume_range(a, known, expr_axis(a, i), 0, k->bindings[i].most);
  return known;
}

scope scope_inside(arena *a, const scope *at, const statement *s, int child) {
  scope inside = *at;
  if (s->kind == STATEMENT_IF)
    inside.known = learn(a, at->known, s->value, child == 0);
  if (s->kind == STATEMENT_LOOP) {
    const expr *variable = expr_axis(a, s->id);
    interval range = {0, index_bounds(a, at->known, s->value).high - 1};
    inside.known = learn_range(a, at->known, variable, range);
    inside.known = learn(a, inside.known, expr_binary(a, OP_LT, variable, s->value), true);
    inside.variable = s->id;
  }
  return inside;
}

const statement *map_in_scope(arena *a, const statement *s, const scope *at, pass_function *pass) {
  const statement **children = NEW_ARRAY(a, const statement *, s->count);
  for (int i = 0; i < s->count; i++) {
    scope inside = scope_inside(a, at, s, i);
    children[i] = pass(a, s->children[i], &inside);
  }
  return statement_with_children(a, s, children);
}
