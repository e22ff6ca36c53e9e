/* The configurations that suit the hardware, and the strategies that try them. */
#include "base/key_set.h"
#include "search/space.h"
#include "support/building.h"
#include "support/testing.h"

#include <string.h>

static const ts_space *product_space(arena *a, const char *target_name) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(240, 96));
  ts_tensor w = ts_constant(b, "w", TS_F32, SHAPE(96, 384), NEW_ARRAY(a, float, 96 * 384));
  ts_output(b, "y", ts_matmul(b, x, w));
  return space_create(a, finish_in(a, b)->program, &(setting){target_named(a, target_name), 1});
}

static int64_t value_of(const ts_space *space, const uint32_t *point, const char *name) {
  uint32_t d = 0;
  while (!strstr(ts_space_decision_name(space, d), name))
    d++;
  return ts_space_choice_value(space, d, point[d]);
}

static uint32_t *template_of(arena *a, const ts_space *space, uint32_t index) {
  uint32_t *point = NEW_ARRAY(a, uint32_t, space->decision_count);
  assert_int_equal(ts_space_template(space, index, point, NULL), TS_OK);
  return point;
}

ARENA_TEST(each_template_has_another_tile_that_fits_the_registers) {
  static const char *const targets[] = {"x86-64-v3", "x86-64-v4"};
  for (int t = 0; t < COUNT_OF(targets); t++) {
    const ts_space *space = product_space(a, targets[t]);
    key_set tiles = {a, 2 * sizeof(int64_t)};
    for (uint32_t i = 0; i < ts_space_template_count(space); i++) {
      const uint32_t *point = template_of(a, space, i);
      int64_t tile[] = {value_of(space, point, ".vectors"), value_of(space, point, ".rows")};
      assert_true(tile[0] * tile[1] < space->setting.target.vector_registers);
      key_set_add(&tiles, tile);
    }
    assert_in_range(tiles.count, 20, 40);
    assert_int_equal(ts_space_template(space, ts_space_template_count(space), NULL, NULL),
                     TS_ERROR_INVALID);
  }
}

ARENA_TEST(the_first_template_is_not_the_start_again) {
  static const char *const targets[] = {"x86-64-v4", "cuda-sm80"};
  for (int t = 0; t < COUNT_OF(targets); t++) {
    const ts_space *space = product_space(a, targets[t]);
    assert_memory_not_equal(template_of(a, space, 0), space->start,
                            (size_t)space->decision_count * sizeof *space->start);
  }
}

ARENA_TEST(the_templates_seed_every_strategy_that_is_guided) {
  static const char *const names[] = {"template", "hybrid", "evolutionary", "droplet"};
  const ts_space *space = product_space(a, "x86-64-v4");
  size_t bytes = (size_t)space->decision_count * sizeof(uint32_t);
  for (int i = 0; i < COUNT_OF(names); i++) {
    const ts_strategy *s = ts_strategy_find(names[i]);
    void *search;
    uint32_t *point = arena_alloc(a, bytes, 1), count;
    ts_measurement timed = {TS_MEASUREMENT_SIZE, TS_MEASURED, (double[]){1}, NULL, 1};
    assert_int_equal(s->begin(s->user, space, 0, &search, NULL), TS_OK);
    assert_int_equal(s->observe(search, space->start, &timed, NULL), TS_OK);
    assert_int_equal(s->propose(search, point, 1, &count, NULL), TS_OK);
    s->end(search);
    assert_int_equal(count, 1);
    assert_memory_equal(point, template_of(a, space, 0), bytes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_template_has_another_tile_that_fits_the_registers),
      cmocka_unit_test(the_first_template_is_not_the_start_again),
      cmocka_unit_test(the_templates_seed_every_strategy_that_is_guided),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
