/* What the interpreter and the sampler do beyond giving the right values. */
#include "ir/interpret.h"
#include "support/building.h"
#include "support/testing.h"

static void read_past_the_end(arena *a, __attribute__((unused)) void *data) {
  tensor tensors[] = {{"x", ROLE_INPUT, TS_F32, {1, {2}}}, {"y", ROLE_OUTPUT, TS_F32, {1, {3}}}};
  stage s = {1, {1}, {expr_load(a, TS_F32, 0, 1, (const expr *[]){expr_axis(a, 0)})}, {1, {3}}};
  float x[2] = {0}, y[3];
  interpret(a, &(program){tensors, 2, &s, 1, s.results, 1}, (void *[]){x, y});
}

TEST(a_load_out_of_range_is_an_internal_error) {
  assert_fails(read_past_the_end, NULL, TS_ERROR_INTERNAL, "\"x\" is read at 2 in dimension 0");
}

static float sample(arena *a, ts_builder *b, ts_tensor result, void *input, int64_t offset) {
  ts_output(b, "y", result);
  const program *p = finish_in(a, b)->program;
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count);
  buffers[0] = input;
  float value;
  sampler_evaluate(sampler_create(a, p, buffers), p->outputs[0], offset, &value);
  return value;
}

/* The padded image has 2^38 elements, so only a lazy sampler can get through. */
ARENA_TEST(one_element_of_a_padded_convolution_costs_only_its_own_terms) {
  enum { PAD = 1 << 18 };
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(1, 1, 1, 2));
  ts_tensor w = ts_constant(b, "w", TS_F32, SHAPE(1, 1, 1, 3), (float[]){1, 10, 100});
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, .pads = (int64_t[]){PAD, PAD, PAD, PAD}};
  assert_true(sample(a, b, ts_conv(b, x, w, &options), (float[]){2, 3}, 2LL * PAD * PAD + PAD) ==
              32);
}

/* Each stage reads the last one twice, so without a memo the work would double with each. */
ARENA_TEST(a_chain_of_fifty_thousand_stages_is_built_and_sampled) {
  enum { STAGES = 50000 };
  ts_builder *b = ts_builder_create();
  ts_tensor t = ts_input(b, "x", TS_F32, SHAPE(2));
  ts_expr i = ts_axis(b, 2), one = ts_float(b, TS_F32, 1), other = ts_sub(b, ts_index(b, 1), i);
  for (int n = 0; n < STAGES; n++)
    t = TS_COMPUTE(b, ts_add(b, ts_max(b, TS_AT(b, t, i), TS_AT(b, t, other)), one), i);
  assert_true(sample(a, b, t, (float[]){5, 3}, 1) == STAGES + 5);
}

ARENA_TEST(the_sampler_follows_conditions_and_indices_that_other_stages_compute) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(3));
  ts_expr i = ts_axis(b, 3);
  ts_tensor less = TS_COMPUTE(b, ts_sub(b, TS_AT(b, x, i), ts_float(b, TS_F32, 1)), i);
  ts_expr here = TS_AT(b, less, i), there = TS_AT(b, less, ts_cast(b, TS_I64, here));
  ts_expr value = ts_select(b, ts_binary(b, TS_GT, here, ts_float(b, TS_F32, 0)), there, here);
  assert_true(sample(a, b, TS_COMPUTE(b, value, i), (float[]){3, 5, 8}, 0) == 7);
}

ARENA_TEST(a_stage_accumulates_in_its_own_type) {
  tensor y = {"y", ROLE_OUTPUT, TS_F16};
  stage s = {1, {0}, {expr_float(a, TS_F16, 1)}, {0}, {1, {3000}}, combiner_of(a, OP_ADD, TS_F16)};
  uint16_t sum;
  interpret(a, &(program){&y, 1, &s, 1, s.results, 1}, (void *[]){&sum});
  assert_int_equal(sum, 0x6800); /* 2048, past which adding 1 changes no f16 */
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_load_out_of_range_is_an_internal_error),
      cmocka_unit_test(one_element_of_a_padded_convolution_costs_only_its_own_terms),
      cmocka_unit_test(a_chain_of_fifty_thousand_stages_is_built_and_sampled),
      cmocka_unit_test(the_sampler_follows_conditions_and_indices_that_other_stages_compute),
      cmocka_unit_test(a_stage_accumulates_in_its_own_type),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
