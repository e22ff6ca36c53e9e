/* How tasks are spread over executors. */
#include "runtime/executor.h"
#include "sample.h"
#include "support/testing.h"

#include <float.h>
#include <pthread.h>
#include <stdatomic.h>

static void backwards(void *user, uint32_t count, ts_job job, void *data) {
  (void)user;
  while (count)
    job(data, --count);
}

static void never(void *user, uint32_t count, ts_job job, void *data) {
  (void)user, (void)count, (void)job, (void)data;
  fail_msg("the executor was called");
}

typedef struct census {
  atomic_int faults, calls;
  int64_t first_begin;
  int visits[];
} census;

/* A slot that two threads used at once would count a fault. */
static void count_visits(void *const *parameters, void *shared, void *scratch, int64_t begin,
                         int64_t end) {
  (void)parameters;
  census *c = shared;
  if (!c->calls++)
    c->first_begin = begin;
  c->faults += begin >= end || atomic_exchange((atomic_int *)scratch, 1);
  for (int64_t task = begin; task < end; task++)
    c->visits[task]++;
  *(atomic_int *)scratch = 0;
}

static const census *assert_each_task_runs_once(arena *a, int64_t tasks,
                                                const ts_executor *executor) {
  image i = image_calling(a, count_visits, tasks);
  i.scratch_bytes = sizeof(atomic_int);
  census *c = arena_alloc(a, 1, sizeof(census) + (size_t)(tasks + 1) * sizeof(int));
  char *scratch = arena_alloc(a, executor_threads(executor), BUFFER_ALIGNMENT);
  image_run(&i, code_map(a, i.code, i.code_size), NULL, c, scratch, executor);
  assert_int_equal(c->faults, 0);
  for (int64_t task = 0; task <= tasks; task++)
    assert_int_equal(c->visits[task], task < tasks);
  return c;
}

ARENA_TEST(every_task_runs_once_on_any_executor) {
  static const int64_t task_counts[] = {0, 1, 2, 3, 7, 64, 65, 1009, 200000};
  static const uint32_t thread_counts[] = {0, 1, 2, 3, 64, 65, 1000};
  for (int t = 0; t < COUNT_OF(thread_counts); t++) {
    arena *round = arena_child(a);
    ts_executor serial = {TS_EXECUTOR_SIZE, thread_counts[t], NULL, backwards};
    const ts_executor *executors[] = {NULL, &serial, executor_start(round, thread_counts[t])};
    for (int e = 0; e < COUNT_OF(executors); e++)
      for (int n = 0; n < COUNT_OF(task_counts); n++)
        assert_each_task_runs_once(round, task_counts[n], executors[e]);
    arena_release(round);
  }
}

ARENA_TEST(a_job_starts_on_its_own_share_and_claims_in_chunks) {
  const census *c =
      assert_each_task_runs_once(a, 4000, &(ts_executor){TS_EXECUTOR_SIZE, 4, NULL, backwards});
  assert_int_equal(c->first_begin, 3000);
  assert_in_range(c->calls, 8, 100);
}

ARENA_TEST(a_single_task_runs_on_the_caller) {
  assert_each_task_runs_once(a, 1, &(ts_executor){TS_EXECUTOR_SIZE, 4, NULL, never});
}

static void halve(void *data, uint32_t index) { ((volatile float *)data)[index] /= 2; }

ARENA_TEST(the_built_in_executor_keeps_denormal_numbers) {
  const ts_executor *executor = executor_start(a, 2);
  float numbers[] = {FLT_MIN, FLT_MIN};
  executor->parallel_for(executor->user, 2, halve, numbers);
  assert_true(numbers[0] * 2 == FLT_MIN && numbers[1] * 2 == FLT_MIN);
}

TEST(an_absurd_thread_count_is_refused) {
  ts_executor *executor;
  assert_int_equal(ts_executor_create(UINT32_MAX, &executor, NULL), TS_ERROR_LIMIT);
  assert_null(executor);
}

typedef struct caller {
  pthread_t thread;
  const ts_module *module;
  const ts_executor *executor;
  void *workspace;
  float x[SAMPLE_ELEMENTS], y[SAMPLE_ELEMENTS];
} caller;

static void *run_often(void *data) {
  caller *c = data;
  for (int i = 0; i < 10; i++)
    ts_module_run(c->module, (const void *[]){c->x}, (void *[]){c->y}, c->workspace, c->executor,
                  NULL);
  return NULL;
}

ARENA_TEST(threads_may_share_a_module_and_an_executor) {
  const ts_module *module = sample_make(a, sample_create(a));
  const ts_executor *executor = executor_start(a, 2);
  caller callers[3];
  for (int i = 0; i < COUNT_OF(callers); i++) {
    void *workspace = arena_alloc(a, ts_module_workspace_size(module, executor), 1);
    callers[i] = (caller){0, module, executor, workspace, .x[9] = (float)(i + 1)};
    assert_int_equal(pthread_create(&callers[i].thread, NULL, run_often, &callers[i]), 0);
  }
  for (int i = 0; i < COUNT_OF(callers); i++) {
    pthread_join(callers[i].thread, NULL);
    assert_int_equal((int)callers[i].y[9], -100 * (i + 1));
  }
  assert_sample_runs_right(a, module, executor);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_task_runs_once_on_any_executor),
      cmocka_unit_test(a_job_starts_on_its_own_share_and_claims_in_chunks),
      cmocka_unit_test(a_single_task_runs_on_the_caller),
      cmocka_unit_test(the_built_in_executor_keeps_denormal_numbers),
      cmocka_unit_test(an_absurd_thread_count_is_refused),
      cmocka_unit_test(threads_may_share_a_module_and_an_executor),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
