/* The built-in executor runs each job once, whether its workers are awake, asleep or gone. */
#include "support/testing.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 5, LONGER_THAN_A_SPIN_US = 3000 };

typedef struct tally {
  _Atomic int runs[THREADS];
  useconds_t pauses[2]; /* of the caller's own job, and of the others */
} tally;

static void count_run(void *data, uint32_t index) {
  tally *t = data;
  if (t->pauses[index > 0])
    usleep(t->pauses[index > 0]);
  t->runs[index]++;
}

static bool each_runs_once(const ts_executor *e, uint32_t count, useconds_t own,
                           useconds_t others) {
  tally t = {.pauses = {own, others}};
  e->parallel_for(e->user, count, count_run, &t);
  for (uint32_t i = 0; i < THREADS; i++)
    if (t.runs[i] != (i < count))
      return false;
  return true;
}

static int create(void **executor) {
  return ts_executor_create(THREADS, (ts_executor **)executor, NULL);
}

static int destroy(void **executor) {
  ts_executor_destroy(*executor);
  return 0;
}

static void jobs_that_race_with_their_workers_run_once(void **executor) {
  for (uint32_t i = 0; i < 200000; i++)
    assert_true(each_runs_once(*executor, i % (THREADS + 1), 0, 0));
}

static void sleepers_are_woken_on_both_sides(void **executor) {
  for (int i = 0; i < 10; i++) {
    usleep(LONGER_THAN_A_SPIN_US);
    assert_true(each_runs_once(*executor, 2, LONGER_THAN_A_SPIN_US, 3 * LONGER_THAN_A_SPIN_US));
  }
}

/* A forked child has none of the workers. */
static void the_caller_does_the_jobs_of_workers_that_never_come(void **executor) {
  pid_t child = fork();
  if (!child)
    _exit(!each_runs_once(*executor, THREADS, 0, 0));
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jobs_that_race_with_their_workers_run_once),
      cmocka_unit_test(sleepers_are_woken_on_both_sides),
      cmocka_unit_test(the_caller_does_the_jobs_of_workers_that_never_come),
  };
  return cmocka_run_group_tests(tests, create, destroy);
}
