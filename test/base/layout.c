/* Layouts, against the definition of a digit. */
#include "base/layout.h"

#include "base/integer.h"
#include "base/random.h"
#include "support/testing.h"

#include <string.h>

static shape random_shape(random_state *r) {
  static const int64_t extents[] = {0, 1, 1, 2, 3, 5, 8, 17, 37, 70};
  shape s = {.rank = (int)random_below(r, 4)};
  for (int d = 0; d < s.rank; d++)
    s.extents[d] = extents[random_below(r, COUNT_OF(extents) - 2 * (d == 2))];
  return s;
}

static layout random_layout(arena *a, random_state *r, const shape *s) {
  digit *digits = NULL;
  int count = 0;
  for (int d = 0; d < s->rank; d++) {
    int64_t divisor = 1;
    for (int64_t splits = random_below(r, 3); splits; splits--) {
      int64_t extent = max64(1, random_below(r, divisor == 1 ? 21 : 4));
      PUSH(a, digits, count, (digit){d, divisor, extent});
      divisor *= extent;
    }
    int64_t spare = random_below(r, 8) == 0;
    PUSH(a, digits, count, (digit){d, divisor, ceil_div(s->extents[d], divisor) + spare});
  }
  for (int i = count - 1; i > 0; i--) {
    digit *other = &digits[random_below(r, i + 1)], swapped = *other;
    *other = digits[i];
    digits[i] = swapped;
  }
  return (layout){count, digits};
}

static int64_t place_of(const layout *l, const int64_t *index) {
  int64_t place = 0;
  for (const digit *d = l->digits; d < l->digits + l->count; d++)
    place = place * d->extent + index[d->dimension] / d->divisor % d->extent;
  return place;
}

static void step_row_major(const shape *s, int64_t *index) {
  for (int d = s->rank - 1; d >= 0 && ++index[d] == s->extents[d]; d--)
    index[d] = 0;
}

static bool packs_right(arena *a, random_state *r) {
  shape s = random_shape(r);
  layout l = random_layout(a, r, &s);
  if (!layout_fits(&l, &s))
    return false;
  int64_t elements = shape_elements(&s);
  int64_t size = 1 << random_below(r, 4), bytes = layout_elements(&l, &s) * size + 1;
  uint8_t *from = NEW_ARRAY(a, uint8_t, elements * size);
  for (int64_t i = 0; i < elements * size; i++)
    from[i] = (uint8_t)random_bits(r);
  uint8_t *expected = NEW_ARRAY(a, uint8_t, bytes), *packed = NEW_ARRAY(a, uint8_t, bytes);
  int64_t index[MAX_RANK] = {0};
  for (int64_t i = 0; i < elements; i++, step_row_major(&s, index))
    memcpy(expected + place_of(&l, index) * size, from + i * size, (size_t)size);
  memset(packed, expected[bytes - 1] = 0xff, (size_t)bytes);
  layout_pack(&l, &s, (size_t)size, from, packed);
  return !memcmp(packed, expected, (size_t)bytes);
}

ARENA_TEST(packing_puts_each_element_at_its_digits_and_zeros_elsewhere) {
  arena *scratch = arena_child(a);
  for (int seed = 0; seed < 1500; seed++) {
    if (!packs_right(scratch, &(random_state){(uint64_t)seed}))
      fail_msg("seed %d", seed);
    arena_release(scratch);
  }
}

TEST(digits_that_are_no_mixed_radix_do_not_fit) {
  static const digit wrong[][3] = {
      {{0, 1, 4}, {0, 4, 2}, {1, 1, 5}},         /* too short */
      {{0, 1, 4}, {0, 5, 3}, {1, 1, 5}},         /* a gap */
      {{0, 1, 10}, {0, 1, 10}, {1, 1, 5}},       /* a digit twice */
      {{0, 1, 4}, {0, 4, 3}, {0, 12, 5}},        /* a dimension left out */
      {{0, 1, 10}, {1, 1, 5}, {2, 1, 1}},        /* no such dimension */
      {{0, 1, 10}, {1, 1, 5}, {1, 0, 1}},        /* a divisor of 0 */
      {{0, 1, 10}, {1, 1, 5}, {1, 5, -1}},       /* a negative extent */
      {{0, 1, 10}, {1, 1, 5}, {1, 5, INT64_MAX}} /* too large */
  };
  shape s = {2, {10, 5}};
  assert_true(layout_fits(&(layout){3, (digit[]){{0, 4, 3}, {1, 1, 5}, {0, 1, 4}}}, &s));
  for (int i = 0; i < COUNT_OF(wrong); i++)
    if (layout_fits(&(layout){3, wrong[i]}, &s))
      fail_msg("layout %d fits", i);
}

ARENA_TEST(a_layout_reads_back_as_written) {
  layout l = {3, (digit[]){{0, 4, 3}, {1, 1, 5}, {0, 1, 4}}};
  writer w = {.arena = a};
  layout_write(&w, &l);
  layout back = layout_read(&(reader){a, "layout", (const uint8_t *)w.data, w.size});
  assert_true(layout_equal(&l, &back));
  assert_false(layout_equal(&l, &(layout){3, (digit[]){{0, 4, 3}, {1, 1, 6}, {0, 1, 4}}}));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(packing_puts_each_element_at_its_digits_and_zeros_elsewhere),
      cmocka_unit_test(digits_that_are_no_mixed_radix_do_not_fit),
      cmocka_unit_test(a_layout_reads_back_as_written),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
