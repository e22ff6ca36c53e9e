/* ts_matmul and ts_conv, against known results and plain loops. */
#include "base/random.h"
#include "support/building.h"
#include "support/testing.h"

#include <string.h>

typedef struct outcome {
  const program *program;
  const float *x, *w, *y;
} outcome;

static const float *small_integers(arena *a, const shape *s, random_state *r) {
  float *elements = NEW_ARRAY(a, float, shape_elements(s));
  for (int64_t i = 0; i < shape_elements(s); i++)
    elements[i] = r ? (float)(random_below(r, 9) - 4) : 1;
  return elements;
}

/* A convolution if there are options, and otherwise a product. With no `r`, all elements are 1. */
static outcome contract(arena *a, shape x, shape w, const ts_conv_options *options, random_state *r,
                        const char *result_shape) {
  ts_builder *b = ts_builder_create();
  ts_tensor left = ts_input(b, "x", TS_F32, x.rank, x.extents);
  ts_tensor right = ts_input(b, "w", TS_F32, w.rank, w.extents);
  ts_output(b, "y", options ? ts_conv(b, left, right, options) : ts_matmul(b, left, right));
  const ts_program *p = finish_in(a, b);
  const tensor *result = &p->program->tensors[p->program->outputs[0]];
  assert_string_equal(shape_text(a, &result->shape), result_shape);
  const float *inputs[] = {small_integers(a, &x, r), small_integers(a, &w, r)};
  void *y = memset(arena_alloc(a, tensor_bytes(result), 1), 0xff, tensor_bytes(result));
  assert_int_equal(ts_program_interpret(p, (const void *[]){inputs[0], inputs[1]}, &y, NULL),
                   TS_OK);
  return (outcome){p->program, inputs[0], inputs[1], y};
}

ARENA_TEST(a_product_broadcasts_as_numpy_does) {
  outcome o = contract(a, (shape){4, {2, 1, 3, 4}}, (shape){3, {5, 4, 6}}, NULL, &(random_state){1},
                       "[2, 5, 3, 6]");
  for (int at = 0; at < 2 * 5 * 3 * 6; at++) {
    int p = at / 90, q = at / 18 % 5, i = at / 6 % 3, j = at % 6;
    float sum = 0;
    for (int k = 0; k < 4; k++)
      sum += o.x[(p * 3 + i) * 4 + k] * o.w[(q * 4 + k) * 6 + j];
    assert_true(o.y[at] == sum);
  }
  assert_int_equal(o.program->stage_count, 1);
  assert_int_equal(program_operations(o.program), 2 * 180 * 4);
}

ARENA_TEST(a_vector_loses_its_dimension_in_a_product) {
  shape vector = {1, {3}};
  assert_true(contract(a, vector, vector, NULL, NULL, "[]").y[0] == 3);
  assert_true(contract(a, vector, (shape){3, {2, 3, 4}}, NULL, NULL, "[2, 4]").y[7] == 3);
  assert_true(contract(a, (shape){3, {2, 4, 3}}, vector, NULL, NULL, "[2, 4]").y[7] == 3);
}

ARENA_TEST(a_product_over_nothing_is_zero_and_one_of_no_rows_is_empty) {
  outcome o = contract(a, (shape){2, {16, 0}}, (shape){2, {0, 16}}, NULL, NULL, "[16, 16]");
  assert_memory_equal(o.y, (float[256]){0}, 256 * sizeof(float));
  contract(a, (shape){3, {1, 0, 1030}}, (shape){2, {1030, 768}}, NULL, NULL, "[1, 0, 768]");
}

ARENA_TEST(padding_at_the_end_differs_from_padding_at_the_start) {
  shape ones = {4, {1, 1, 3, 3}};
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, .pads = (int64_t[]){0, 0, 1, 1}};
  outcome end = contract(a, ones, ones, &options, NULL, "[1, 1, 2, 2]");
  options.pads = (int64_t[]){1, 1, 0, 0};
  outcome start = contract(a, ones, ones, &options, NULL, "[1, 1, 2, 2]");
  assert_memory_equal(end.y, ((float[]){9, 6, 6, 4}), 4 * sizeof(float));
  assert_memory_equal(start.y, ((float[]){4, 6, 6, 9}), 4 * sizeof(float));
  assert_int_not_equal(program_hash(end.program), program_hash(start.program));
  assert_int_equal(end.program->stage_count, 2);
}

ARENA_TEST(groups_strides_dilations_and_pads_match_plain_loops) {
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, 2, (int64_t[]){2, 1}, (int64_t[]){1, 2},
                             (int64_t[]){1, 0, 2, 1}};
  outcome o = contract(a, (shape){4, {2, 4, 5, 7}}, (shape){4, {6, 2, 3, 2}}, &options,
                       &(random_state){2}, "[2, 6, 3, 6]");
  for (int at = 0; at < 2 * 6 * 3 * 6; at++) {
    int n = at / 108, m = at / 18 % 6;
    float sum = 0;
    for (int tap = 0; tap < 2 * 3 * 2; tap++) {
      int c = (m < 3 ? 0 : 2) + tap / 6;
      int row = at / 6 % 3 * 2 + tap / 2 % 3 - 1, column = at % 6 + tap % 2 * 2;
      if (row >= 0 && row < 5 && column < 7)
        sum += o.x[((n * 4 + c) * 5 + row) * 7 + column] * o.w[m * 12 + tap];
    }
    assert_true(o.y[at] == sum);
  }
}

ARENA_TEST(a_plain_convolution_is_one_stage_without_division) {
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE};
  const program *p =
      contract(a, (shape){3, {1, 2, 5}}, (shape){3, {4, 2, 3}}, &options, NULL, "[1, 4, 3]")
          .program;
  assert_int_equal(p->stage_count, 1);
  assert_string_equal(expr_text(a, p->stages[0].values[0], p),
                      "x[v0, v3, v2 + v4] * w[v1, v3, v4]");
}

ARENA_TEST(an_empty_image_with_padding_gives_zeros) {
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, .pads = (int64_t[]){1, 2}};
  outcome o =
      contract(a, (shape){3, {1, 1, 0}}, (shape){3, {1, 1, 2}}, &options, NULL, "[1, 1, 2]");
  assert_true(o.y[0] == 0 && o.y[1] == 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_product_broadcasts_as_numpy_does),
      cmocka_unit_test(a_vector_loses_its_dimension_in_a_product),
      cmocka_unit_test(a_product_over_nothing_is_zero_and_one_of_no_rows_is_empty),
      cmocka_unit_test(padding_at_the_end_differs_from_padding_at_the_start),
      cmocka_unit_test(groups_strides_dilations_and_pads_match_plain_loops),
      cmocka_unit_test(a_plain_convolution_is_one_stage_without_division),
      cmocka_unit_test(an_empty_image_with_padding_gives_zeros),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
