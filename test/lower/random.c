/* Random programs agree with the interpreter, under random schedules and under the rules' own. */
#include "lower/differential.h"
#include "lower/random_schedule.h"
#include "search/space.h"
#include "support/cpu.h"
#include "support/random_program.h"

static const int lane_counts[] = {8, 16, 8, 16, 4};

typedef struct sample {
  random_state random;
  const program *program;
  target target;
  const char *context;
} sample;

static sample sample_of(arena *a, const uint64_t *seed) {
  sample s = {{*seed}, .target = target_with_lanes(a, lane_counts[*seed % COUNT_OF(lane_counts)])};
  s.program = random_program(a, &s.random);
  s.context = arena_format(a, "seed %llu", (unsigned long long)*seed);
  return s;
}

static void check_unscheduled(arena *a, void *seed) {
  sample s = sample_of(a, seed);
  assert_agrees(a, s.program, NULL, &s.target, &s.random, s.context);
}

static void try_random_schedule(arena *a, void *seed) {
  sample s = sample_of(a, seed);
  assert_agrees(a, s.program, random_trace(a, s.program, &s.target, &s.random), &s.target,
                &s.random, s.context);
}

/* A few need more memory than a GPU's block or thread has. */
static void check_random_schedule(arena *a, void *seed) {
  ts_error error = {0};
  if (arena_try(a, try_random_schedule, seed, &error) != TS_OK &&
      !(cpu_is_gpu() && error.status == TS_ERROR_LIMIT))
    arena_raise(a, &error);
}

static void check_space(arena *a, void *seed) {
  sample s = sample_of(a, seed);
  setting where = {s.target, 1 + (int)random_below(&s.random, 4), random_below(&s.random, 2)};
  const ts_space *space = space_create(a, s.program, &where);
  assert_agrees(a, s.program, space_trace(a, space, space->start), &s.target, &s.random, s.context);
  if (space->decision_count)
    assert_agrees(a, s.program, space_trace(a, space, random_point(a, space, &s.random)), &s.target,
                  &s.random, s.context);
}

TEST(unscheduled_programs_agree) { for_each_seed(SWEPT(100, 21), check_unscheduled); }
TEST(random_schedules_agree) { for_each_seed(SWEPT(400, 21), check_random_schedule); }
TEST(points_of_the_space_agree) { for_each_seed(SWEPT(250, 21), check_space); }

int main(int argc, char **argv) {
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  const struct CMUnitTest tests[] = {
      differential_test(unscheduled_programs_agree),
      differential_test(random_schedules_agree),
      differential_test(points_of_the_space_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
