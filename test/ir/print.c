/* The text of expressions. */
#include "lower/loops.h"
#include "support/buffers.h"
#include "support/testing.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

static void assert_text(arena *a, const expr *e, const char *text) {
  assert_string_equal(expr_text(a, e, NULL), text);
}

ARENA_TEST(parentheses_stand_only_where_they_are_needed) {
  const expr *i = expr_axis(a, 0), *sum = expr_by(a, OP_ADD, i, 1);
  assert_text(a, expr_scale_add(a, sum, 2, i), "(v0 + 1) * 2 + v0");
  assert_text(a, expr_binary(a, OP_SUB, sum, sum), "v0 + 1 - (v0 + 1)");
  assert_text(a, expr_both(a, expr_by(a, OP_LT, sum, 3), expr_int(a, TS_BOOL, 1)),
              "v0 + 1 < 3 & true");
  assert_text(a, expr_cast(a, TS_U8, expr_load(a, TS_F32, 4, 1, &sum)), "u8(t4[v0 + 1])");
}

ARENA_TEST(constants_show_their_type_and_few_digits) {
  assert_text(a, expr_float(a, TS_F32, 0.1F), "0.1");
  assert_text(a, expr_float(a, TS_F32, -0.0), "-0.0");
  assert_text(a, expr_float(a, TS_F32, 1e30F), "1e+30");
  assert_text(a, expr_float(a, TS_F64, 0.1F), "f64(0.10000000149011612)");
  assert_text(a, expr_float(a, TS_F16, -INFINITY), "f16(-inf)");
  assert_text(a, expr_int(a, TS_U64, -1), "u64(18446744073709551615)");
}

ARENA_TEST(float_constants_read_back_exactly) {
  random_state r = {1};
  for (int i = 0; i < 2000; i++) {
    double wide = ldexp(random_unit(&r), (int)random_below(&r, 280) - 155);
    float narrow = (float)wide;
    assert_true(strtof(expr_text(a, expr_float(a, TS_F32, narrow), NULL), NULL) == narrow);
    assert_true(strtod(expr_text(a, expr_float(a, TS_F64, wide), NULL) + sizeof "f64", NULL) ==
                wide);
  }
}

ARENA_TEST(a_decimal_comma_changes_nothing) {
  assert_non_null(setlocale(LC_NUMERIC, "comma"));
  assert_string_equal(arena_format(a, "%.1f", 0.5), "0,5");
  assert_text(a, expr_float(a, TS_F32, -1.2345678F), "-1.2345678");
  assert_text(a, expr_float(a, TS_F32, 2.5e-20F), "2.5e-20");
  assert_non_null(setlocale(LC_NUMERIC, "C"));
}

ARENA_TEST(the_operations_of_the_loop_ir_print) {
  const expr *i = expr_axis(a, 2);
  const expr *mask = expr_make(a, OP_FIRST_LANES, TS_BOOL, 8, 0, 1, &i);
  const expr *sum =
      expr_binary(a, OP_ADD, expr_read(a, TS_F32, 8, 1, i, mask), expr_register(a, TS_F32, 8, 3));
  assert_text(a, expr_make(a, OP_FOLD_LANES, TS_F32, 1, OP_MAX, 1, &sum),
              "max_lanes(b1<8>[v2, first_lanes<8>(v2)] + r3)");
  assert_text(
      a,
      expr_binary(a, OP_MUL, expr_broadcast(a, i, 4), expr_make(a, OP_LANE, TS_I64, 4, 0, 0, NULL)),
      "broadcast<4>(v2) * lane<4>");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(parentheses_stand_only_where_they_are_needed),
      cmocka_unit_test(constants_show_their_type_and_few_digits),
      cmocka_unit_test(float_constants_read_back_exactly),
      cmocka_unit_test(a_decimal_comma_changes_nothing),
      cmocka_unit_test(the_operations_of_the_loop_ir_print),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
