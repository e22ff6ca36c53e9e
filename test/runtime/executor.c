/* The built-in executor runs each job once, whether its workers are awake, asleep or gone. */
#include "support/testing.h"

#include <pthread.h>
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

static bool is_true_in_child(bool (*claim)(ts_executor *e), ts_executor *e) {
  pid_t child = fork();
  if (!child) {
    alarm(20);
    _exit(!claim(e));
  }
  int status;
  return waitpid(child, &status, 0) == child && !status;
}

static bool runs_all(ts_executor *e) { return each_runs_once(e, THREADS, 0, 0); }

/* A forked child has none of the workers. */
static void the_caller_does_the_jobs_of_workers_that_never_come(void **executor) {
  assert_true(is_true_in_child(runs_all, *executor));
}

typedef struct long_run {
  const ts_executor *executor;
  atomic_bool began, may_end;
} long_run;

static void wait_for(const atomic_bool *flag) {
  while (!*flag)
    usleep(100);
}

static void linger(void *data, uint32_t index) {
  (void)index;
  long_run *run = data;
  run->began = true;
  wait_for(&run->may_end);
}

static void *run_long(void *data) {
  const ts_executor *e = ((long_run *)data)->executor;
  e->parallel_for(e->user, THREADS, linger, data);
  return NULL;
}

/* The new executor's threads get the stacks, and so the identities, of those that were lost. */
static bool runs_and_replaces(ts_executor *inherited) {
  bool right = runs_all(inherited);
  void *own[2] = {0};
#ifndef __SANITIZE_THREAD__ /* which allows a forked child no threads */
  right &= !create(&own[0]) && !create(&own[1]) && runs_all(own[1]);
#endif
  ts_executor_destroy(inherited);
  return right && !destroy(&own[0]) && !destroy(&own[1]);
}

static void a_child_that_is_forked_during_a_run_may_use_and_destroy_the_executor(void **executor) {
  long_run run = {*executor};
  pthread_t runner;
  assert_int_equal(pthread_create(&runner, NULL, run_long, &run), 0);
  wait_for(&run.began);
  bool right = is_true_in_child(runs_and_replaces, *executor);
  run.may_end = true;
  pthread_join(runner, NULL);
  assert_true(right);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jobs_that_race_with_their_workers_run_once),
      cmocka_unit_test(sleepers_are_woken_on_both_sides),
      cmocka_unit_test(the_caller_does_the_jobs_of_workers_that_never_come),
      cmocka_unit_test(a_child_that_is_forked_during_a_run_may_use_and_destroy_the_executor),
  };
  return cmocka_run_group_tests(tests, create, destroy);
}
