/* Summaries of timings, and the significance test. */
#include "search/statistics.h"

#include "base/random.h"
#include "support/testing.h"

#include <math.h>

TEST(a_summary_leaves_out_interrupted_runs) {
  summary s = summarize((double[]){11, 40, 10, 12}, 4);
  assert_int_equal(s.count, 3);
  assert_float_equal(s.mean, 11, 1e-6);
  assert_float_equal(s.variance, 1, 1e-6);
}

/* Equal counts and variances give 2n - 2 degrees of freedom. */
TEST(the_threshold_is_that_of_the_t_table) {
  static const struct {
    int count;
    double t;
  } table[] = {{2, 2.920}, {3, 2.132}, {6, 1.812}, {16, 1.697}, {61, 1.658}};
  for (int i = 0; i < COUNT_OF(table); i++) {
    int n = table[i].count;
    double threshold = table[i].t * sqrt(2.0 / n);
    summary holder = {n, 100, 1};
    assert_true(significantly_faster((summary){n, 100 - 1.01 * threshold, 1}, holder));
    assert_false(significantly_faster((summary){n, 100 - 0.99 * threshold, 1}, holder));
  }
}

static summary draw(random_state *random, int count, double spread) {
  double samples[16];
  for (int i = 0; i < count; i++)
    samples[i] = 1 + spread * (random_unit(random) - random_unit(random));
  return summarize(samples, (uint32_t)count);
}

TEST(an_equal_challenger_wins_one_time_in_twenty) {
  random_state random = {1};
  int wins = 0;
  for (int i = 0; i < 10000; i++) {
    summary holder = draw(&random, 12, 0.02);
    wins += significantly_faster(draw(&random, 6, 0.1), holder);
  }
  assert_in_range(wins, 400, 600);
}

TEST(a_single_sample_is_as_noisy_as_the_other_side) {
  assert_false(significantly_faster((summary){1, 99, 0}, (summary){10, 100, 1}));
  assert_true(significantly_faster((summary){1, 97, 0}, (summary){10, 100, 1}));
  assert_true(significantly_faster((summary){1, 99, 0}, (summary){1, 100, 0}));
  assert_false(significantly_faster((summary){1, 100, 0}, (summary){1, 100, 0}));
}

TEST(what_was_never_timed_is_slower_than_anything) {
  assert_true(significantly_faster((summary){1, 100, 0}, (summary){0}));
  assert_false(significantly_faster((summary){0}, (summary){1, 100, 0}));
  assert_false(significantly_faster((summary){0}, (summary){0}));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_summary_leaves_out_interrupted_runs),
      cmocka_unit_test(the_threshold_is_that_of_the_t_table),
      cmocka_unit_test(an_equal_challenger_wins_one_time_in_twenty),
      cmocka_unit_test(a_single_sample_is_as_noisy_as_the_other_side),
      cmocka_unit_test(what_was_never_timed_is_slower_than_anything),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
