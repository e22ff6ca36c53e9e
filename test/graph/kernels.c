/* The kernels and layouts that planning chooses, and that they compute what the program does. */
#include "plans.h"
#include "support/random_program.h"
#include "support/testing.h"

static ts_tensor convolve(arena *a, ts_builder *b, ts_tensor x, int64_t channels, uint32_t groups) {
  int64_t inputs = builder_tensor(b, x)->shape.extents[1] / groups;
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, groups, .pads = (int64_t[]){1, 1, 1, 1}};
  return ts_conv(b, x, random_weights(a, b, SHAPE(channels, inputs, 3, 3)), &options);
}

static ts_tensor conv_and_norm(arena *a, ts_builder *b, ts_tensor x) {
  ts_tensor scaled = combine(b, TS_MUL, convolve(a, b, x, 4, 1), random_weights(a, b, SHAPE(4)));
  return combine(b, TS_ADD, scaled, random_weights(a, b, SHAPE(4)));
}

static ts_tensor residual_block(arena *a, ts_builder *b, ts_tensor x) {
  ts_tensor inner = apply(b, TS_TANH, conv_and_norm(a, b, x));
  return apply(b, TS_TANH, combine(b, TS_ADD, conv_and_norm(a, b, inner), x));
}

static ts_tensor max_pool(ts_builder *b, ts_tensor x) {
  const int64_t *extents = builder_tensor(b, x)->shape.extents;
  ts_expr n = ts_axis(b, extents[0]), c = ts_axis(b, extents[1]), h = ts_axis(b, extents[2] - 1);
  ts_expr w = ts_axis(b, extents[3]), r = ts_axis(b, 2);
  ts_expr largest = ts_reduce(b, TS_MAX, TS_AT(b, x, n, c, ts_add(b, h, r), w), TS_LIST(r));
  return TS_COMPUTE(b, largest, n, c, h, w);
}

static ts_tensor image(ts_builder *b) { return ts_input(b, "x", TS_F32, SHAPE(1, 2, 5, 6)); }

static void assert_stage_shape(const planned_kernel *k, int position, shape expected) {
  assert_true(shape_equal(&k->program->stages[position].space, &expected));
}

ARENA_TEST(a_resnet_has_one_kernel_a_layer_and_equal_layers_are_equal) {
  ts_builder *b = ts_builder_create();
  builder_label(b, "stem", "first layer");
  ts_tensor stem = apply(b, TS_TANH, conv_and_norm(a, b, image(b)));
  builder_label(b, "body", "other layers");
  ts_tensor y = residual_block(a, b, residual_block(a, b, max_pool(b, stem)));
  const plan *planned = checked_plan_of(a, b, max_pool(b, y));
  const planned_kernel *k = planned->kernels;

  /* A convolution has its padding, its sum, its bias, perhaps a residual, and its activation. */
  const int stage_counts[] = {4, 1, 4, 5, 4, 5, 1};
  assert_int_equal(planned->kernel_count, COUNT_OF(stage_counts));
  for (int i = 0; i < planned->kernel_count; i++)
    assert_int_equal(k[i].program->stage_count, stage_counts[i]);
  assert_true(program_same_structure(k[2].program, k[4].program));
  assert_true(program_same_structure(k[3].program, k[5].program));
  assert_string_equal(k[0].name, "stem");
}

ARENA_TEST(channels_go_last_between_the_input_and_the_output) {
  for (uint32_t groups = 1; groups <= 2; groups++) {
    ts_builder *b = ts_builder_create();
    ts_tensor pooled = max_pool(b, convolve(a, b, image(b), 2, groups));
    ts_tensor y = apply(b, TS_TANH, convolve(a, b, pooled, 10, groups));
    const planned_kernel *k = checked_plan_of(a, b, y)->kernels;
    assert_stage_shape(&k[0], 0, (shape){4, {1, 2, 7, 8}});
    assert_stage_shape(&k[0], 1, (shape){4, {1, 5, 6, 2}});
    assert_stage_shape(&k[1], 0, (shape){4, {1, 4, 6, 2}});
    assert_stage_shape(&k[2], 0, (shape){4, {1, 6, 8, 2}});
    assert_stage_shape(&k[2], 1, (shape){4, {1, 10, 4, 6}});
    assert_stage_shape(&k[2], 2, (shape){4, {1, 10, 4, 6}});
  }
}

ARENA_TEST(tokens_that_are_seen_as_an_image_keep_their_channels_last) {
  ts_builder *b = ts_builder_create();
  ts_tensor tokens = apply(b, TS_TANH, ts_input(b, "x", TS_F32, SHAPE(30, 4)));
  ts_expr n = ts_axis(b, 1), c = ts_axis(b, 4), h = ts_axis(b, 5), w = ts_axis(b, 6);
  ts_expr token = ts_add(b, ts_mul(b, h, ts_index(b, 6)), w);
  ts_tensor seen = TS_COMPUTE(b, TS_AT(b, tokens, token, c), n, c, h, w);
  const program *whole = checked_plan_of(a, b, convolve(a, b, seen, 2, 1))->whole;
  assert_true(shape_equal(&whole->stages[1].space, &(shape){4, {1, 7, 8, 4}}));
}

ARENA_TEST(an_epilogue_may_branch_and_meet_again) {
  ts_builder *b = ts_builder_create();
  ts_tensor y = convolve(a, b, image(b), 3, 1);
  ts_tensor gated = combine(b, TS_MUL, y, apply(b, TS_TANH, y));
  assert_int_equal(checked_plan_of(a, b, gated)->kernel_count, 1);
}

ARENA_TEST(no_path_leaves_a_kernel_and_comes_back) {
  ts_builder *b = ts_builder_create();
  ts_tensor first = convolve(a, b, image(b), 3, 1), side = apply(b, TS_TANH, first);
  ts_tensor second = convolve(a, b, first, 3, 1);
  const plan *planned = checked_plan_of(a, b, combine(b, TS_ADD, side, second));
  assert_int_equal(planned->kernel_count, 2);
  assert_int_equal(planned->kernels[0].program->stage_count, 2);
}

ARENA_TEST(a_long_chain_is_cut_into_kernels_of_bounded_size) {
  ts_builder *b = ts_builder_create();
  ts_tensor y = image(b);
  for (int i = 0; i < 20000; i++)
    y = apply(b, TS_NEG, y);
  assert_in_range(checked_plan_of(a, b, y)->kernel_count, 20000 / 32, 20000 / 16);
}

static ts_tensor random_layer(arena *a, ts_builder *b, ts_tensor x, ts_tensor y, int64_t kind) {
  switch (kind) {
  case 0: return convolve(a, b, apply(b, TS_TANH, x), 4, 4);
  case 1: return conv_and_norm(a, b, apply(b, TS_TANH, x));
  case 2: return combine(b, TS_MUL, x, random_weights(a, b, SHAPE(4)));
  case 3: return combine(b, TS_SUB, x, random_weights(a, b, SHAPE(4)));
  case 4: return combine(b, TS_ADD, x, y);
  default: {
    ts_expr n = ts_axis(b, 1), c = ts_axis(b, 4), h = ts_axis(b, 4), w = ts_axis(b, 4);
    return TS_COMPUTE(b, TS_AT(b, x, n, h, w, c), n, c, h, w);
  }
  }
}

ARENA_TEST(random_networks_keep_their_outputs) {
  enum { LAYERS = 8, KINDS = 6 };
  for (uint64_t seed = 0; seed < SWEPT(150, 50); seed++) {
    random_state r = {seed};
    ts_builder *b = ts_builder_create();
    ts_tensor made[LAYERS] = {ts_input(b, "x", TS_F32, SHAPE(1, 4, 4, 4))};
    for (int i = 1; i < LAYERS; i++) {
      ts_tensor x = made[i - 1 - (i > 1 && random_below(&r, 4) == 0)];
      ts_tensor y = made[random_below(&r, i)];
      made[i] = random_layer(a, b, x, y, random_below(&r, KINDS));
    }
    ts_output(b, "last", made[LAYERS - 1]);
    ts_output(b, "other", made[random_below(&r, LAYERS)]);
    checked_plan(a, finish_in(a, b)->program, seed);
  }
}

static void plan_random_program(arena *a, void *seed) {
  checked_plan(a, random_program(a, &(random_state){*(uint64_t *)seed}), *(uint64_t *)seed);
}

TEST(random_programs_keep_their_outputs) {
  for (uint64_t seed = 0; seed < SWEPT(500, 100); seed++)
    assert_succeeds(plan_random_program, &seed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_resnet_has_one_kernel_a_layer_and_equal_layers_are_equal),
      cmocka_unit_test(channels_go_last_between_the_input_and_the_output),
      cmocka_unit_test(tokens_that_are_seen_as_an_image_keep_their_channels_last),
      cmocka_unit_test(an_epilogue_may_branch_and_meet_again),
      cmocka_unit_test(no_path_leaves_a_kernel_and_comes_back),
      cmocka_unit_test(a_long_chain_is_cut_into_kernels_of_bounded_size),
      cmocka_unit_test(random_networks_keep_their_outputs),
      cmocka_unit_test(random_programs_keep_their_outputs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
