/* The stages that the builder makes, and the values that they give. */
#include "support/building.h"
#include "support/testing.h"

#include <math.h>

static void assert_prints(arena *a, ts_builder *b, const char *expected) {
  char *text;
  assert_int_equal(ts_program_print(finish_in(a, b), &text, NULL), TS_OK);
  arena_defer(a, ts_free, text);
  assert_string_equal(text, expected);
}

/* Makes the tensor the only output, of a program with at most one input. */
static const ts_program *finish_with(arena *a, ts_builder *b, ts_tensor result) {
  ts_output(b, "y", result);
  return finish_in(a, b);
}

static const void *run(arena *a, const ts_program *p, const void *input) {
  void *output = arena_alloc(a, ts_program_output(p, 0)->bytes, 1);
  assert_int_equal(ts_program_interpret(p, &input, &output, NULL), TS_OK);
  return output;
}

#define ASSERT_ELEMENTS(actual, type, ...)                                                         \
  assert_memory_equal(actual, ((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}))

ARENA_TEST(a_reduction_that_is_the_whole_value_is_one_stage) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(2, 3)), w = ts_input(b, "w", TS_F32, SHAPE(3, 4));
  ts_expr i = ts_axis(b, 2), j = ts_axis(b, 4), r = ts_axis(b, 3), unit = ts_axis(b, 1);
  ts_output(
      b, "y",
      TS_COMPUTE(b, TS_SUM(b, ts_mul(b, TS_AT(b, x, i, r), TS_AT(b, w, r, j)), r), j, unit, i));
  assert_prints(a, b,
                "input x: f32[2, 3]\n"
                "input w: f32[3, 4]\n"
                "output y: f32[i0 < 4, i1 < 1, i2 < 2] = sum(r0 < 3) x[i2, r0] * w[r0, i0]\n");
}

ARENA_TEST(an_inner_reduction_is_one_stage_with_its_axes_in_its_users_order) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(2, 3, 4));
  ts_expr i = ts_axis(b, 2), j = ts_axis(b, 3), k = ts_axis(b, 4), element = TS_AT(b, x, i, j, k);
  ts_expr top = ts_reduce(b, TS_MAX, element, TS_LIST(j));
  ts_output(b, "y", TS_COMPUTE(b, ts_sub(b, element, top), k, j, i));
  ts_output(b, "z", TS_COMPUTE(b, top, i, k));
  assert_prints(a, b,
                "input x: f32[2, 3, 4]\n"
                "t1: f32[i0 < 4, i1 < 2] = max(r0 < 3) x[i1, r0, i0]\n"
                "output y: f32[i0 < 4, i1 < 3, i2 < 2] = x[i2, i1, i0] - t1[i0, i2]\n"
                "output z: f32[i0 < 2, i1 < 4] = t1[i1, i0]\n");
}

ARENA_TEST(an_output_that_is_no_temporary_is_copied) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I8, SHAPE(2));
  ts_tensor one = ts_compute(b, ts_int(b, TS_BOOL, 1), 0, NULL);
  ts_output(b, "a", one);
  ts_output(b, "b", one);
  ts_output(b, "c", x);
  ts_output(b, "d", ts_constant(b, "k", TS_U8, 0, NULL, (uint8_t[]){7}));
  assert_prints(a, b,
                "input x: i8[2]\n"
                "constant k: u8[]\n"
                "output a: bool[] = true\n"
                "output b: bool[] = a[]\n"
                "output c: i8[i0 < 2] = x[i0]\n"
                "output d: u8[] = k[]\n");
}

ARENA_TEST(what_no_output_needs_is_dropped_but_for_inputs) {
  ts_builder *b = ts_builder_create();
  ts_tensor k = ts_constant(b, "k", TS_F32, SHAPE(1, 1), (float[]){1});
  ts_matmul(b, ts_input(b, "unused", TS_F32, SHAPE(1)), k);
  ts_tensor x = ts_input(b, "x", TS_I64, SHAPE(2));
  ts_expr i = ts_axis(b, 2);
  builder_label(b, "/layer \"1\"\n", "node");
  ts_tensor above = TS_COMPUTE(b, ts_binary(b, TS_GT, TS_AT(b, x, i), i), i);
  ts_output(b, "y", ts_compute(b, ts_reduce(b, TS_OR, TS_AT(b, above, i), TS_LIST(i)), 0, NULL));
  assert_prints(a, b,
                "input unused: f32[1]\n"
                "input x: i64[2]\n"
                "\"/layer \\\"1\\\"\\x0a\": bool[i0 < 2] = i0 < x[i0]\n"
                "output y: bool[] = or(r0 < 2) \"/layer \\\"1\\\"\\x0a\"[r0]\n");
}

ARENA_TEST(each_fold_gives_its_value_and_its_identity_when_empty) {
  static const struct {
    ts_op op;
    int8_t value, identity;
  } folds[] = {{TS_ADD, 16, 0}, {TS_MUL, 126, 1}, {TS_MIN, 3, 127}, {TS_MAX, 7, -128},
               {TS_AND, 2, -1}, {TS_OR, 7, 0},    {TS_XOR, 2, 0}};
  for (int n = 0; n < 2 * COUNT_OF(folds); n++) {
    ts_builder *b = ts_builder_create();
    ts_expr r = ts_axis(b, n % 2 ? 3 : 0), element = TS_AT(b, ts_input(b, "x", TS_I8, SHAPE(3)), r);
    ts_tensor y = ts_compute(b, ts_reduce(b, folds[n / 2].op, element, TS_LIST(r)), 0, NULL);
    ASSERT_ELEMENTS(run(a, finish_with(a, b, y), (int8_t[]){6, 3, 7}), int8_t,
                    n % 2 ? folds[n / 2].value : folds[n / 2].identity);
  }
}

ARENA_TEST(halves_accumulate_in_f32) {
  ts_builder *b = ts_builder_create();
  ts_expr r = ts_axis(b, 4096);
  ts_tensor y = ts_compute(b, TS_SUM(b, ts_float(b, TS_F16, 1), r), 0, NULL);
  ASSERT_ELEMENTS(run(a, finish_with(a, b, y), NULL), uint16_t, 0x6c00);
}

ARENA_TEST(bytes_that_are_widened_first_sum_without_saturating) {
  ts_builder *b = ts_builder_create();
  ts_expr r = ts_axis(b, 64);
  ts_expr product = ts_mul(b, ts_cast(b, TS_I32, ts_int(b, TS_U8, 255)),
                           ts_cast(b, TS_I32, ts_int(b, TS_I8, 127)));
  ts_tensor y = ts_compute(b, TS_SUM(b, product, r), 0, NULL);
  ASSERT_ELEMENTS(run(a, finish_with(a, b, y), NULL), int32_t, 2072640);
}

ARENA_TEST(a_loaded_index_is_clamped) {
  ts_builder *b = ts_builder_create();
  ts_tensor table = ts_constant(b, "table", TS_F32, SHAPE(3), (float[]){10, 20, 30});
  ts_expr i = ts_axis(b, 4), index = TS_AT(b, ts_input(b, "x", TS_I64, SHAPE(4)), i);
  const ts_program *p = finish_with(a, b, TS_COMPUTE(b, TS_AT(b, table, index), i));
  ASSERT_ELEMENTS(run(a, p, (int64_t[]){1, INT64_MIN, 3, INT64_MAX}), float, 20, 10, 30, 30);
}

ARENA_TEST(argmax_gives_the_first_of_equal_elements) {
  ts_builder *b = ts_builder_create();
  ts_expr i = ts_axis(b, 2), r = ts_axis(b, 3), best[2];
  build_argmax(b, TS_F32, TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(2, 3)), i, r), r, best);
  const ts_program *p = finish_with(a, b, TS_COMPUTE(b, best[1], i));
  assert_int_equal(p->program->stage_count, 1);
  ASSERT_ELEMENTS(run(a, p, (float[]){1, 5, 5, -3, -4, -2}), int64_t, 1, 2);
}

ARENA_TEST(a_maximum_is_nan_wherever_the_nan_stands) {
  enum { COUNT = 37 };
  ts_builder *b = ts_builder_create();
  ts_expr r = ts_axis(b, COUNT), element = TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(COUNT)), r);
  ts_expr top = ts_reduce(b, TS_MAX, ts_max(b, element, ts_float(b, TS_F32, 0)), TS_LIST(r));
  const ts_program *p = finish_with(a, b, ts_compute(b, top, 0, NULL));
  for (int at = 0; at < COUNT; at++) {
    float x[COUNT] = {0};
    x[at] = NAN;
    assert_true(isnan(*(const float *)run(a, p, x)));
  }
}

ARENA_TEST(a_softmax_of_nested_reductions_handles_extreme_rows) {
  ts_builder *b = ts_builder_create();
  ts_expr i = ts_axis(b, 3), j = ts_axis(b, 2),
          x = TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(3, 2)), i, j);
  ts_expr weight = ts_unary(b, TS_EXP, ts_sub(b, x, ts_reduce(b, TS_MAX, x, TS_LIST(j))));
  const ts_program *p =
      finish_with(a, b, TS_COMPUTE(b, ts_div(b, weight, TS_SUM(b, weight, j)), i, j));
  const float *y = run(a, p, (float[]){10000, 10000, -INFINITY, 3, -INFINITY, -INFINITY});
  assert_int_equal(p->program->stage_count, 3);
  ASSERT_ELEMENTS(y, float, 0.5F, 0.5F, 0, 1);
  assert_true(isnan(y[4]) && isnan(y[5]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_reduction_that_is_the_whole_value_is_one_stage),
      cmocka_unit_test(an_inner_reduction_is_one_stage_with_its_axes_in_its_users_order),
      cmocka_unit_test(an_output_that_is_no_temporary_is_copied),
      cmocka_unit_test(what_no_output_needs_is_dropped_but_for_inputs),
      cmocka_unit_test(each_fold_gives_its_value_and_its_identity_when_empty),
      cmocka_unit_test(halves_accumulate_in_f32),
      cmocka_unit_test(bytes_that_are_widened_first_sum_without_saturating),
      cmocka_unit_test(a_loaded_index_is_clamped),
      cmocka_unit_test(argmax_gives_the_first_of_equal_elements),
      cmocka_unit_test(a_maximum_is_nan_wherever_the_nan_stands),
      cmocka_unit_test(a_softmax_of_nested_reductions_handles_extreme_rows),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
