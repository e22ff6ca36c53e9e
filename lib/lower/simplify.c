/* Simplifies statements by what is known of the variables where they stand. */
#include "ir/facts.h"
#include "lower/passes.h"

const statement *loop_iteration(arena *a, const statement *loop, int64_t value) {
  const expr *number = expr_index(a, value);
  return statement_guarded(a, expr_binary(a, OP_LT, number, loop->value),
                           statement_replace_variable(a, loop->children[0], loop->id, number));
}

static bool is_constant(const expr *e, bool truth) {
  return e && e->op == OP_CONSTANT && e->integer == truth;
}

static const expr *drop_true_mask(arena *a, const expr *e, __attribute__((unused)) void *data) {
  if (e->op == OP_READ && is_constant(read_mask(e), true))
    return expr_read(a, e->type, e->lanes, (int)e->id, e->args[0], NULL);
  return e;
}

static const expr *simplify_expr(arena *a, const expr *e, void *known) {
  e = simplify(a, known, e);
  return e->reads ? expr_rewrite(a, e, drop_true_mask, NULL) : e;
}

const statement *simplify_statement(arena *a, const statement *s, const scope *at) {
  s = statement_map_exprs(a, s, simplify_expr, (void *)at->known);
  if (s->kind == STATEMENT_IF && s->value->op == OP_CONSTANT)
    return simplify_statement(a, s->children[s->value->integer ? 0 : 1], at);
  if (s->kind == STATEMENT_LOOP) {
    int64_t longest = index_bounds(a, at->known, s->value).high;
    if (longest <= 0)
      return statement_nothing();
    if (longest == 1)
      return simplify_statement(a, loop_iteration(a, s, 0), at);
  }
  s = map_in_scope(a, s, at, simplify_statement);
  for (int i = 0; i < s->count; i++)
    if (!statement_is_nothing(s->children[i]))
      return s;
  return s->count ? statement_nothing() : s;
}
