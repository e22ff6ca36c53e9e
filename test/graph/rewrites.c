/* What planning does to constants, scales and views. */
#include "graph/menu.h"
#include "plans.h"
#include "support/testing.h"

#include <math.h>

static int count_role(const program *p, tensor_role role) {
  int count = 0;
  for (int t = 0; t < p->tensor_count; t++)
    count += p->tensors[t].role == role;
  return count;
}

static ts_tensor input(ts_builder *b, uint32_t rank, const int64_t *extents) {
  return ts_input(b, "x", TS_F32, rank, extents);
}

static ts_tensor transpose(ts_builder *b, ts_tensor x) {
  const shape *s = &builder_tensor(b, x)->shape;
  ts_expr i = ts_axis(b, s->extents[0]), j = ts_axis(b, s->extents[1]);
  return TS_COMPUTE(b, TS_AT(b, x, i, j), j, i);
}

static ts_tensor flatten(ts_builder *b, ts_tensor x) {
  const shape *s = &builder_tensor(b, x)->shape;
  ts_expr i = ts_axis(b, shape_elements(s)), width = ts_index(b, s->extents[1]);
  ts_expr row = ts_binary(b, TS_FLOOR_DIV, i, width), column = ts_binary(b, TS_FLOOR_MOD, i, width);
  return TS_COMPUTE(b, TS_AT(b, x, row, column), i);
}

ARENA_TEST(constant_stages_fold_and_unused_ones_go) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = input(b, SHAPE(2, 3));
  apply(b, TS_TANH, x);
  ts_tensor folded = apply(b, TS_EXP, apply(b, TS_NEG, random_weights(a, b, SHAPE(2, 3))));
  const program *whole = checked_plan_of(a, b, combine(b, TS_ADD, x, folded))->whole;
  assert_int_equal(whole->stage_count, 1);
  assert_int_equal(count_role(whole, ROLE_CONSTANT), 1);
}

ARENA_TEST(a_constant_output_still_has_a_kernel) {
  ts_builder *b = ts_builder_create();
  ts_tensor result = apply(b, TS_EXP, random_weights(a, b, SHAPE(3)));
  assert_int_equal(checked_plan_of(a, b, result)->kernel_count, 1);
}

ARENA_TEST(broadcasts_and_heavy_work_are_left_for_the_run) {
  ts_builder *b = ts_builder_create();
  ts_tensor w = random_weights(a, b, SHAPE(100000));
  ts_expr i = ts_axis(b, 100000), j = ts_axis(b, 100000);
  ts_expr gap = ts_unary(b, TS_ABS, ts_sub(b, TS_AT(b, w, i), TS_AT(b, w, j)));
  ts_output(b, "large", apply(b, TS_EXP, TS_COMPUTE(b, gap, i, j)));
  ts_output(b, "heavy", apply(b, TS_EXP, TS_COMPUTE(b, TS_SUM(b, gap, j), i)));
  assert_int_equal(plan_program(a, finish_in(a, b)->program)->whole->stage_count, 4);
}

ARENA_TEST(uniform_weights_become_a_constant) {
  ts_builder *b = ts_builder_create();
  ts_tensor w = TS_COMPUTE(b, ts_float(b, TS_F32, 0.25), ts_axis(b, 67), ts_axis(b, 71));
  const program *whole = checked_plan_of(a, b, ts_matmul(b, input(b, SHAPE(2, 67)), w))->whole;
  assert_int_equal(whole->stage_count, 1);
  assert_int_equal(count_role(whole, ROLE_CONSTANT), 1);
}

ARENA_TEST(a_bias_and_a_batch_norm_become_one_bias) {
  ts_builder *b = ts_builder_create();
  ts_tensor y = ts_conv(b, input(b, SHAPE(2, 4, 5, 5)), random_weights(a, b, SHAPE(6, 2, 2, 3)),
                        &(ts_conv_options){TS_CONV_OPTIONS_SIZE, .groups = 2});
  const ts_op steps[] = {TS_ADD, TS_SUB, TS_DIV, TS_MUL, TS_ADD};
  for (int i = 0; i < COUNT_OF(steps); i++)
    y = combine(b, steps[i], y, apply(b, TS_EXP, random_weights(a, b, SHAPE(6))));
  const program *whole = checked_plan_of(a, b, y)->whole;
  assert_int_equal(whole->stage_count, 2);
  assert_int_equal(count_role(whole, ROLE_CONSTANT), 2);
  assert_int_equal(whole->stages[1].values[0]->op, OP_ADD);
  assert_int_equal(whole->stages[1].values[0]->depth, 3);
}

ARENA_TEST(a_scale_inside_a_formula_folds_through_a_transpose) {
  ts_builder *b = ts_builder_create();
  ts_tensor w = transpose(b, random_weights(a, b, SHAPE(5, 3)));
  ts_tensor y = ts_matmul(b, input(b, SHAPE(2, 3)), w), scale = random_weights(a, b, SHAPE(5));
  ts_expr i = ts_axis(b, 2), j = ts_axis(b, 5);
  ts_expr value = ts_unary(b, TS_TANH, ts_mul(b, TS_AT(b, scale, j), TS_AT(b, y, i, j)));
  const program *whole = checked_plan_of(a, b, TS_COMPUTE(b, value, i, j))->whole;
  assert_int_equal(count_role(whole, ROLE_CONSTANT), 1);
}

typedef enum obstacle { INFINITE_SCALE, SCALE_BY_ROW, SUM_IS_OUTPUT, SHARED_WEIGHTS } obstacle;

ARENA_TEST(a_scale_stays_where_folding_would_change_a_result) {
  for (obstacle o = INFINITE_SCALE; o <= SHARED_WEIGHTS; o++) {
    ts_builder *b = ts_builder_create();
    ts_tensor x = input(b, SHAPE(3, 3)), w = random_weights(a, b, SHAPE(3, 3));
    ts_tensor y = ts_matmul(b, x, w);
    float scales[] = {2, o == INFINITE_SCALE ? INFINITY : 3, 4};
    ts_tensor scale = ts_constant(b, "scale", TS_F32, SHAPE(3), scales);
    if (o == SUM_IS_OUTPUT || o == SHARED_WEIGHTS)
      ts_output(b, "other", o == SUM_IS_OUTPUT ? y : ts_matmul(b, w, x));
    ts_expr i = ts_axis(b, 3), j = ts_axis(b, 3);
    ts_expr value = ts_mul(b, TS_AT(b, y, i, j), TS_AT(b, scale, o == SCALE_BY_ROW ? i : j));
    const program *whole = checked_plan_of(a, b, TS_COMPUTE(b, value, i, j))->whole;
    assert_int_equal(count_role(whole, ROLE_CONSTANT), 2);
  }
}

ARENA_TEST(transposed_weights_are_read_in_place) {
  ts_builder *b = ts_builder_create();
  ts_tensor w = random_weights(a, b, SHAPE(5, 3));
  const void *original = builder_tensor(b, w)->data;
  ts_tensor y = ts_matmul(b, input(b, SHAPE(2, 3)), transpose(b, w));
  const program *whole = checked_plan_of(a, b, y)->whole;
  assert_int_equal(whole->stage_count, 1);
  assert_ptr_equal(whole->tensors[0].data, original);
}

ARENA_TEST(a_reshape_vanishes_only_if_it_leaves_no_division_in_a_sum) {
  for (int width = 1; width <= 2; width++) {
    ts_builder *b = ts_builder_create();
    ts_tensor flat = flatten(b, transpose(b, input(b, SHAPE(width, 12 / width))));
    const plan *planned =
        checked_plan_of(a, b, ts_matmul(b, flat, random_weights(a, b, SHAPE(12, 5))));
    assert_int_equal(planned->whole->stage_count, width == 1 ? 1 : 2);
    assert_int_equal(planned->kernel_count, 1);
  }
}

static ts_tensor less_zero(ts_builder *b, ts_tensor codes, ts_tensor zero) {
  const shape *s = &builder_tensor(b, codes)->shape;
  ts_expr i = ts_axis(b, s->extents[0]), j = ts_axis(b, s->extents[1]);
  ts_expr code = ts_cast(b, TS_I32, TS_AT(b, codes, i, j));
  return TS_COMPUTE(b, zero ? ts_sub(b, code, ts_cast(b, TS_I32, TS_AT(b, zero, i))) : code, i, j);
}

ARENA_TEST(bytes_are_packed_as_tightly_as_the_target_and_their_range_allow) {
  enum { ROWS = 3, TERMS = 13, COLUMNS = 5 };
  static const struct {
    uint64_t features;
    ts_type codes;
    int most;
    opcode op;
  } cases[] = {{FEATURE_AVX_VNNI, TS_U8, 127, OP_QUAD_DOT},
               {FEATURE_AVX512_VNNI, TS_I8, 127, OP_QUAD_DOT},
               {FEATURE_SSE4_2, TS_U8, 64, OP_SHORT_QUAD_DOT},
               {FEATURE_SSE4_2, TS_U8, 65, OP_PAIR_DOT},
               {0, TS_I8, 64, OP_PAIR_DOT}};
  for (int c = 0; c < COUNT_OF(cases); c++) {
    int8_t weights[TERMS * COLUMNS];
    for (int i = 0; i < COUNT_OF(weights); i++)
      weights[i] = (int8_t)(cases[c].most - i * 37 % (2 * cases[c].most + 1));
    ts_builder *b = ts_builder_create();
    ts_tensor x = ts_input(b, "x", cases[c].codes, SHAPE(ROWS, TERMS));
    x = less_zero(b, x, ts_input(b, "zero", cases[c].codes, SHAPE(ROWS)));
    ts_tensor w = less_zero(b, ts_constant(b, "w", TS_I8, SHAPE(TERMS, COLUMNS), weights), 0);
    ts_output(b, "y", ts_matmul(b, x, w));
    const program *p = finish_in(a, b)->program;
    const menu *m =
        menu_create(a, p, (menu_options){TS_FUSION_GREEDY, .features = cases[c].features});
    check_plan(a, p, menu_plan(a, m, m->greedy_makers), (uint64_t)c);
    const stage *sum = m->whole->stages;
    while (!sum->combiner)
      sum++;
    assert_int_equal(sum->values[0]->op, cases[c].op);
  }
}

/* The two sums share their weights only until those are packed, so the scale is still there. */
ARENA_TEST(pairs_of_bf16_are_neither_multiplied_nor_scaled_as_floats) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = input(b, SHAPE(3, 8)), w = random_weights(a, b, SHAPE(8, 5));
  ts_output(b, "plain", ts_matmul(b, x, w));
  ts_output(b, "scaled", combine(b, TS_MUL, ts_matmul(b, x, w), random_weights(a, b, SHAPE(5))));
  const program *packed =
      rewrite_program(a, finish_in(a, b)->program, FEATURES_BF16_DOT, TS_BF16_PRODUCTS);
  const stage *sum = checked_plan(a, packed, 1)->whole->stages;
  while (!sum->combiner)
    sum++;
  assert_int_equal(sum->values[0]->op, OP_BF16_DOT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bytes_are_packed_as_tightly_as_the_target_and_their_range_allow),
      cmocka_unit_test(pairs_of_bf16_are_neither_multiplied_nor_scaled_as_floats),
      cmocka_unit_test(constant_stages_fold_and_unused_ones_go),
      cmocka_unit_test(a_constant_output_still_has_a_kernel),
      cmocka_unit_test(broadcasts_and_heavy_work_are_left_for_the_run),
      cmocka_unit_test(uniform_weights_become_a_constant),
      cmocka_unit_test(a_bias_and_a_batch_norm_become_one_bias),
      cmocka_unit_test(a_scale_inside_a_formula_folds_through_a_transpose),
      cmocka_unit_test(a_scale_stays_where_folding_would_change_a_result),
      cmocka_unit_test(transposed_weights_are_read_in_place),
      cmocka_unit_test(a_reshape_vanishes_only_if_it_leaves_no_division_in_a_sum),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
