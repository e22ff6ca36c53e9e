/* The schedule of a reference gives the result of the unscheduled program. */
#include "measure/plain_schedule.h"
#include "lower/differential.h"
#include "support/building.h"

/* Its strips run along the output channels, which are not last, if the weights are constant. */
static const program *convolution(arena *a, bool constant) {
  const void *data = random_elements(a, TS_F32, 37 * 5 * 3 * 3, &(random_state){1});
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(1, 5, 21, 37));
  ts_tensor w = constant ? ts_constant(b, "w", TS_F32, SHAPE(37, 5, 3, 3), data)
                         : ts_input(b, "w", TS_F32, SHAPE(37, 5, 3, 3));
  ts_output(b, "y", ts_conv(b, x, w, NULL));
  return finish_in(a, b)->program;
}

ARENA_TEST(a_long_reduction_runs_in_strips_and_agrees_with_the_interpreter) {
  target t = target_with_lanes(a, 8);
  for (int constant = 0; constant < 2; constant++) {
    const program *p = convolution(a, constant);
    const char *trace = plain_trace(a, p);
    assert_contains(trace, constant ? " l1 32" : " l3 32");
    assert_contains(trace, "vectorize");
    assert_agrees(a, p, trace, &t, &(random_state){2}, "a convolution");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      differential_test(a_long_reduction_runs_in_strips_and_agrees_with_the_interpreter),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
