/* The plan of the workspace. */
#include "graph/memory.h"

#include "base/integer.h"
#include "base/random.h"
#include "support/testing.h"

static bool collide(const live_buffer *x, const live_buffer *y) {
  return x->bytes && y->bytes && x->first <= y->last && y->first <= x->last &&
         x->offset < y->offset + y->bytes && y->offset < x->offset + x->bytes;
}

/* No plan can be smaller than the most bytes that are alive at once. */
static int64_t peak_bytes(const live_buffer *buffers, int count) {
  int64_t peak = 0;
  for (int i = 0; i < count; i++) {
    int64_t alive = 0;
    for (int j = 0; j < count; j++)
      if (buffers[j].first <= buffers[i].first && buffers[i].first <= buffers[j].last)
        alive += round_up(buffers[j].bytes, 64);
    peak = max64(peak, alive);
  }
  return peak;
}

ARENA_TEST(random_buffers_are_aligned_apart_and_within_twice_their_peak) {
  enum { COUNT = 80 };
  for (int seed = 0; seed < 300; seed++) {
    random_state random = {(uint64_t)seed};
    live_buffer buffers[COUNT];
    for (int i = 0; i < COUNT; i++) {
      int first = (int)random_below(&random, 60);
      buffers[i] = (live_buffer){random_below(&random, (int64_t)1 << random_below(&random, 20)),
                                 first, first + (int)random_below(&random, 1 + seed % 20)};
    }
    int64_t size = place_buffers(a, buffers, COUNT);
    bool good = size <= 2 * peak_bytes(buffers, COUNT);
    for (int i = 0; i < COUNT; i++) {
      good &= buffers[i].offset % 64 == 0 && buffers[i].offset + buffers[i].bytes <= size;
      for (int j = 0; j < i; j++)
        good &= !collide(&buffers[i], &buffers[j]);
    }
    if (!good)
      fail_msg("seed %d", seed);
  }
}

ARENA_TEST(a_chain_of_equal_tensors_takes_the_room_of_two) {
  live_buffer chain[50];
  for (int i = 0; i < COUNT_OF(chain); i++)
    chain[i] = (live_buffer){1000, i, i + 1};
  assert_int_equal(place_buffers(a, chain, COUNT_OF(chain)), 2048);
}

ARENA_TEST(neighbouring_gaps_merge_to_hold_a_larger_tensor) {
  live_buffer buffers[] = {{64, 0, 0}, {64, 0, 2}, {64, 0, 1}, {64, 0, 3}, {192, 3, 3}};
  assert_int_equal(place_buffers(a, buffers, COUNT_OF(buffers)), 256);
}

ARENA_TEST(the_gap_that_was_freed_last_is_used_first) {
  live_buffer buffers[] = {{64, 0, 0}, {64, 0, 2}, {64, 0, 1}, {64, 0, 2}, {64, 2, 2}};
  place_buffers(a, buffers, COUNT_OF(buffers));
  assert_int_equal(buffers[4].offset, buffers[2].offset);
}

ARENA_TEST(empty_tensors_take_no_room) {
  live_buffer empty = {0, 0, 3};
  assert_int_equal(place_buffers(a, &empty, 1), 0);
  assert_int_equal(place_buffers(a, &empty, 0), 0);
}

/* Gaps that are all just too small are what would make a search through them quadratic. */
ARENA_TEST(a_hundred_thousand_useless_gaps_are_no_obstacle) {
  enum { GAPS = 100000 };
  live_buffer *buffers = NEW_ARRAY(a, live_buffer, 3 * GAPS);
  for (int i = 0; i < 2 * GAPS; i++)
    buffers[i] = (live_buffer){128, 0, i % 2};
  for (int i = 2 * GAPS; i < 3 * GAPS; i++)
    buffers[i] = (live_buffer){192, 1, 1};
  assert_int_equal(place_buffers(a, buffers, 3 * GAPS), GAPS * (2 * 128 + 192));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_buffers_are_aligned_apart_and_within_twice_their_peak),
      cmocka_unit_test(a_chain_of_equal_tensors_takes_the_room_of_two),
      cmocka_unit_test(neighbouring_gaps_merge_to_hold_a_larger_tensor),
      cmocka_unit_test(the_gap_that_was_freed_last_is_used_first),
      cmocka_unit_test(empty_tensors_take_no_room),
      cmocka_unit_test(a_hundred_thousand_useless_gaps_are_no_obstacle),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
