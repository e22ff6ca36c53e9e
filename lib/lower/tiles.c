/* Separates full tiles from remainders, so that unrolled and vector loops have constant extents. */
#include "base/integer.h"
#include "ir/facts.h"
#include "lower/passes.h"

/* Each separation may double the code, so few are nested, and a remainder gets copies of its own
 * only if it has very few sizes. Any other keeps its tests and masks. */
enum { MAX_NESTED_SEPARATIONS = 5, MAX_REMAINDER_SIZES = 2 };

/* The condition under which this extent, or a part of it, is as large as it can be. */
static const expr *fullness(arena *a, const facts *known, const expr *extent, int variable) {
  int64_t full = index_bounds(a, known, extent).high;
  if (extent->op == OP_MIN) {
    for (const expr *rest = extent; rest; rest = rest->op == OP_MIN ? rest->args[0] : NULL) {
      const expr *part = rest->op == OP_MIN ? rest->args[1] : rest;
      if (part->last_variable <= variable && index_bounds(a, known, part).low < full)
        return expr_binary(a, OP_LE, expr_index(a, full), part);
    }
    return NULL;
  }
  linear sum = linear_of(a, extent);
  interval range = linear_bounds(a, known, &sum);
  if (extent->last_variable > variable || range.low == full || full < 1 ||
      (full - max64(range.low, 1)) / linear_step(&sum) >= MAX_REMAINDER_SIZES)
    return NULL;
  return expr_binary(a, OP_LE, expr_index(a, full), extent);
}

/* Finds a tile under `s` whose size the variables up to `variable` decide. */
static const expr *find_test(arena *a, const statement *s, const scope *at, int variable) {
  const expr *test = NULL;
  if (s->kind == STATEMENT_LOOP && s->loop != LOOP_SERIAL && s->value->op != OP_CONSTANT)
    test = fullness(a, at->known, s->value, variable);
  for (int i = 0; !test && i < s->count; i++) {
    if (s->children[i]->count) {
      scope inside = scope_inside(a, at, s, i);
      test = find_test(a, s->children[i], &inside, variable);
    }
  }
  return test;
}

static const statement *separate_here(arena *a, const statement *s, const scope *at, int budget);

/* A test that fails only in a loop's last iteration becomes a shorter loop, and that iteration. */
static const statement *peel_remainder(arena *a, const statement *loop, const scope *at) {
  const statement *test = loop->children[0];
  if (test->kind != STATEMENT_IF || loop->value->op != OP_CONSTANT)
    return loop;
  scope inside = scope_inside(a, at, loop, 0);
  const expr *last = expr_index(a, loop->value->integer - 1);
  const expr *is_last = expr_binary(a, OP_EQ, expr_axis(a, loop->id), last);
  if (!prove(a, scope_inside(a, &inside, test, 1).known, is_last) ||
      !prove(a, scope_inside(a, &inside, test, 0).known, expr_unary(a, OP_NOT, is_last)))
    return loop;
  const statement *parts[] = {statement_loop(a, loop->loop, loop->id, last, test->children[0]),
                              statement_replace_variable(a, test->children[1], loop->id, last)};
  return simplify_statement(a, statement_block(a, 2, parts), at);
}

static const statement *separate_inside(arena *a, const statement *s, const scope *at, int budget) {
  const statement **children = NEW_ARRAY(a, const statement *, s->count);
  for (int i = 0; i < s->count; i++) {
    scope inside = scope_inside(a, at, s, i);
    children[i] = s->kind == STATEMENT_LOOP ? separate_here(a, s->children[i], &inside, budget)
                                            : separate_inside(a, s->children[i], &inside, budget);
  }
  s = statement_with_children(a, s, children);
  return s->kind == STATEMENT_LOOP ? peel_remainder(a, s, at) : s;
}

static const statement *separate_here(arena *a, const statement *s, const scope *at, int budget) {
  const expr *test = budget ? find_test(a, s, at, at->variable) : NULL;
  if (!test)
    return separate_inside(a, s, at, budget);
  const statement *both = simplify_statement(a, statement_if(a, test, s, s), at);
  if (both->kind != STATEMENT_IF)
    return separate_here(a, both, at, budget - 1);
  const statement *sides[2];
  for (int i = 0; i < 2; i++) {
    scope inside = scope_inside(a, at, both, i);
    sides[i] = separate_here(a, both->children[i], &inside, budget - 1);
  }
  return statement_with_children(a, both, sides);
}

const statement *separate_full_tiles(arena *a, const statement *s, const scope *at) {
  return separate_here(a, s, at, MAX_NESTED_SEPARATIONS);
}
