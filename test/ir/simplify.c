/* The simplifier keeps an index's value, bounds it soundly, and finds the forms that lowering
 * needs. */
#include "ir/simplify.h"
#include "base/random.h"
#include "ir/program.h"
#include "ir/scalar.h"
#include "support/testing.h"

enum { VARIABLES = 3 };

static int64_t evaluate(const expr *e, const int64_t *values) {
  if (!e->count)
    return e->op == OP_CONSTANT ? e->integer : values[e->id];
  scalar x = {evaluate(e->args[0], values)};
  if (e->op == OP_SELECT)
    return evaluate(e->args[x.integer ? 1 : 2], values);
  if (e->count == 1)
    return scalar_unary(e->op, e->type, x).integer;
  return scalar_binary(e->op, e->args[0]->type, x, (scalar){evaluate(e->args[1], values)}).integer;
}

static const char *text_of(arena *a, const expr *e) { return expr_text(a, e, NULL); }

static const expr *random_index(arena *a, random_state *r, int depth);

static const expr *random_condition(arena *a, random_state *r, int depth) {
  int64_t kind = random_below(r, depth > 1 ? 7 : 4);
  if (kind == 6)
    return expr_unary(a, OP_NOT, random_condition(a, r, depth - 1));
  const expr *(*operand)(arena *, random_state *, int) = kind < 4 ? random_index : random_condition;
  const expr *x = operand(a, r, depth - 1);
  return expr_binary(a, kind < 4 ? OP_EQ + kind : OP_AND + kind - 4, x, operand(a, r, depth - 1));
}

/* Now and then a constant is huge, so that the arithmetic wraps. */
static const expr *random_constant(arena *a, random_state *r) {
  static const int64_t huge[] = {INT64_MAX, INT64_MIN, INT64_MAX / 3, (int64_t)1 << 61};
  return expr_index(a, random_below(r, 40) ? random_below(r, 20) - 3 : huge[random_below(r, 4)]);
}

static const expr *random_index(arena *a, random_state *r, int depth) {
  static const opcode ops[] = {OP_ADD, OP_ADD,       OP_ADD,       OP_SUB, OP_MUL,
                               OP_MUL, OP_FLOOR_DIV, OP_FLOOR_MOD, OP_DIV, OP_MIN,
                               OP_MAX, OP_AND,       OP_SELECT,    OP_ABS};
  if (depth <= 0 || !random_below(r, 8))
    return random_below(r, 4) ? expr_axis(a, (int)random_below(r, VARIABLES))
                              : random_constant(a, r);
  opcode op = ops[random_below(r, COUNT_OF(ops))];
  const expr *x = random_index(a, r, depth - 1);
  if (op == OP_ABS)
    return expr_unary(a, random_below(r, 2) ? OP_ABS : OP_NEG, x);
  bool by_constant = op >= OP_MUL && op <= OP_FLOOR_MOD && random_below(r, 8);
  const expr *y = by_constant ? random_constant(a, r) : random_index(a, r, depth - 1);
  return op == OP_SELECT ? expr_select(a, random_condition(a, r, 2), x, y)
                         : expr_binary(a, op, x, y);
}

static void check_index(arena *a, void *seed) {
  random_state r = {*(uint64_t *)seed};
  shape box = {VARIABLES};
  for (int v = 0; v < VARIABLES; v++)
    box.extents[v] = 1 + random_below(&r, 7);
  const expr *given = random_condition(a, &r, 3), *e = random_index(a, &r, 5);
  const facts *known = assume(a, assume_axes(a, NULL, 0, &box), given, true);
  const expr *simple = simplify(a, known, e);
  interval range = bounds(a, known, e);
  for (int64_t i = 0; i < shape_elements(&box); i++) {
    int64_t values[] = {i % box.extents[0], i / box.extents[0] % box.extents[1],
                        i / box.extents[0] / box.extents[1]};
    int64_t value = evaluate(e, values);
    if (evaluate(given, values) &&
        (evaluate(simple, values) != value || value < range.low || value > range.high))
      fail_msg("seed %llu: given %s, %s became %s", (unsigned long long)*(uint64_t *)seed,
               text_of(a, given), text_of(a, e), text_of(a, simple));
  }
}

TEST(random_indices_keep_their_values_and_lie_in_their_bounds) {
  for (uint64_t seed = 0; seed < SWEPT(40000, 4000); seed++)
    assert_succeeds(check_index, &seed);
}

static void assert_becomes(arena *a, const shape *box, const expr *e, const expr *expected) {
  assert_string_equal(text_of(a, simplify(a, assume_axes(a, NULL, 0, box), e)),
                      text_of(a, expected));
}

ARENA_TEST(a_reshape_and_its_inverse_cancel) {
  const expr *flat = expr_axis(a, 0), *rows = expr_by(a, OP_FLOOR_DIV, flat, 5);
  const expr *joined = expr_scale_add(
      a, expr_scale_add(a, expr_by(a, OP_FLOOR_DIV, rows, 7), 7, expr_by(a, OP_FLOOR_MOD, rows, 7)),
      5, expr_by(a, OP_FLOOR_MOD, flat, 5));
  assert_becomes(a, &(shape){1, {105}}, joined, flat);
}

ARENA_TEST(a_lane_passes_through_a_blocked_layout) {
  const expr *tile = expr_axis(a, 0), *lane = expr_axis(a, 1);
  const expr *index = expr_scale_add(a, tile, 48, lane), *thrice = expr_by(a, OP_MUL, tile, 3);
  shape box = {2, {10, 16}};
  assert_becomes(a, &box, expr_by(a, OP_FLOOR_DIV, index, 32), expr_by(a, OP_FLOOR_DIV, thrice, 2));
  assert_becomes(a, &box, expr_by(a, OP_FLOOR_MOD, index, 32),
                 expr_scale_add(a, expr_by(a, OP_FLOOR_MOD, thrice, 2), 16, lane));
}

ARENA_TEST(a_short_tile_has_the_size_of_the_remainder) {
  const facts *known = assume_axes(a, NULL, 0, &(shape){2, {3, 16}});
  const expr *done = expr_scale_add(a, expr_axis(a, 0), 96, expr_by(a, OP_MUL, expr_axis(a, 1), 6));
  const expr *left = expr_binary(a, OP_SUB, expr_index(a, 251), done);
  known = assume(a, known, expr_by(a, OP_LT, done, 251), true);
  interval size = bounds(a, assume(a, known, expr_by(a, OP_LT, left, 6), true), left);
  assert_int_equal(size.low, 5);
  assert_int_equal(size.high, 5);
}

ARENA_TEST(nothing_is_proved_of_a_value_that_may_wrap) {
  const expr *loaded = expr_load(a, TS_I64, 0, 0, NULL);
  assert_false(prove(a, NULL, expr_binary(a, OP_LT, loaded, expr_by(a, OP_ADD, loaded, 1))));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_indices_keep_their_values_and_lie_in_their_bounds),
      cmocka_unit_test(a_reshape_and_its_inverse_cancel),
      cmocka_unit_test(a_lane_passes_through_a_blocked_layout),
      cmocka_unit_test(a_short_tile_has_the_size_of_the_remainder),
      cmocka_unit_test(nothing_is_proved_of_a_value_that_may_wrap),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
