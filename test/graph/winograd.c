/* Every Winograd form on a menu gives what the convolution does. */
#include "plans.h"

#include "graph/menu.h"
#include "support/testing.h"
#include "target/target.h"

/* Checks each form in turn, and gives their number. */
static int check_forms(arena *a, ts_builder *b, ts_tensor result, uint64_t features) {
  ts_output(b, "y", result);
  const program *p = finish_in(a, b)->program;
  const menu *m = menu_create(a, p, (menu_options){TS_FUSION_GREEDY, true, features});
  int forms = 0;
  for (const menu_item *item = m->items; item < m->items + m->count; item++) {
    if (!item->late)
      continue;
    int *makers = COPY_ARRAY(a, int, m->greedy_makers, m->whole->tensor_count);
    makers[item->makes.items[0]] = (int)(item - m->items);
    check_plan(a, p, menu_plan(a, m, makers), 1);
    forms++;
  }
  const menu *direct = menu_create(a, p, (menu_options){TS_FUSION_GREEDY, false, features});
  assert_int_equal(direct->count, m->count - forms);
  return forms;
}

/* With uneven pads, and tiles that overhang. */
ARENA_TEST(floats_have_a_form_for_each_number_of_points_that_saves_enough) {
  static const struct {
    shape image, weights;
    int64_t strides[3], dilations[3];
    int forms;
  } cases[] = {
      {{4, {1, 9, 16, 13}}, {4, {8, 9, 3, 3}}, {1, 1}, {1, 1}, 2},
      {{4, {2, 9, 16, 13}}, {4, {8, 9, 1, 3}}, {5, 1}, {1, 1}, 3},
      {{4, {1, 9, 16, 13}}, {4, {8, 9, 7, 1}}, {1, 1}, {1, 1}, 1},
      {{4, {2, 9, 10, 14}}, {4, {8, 9, 5, 5}}, {1, 1}, {1, 1}, 2},
      {{4, {1, 9, 16, 13}}, {4, {8, 9, 2, 3}}, {1, 1}, {1, 1}, 2},
      {{4, {1, 3, 22, 23}}, {4, {8, 3, 7, 7}}, {2, 2}, {1, 1}, 2},
      {{4, {1, 2, 37, 39}}, {4, {9, 2, 11, 11}}, {4, 4}, {1, 1}, 2},
      {{4, {1, 3, 19, 27}}, {4, {8, 3, 7, 7}}, {2, 2}, {2, 2}, 1},
      {{4, {1, 4, 12, 13}}, {4, {8, 4, 3, 3}}, {1, 1}, {2, 1}, 3},
      {{4, {1, 9, 16, 13}}, {4, {8, 9, 3, 3}}, {2, 2}, {1, 1}, 0},
      {{5, {1, 3, 4, 8, 9}}, {5, {8, 3, 3, 3, 3}}, {1, 1, 1}, {1, 1, 1}, 2},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const shape *image = &cases[i].image, *weights = &cases[i].weights;
    ts_builder *b = ts_builder_create();
    ts_tensor x = ts_input(b, "x", TS_F32, (uint32_t)image->rank, image->extents);
    ts_conv_options options = {TS_CONV_OPTIONS_SIZE, .strides = cases[i].strides,
                               .dilations = cases[i].dilations,
                               .pads = (int64_t[]){1, 0, 1, 1, 0, 1}};
    ts_tensor w = random_weights(a, b, (uint32_t)weights->rank, weights->extents);
    int forms = check_forms(a, b, ts_conv(b, x, w, &options), 0);
    if (forms != cases[i].forms)
      fail_msg("case %d has %d forms", i, forms);
  }
}

static ts_tensor widened(ts_builder *b, ts_tensor codes, const int64_t *extents) {
  ts_expr i = ts_axis(b, extents[0]), j = ts_axis(b, extents[1]);
  ts_expr y = ts_axis(b, extents[2]), x = ts_axis(b, extents[3]);
  return TS_COMPUTE(b, ts_cast(b, TS_I32, TS_AT(b, codes, i, j, y, x)), i, j, y, x);
}

ARENA_TEST(codes_have_an_exact_form_unless_four_go_in_one_instruction) {
  enum { FILTERS = 9, CHANNELS = 19 };
  static const struct {
    uint64_t features;
    ts_type codes;
    int most, height, forms;
  } cases[] = {{0, TS_I8, 127, 3, 1},
               {0, TS_U8, 127, 1, 1},
               {FEATURE_SSE4_2, TS_U8, 64, 3, 1},
               {FEATURE_SSE4_2, TS_I8, 64, 1, 1},
               {FEATURE_AVX_VNNI, TS_U8, 127, 3, 0}};
  for (int c = 0; c < COUNT_OF(cases); c++) {
    const int64_t image[] = {1, CHANNELS, 9, 10},
                  window[] = {FILTERS, CHANNELS, cases[c].height, 3};
    int8_t weights[FILTERS * CHANNELS * 3 * 3];
    for (int i = 0; i < COUNT_OF(weights); i++)
      weights[i] = (int8_t)(cases[c].most - i * 37 % (2 * cases[c].most + 1));
    ts_builder *b = ts_builder_create();
    ts_tensor x = widened(b, ts_input(b, "x", cases[c].codes, 4, image), image);
    ts_tensor w = widened(b, ts_constant(b, "w", TS_I8, 4, window, weights), window);
    assert_int_equal(check_forms(a, b, ts_conv(b, x, w, NULL), cases[c].features), cases[c].forms);
  }
}

/* The weights span a whole byte and the pixels do not, so the weights are packed as the codes. */
ARENA_TEST(weights_that_are_packed_as_the_codes_have_no_form) {
  enum { FILTERS = 9, CHANNELS = 19 };
  const int64_t window[] = {FILTERS, CHANNELS, 3, 3};
  uint8_t weights[FILTERS * CHANNELS * 3 * 3];
  for (int i = 0; i < COUNT_OF(weights); i++)
    weights[i] = (uint8_t)(i * 37);
  ts_builder *b = ts_builder_create();
  ts_tensor bits = ts_input(b, "x", TS_BOOL, SHAPE(1, CHANNELS, 9, 10));
  ts_expr n = ts_axis(b, 1), c = ts_axis(b, CHANNELS), y = ts_axis(b, 9), x = ts_axis(b, 10);
  ts_expr sign =
      ts_select(b, TS_AT(b, bits, n, c, y, x), ts_int(b, TS_I32, 1), ts_int(b, TS_I32, -1));
  ts_tensor w = widened(b, ts_constant(b, "w", TS_U8, 4, window, weights), window);
  ts_tensor sums = ts_conv(b, TS_COMPUTE(b, sign, n, c, y, x), w, NULL);
  assert_int_equal(check_forms(a, b, sums, FEATURE_SSE4_2), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(floats_have_a_form_for_each_number_of_points_that_saves_enough),
      cmocka_unit_test(codes_have_an_exact_form_unless_four_go_in_one_instruction),
      cmocka_unit_test(weights_that_are_packed_as_the_codes_have_no_form),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
