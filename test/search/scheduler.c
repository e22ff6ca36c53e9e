/* When a kernel's exploration and its search end, played out without compiling anything. */
#include "base/clock.h"
#include "search/task.h"
#include "support/testing.h"

enum { BATCH = 8 };

static tuning *tuning_of(arena *a, tuning_request request, const double *seconds, int count) {
  request.began = clock_seconds();
  tuning *t = NEW(a, tuning);
  *t = (tuning){COPY_ARRAY(a, tuning_request, &request, 1), .budget = budget_of(&request),
                .tasks = NEW_ARRAY(a, task, count), .task_count = count};
  t->search_seconds = budget_seconds_left(&t->budget);
  for (int i = 0; i < count; i++) {
    task *k = &t->tasks[i];
    *k = (task){NEW(a, tuned_kernel), NEW(a, ts_space), .state = TASK_SEARCHING};
    k->kernel->uses = 1;
    k->podium.holder = podium_start(&k->podium);
    k->podium.holder->seconds = seconds[i];
  }
  return t;
}

/* The clock is not waited for: the tuning's beginning is moved back. */
static void play_round(tuning *t, task *k, double trial_seconds, double gain) {
  plan_exploration(t, k);
  double before = task_best_seconds(k);
  k->podium.holder->seconds *= 1 - gain;
  k->trials += BATCH;
  k->spent_seconds += BATCH * trial_seconds;
  t->budget.progress.trials += BATCH;
  t->budget.began -= BATCH * trial_seconds;
  assess_round(t, k, BATCH, before);
}

ARENA_TEST(without_a_budget_a_stall_ends_the_exploration_and_another_the_search) {
  tuning *t = tuning_of(a, (tuning_request){0}, (double[]){1}, 1);
  for (task *k; (k = next_task(t));)
    play_round(t, k, 0.01, 0);
  assert_int_equal(t->tasks->space->guidance.exploration, 80);
  assert_int_equal(t->tasks->trials, 160);
}

ARENA_TEST(an_exploration_that_was_asked_for_knows_no_patience_and_no_time_limit) {
  tuning *t = tuning_of(a, (tuning_request){.exploration = 300}, (double[]){1}, 1);
  for (int round = 0; round < 100; round++)
    play_round(t, t->tasks, 10, 0);
  assert_non_null(next_task(t));
  assert_true(budget_seconds_left(&t->budget) > 0);
}

ARENA_TEST(without_a_budget_every_kernel_of_a_model_descends_within_the_time) {
  enum { KERNELS = 20 };
  double seconds[KERNELS];
  for (int i = 0; i < KERNELS; i++)
    seconds[i] = 1e-3 * (1 + i % 10);
  tuning *t = tuning_of(a, (tuning_request){0}, seconds, KERNELS);
  for (task *k; budget_seconds_left(&t->budget) > 0 && (k = next_task(t));)
    play_round(t, k, 0.06, k - t->tasks < 5 && k->trials < 60 ? 0.05 : 0);
  for (const task *k = t->tasks; k < t->tasks + KERNELS; k++) {
    assert_true(k->space->guidance.exploration >= BATCH);
    assert_true(k->trials >= k->space->guidance.exploration + BATCH);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_a_budget_a_stall_ends_the_exploration_and_another_the_search),
      cmocka_unit_test(an_exploration_that_was_asked_for_knows_no_patience_and_no_time_limit),
      cmocka_unit_test(without_a_budget_every_kernel_of_a_model_descends_within_the_time),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
