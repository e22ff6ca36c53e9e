/* Tuning and running inside hosts that have habits of their own. */
#include "runtime/module.h"
#include "search/rig.h"
#include "support/holdings.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIALS = 3 };

/* It asserts nothing, so that it can run in a child or on a thread. */
static const ts_module *tune_unharmed(rig *r, const ts_program *p) {
  r->options.measurer = NULL;
  const ts_module *module = rig_tune(r, p);
  if (r->outcomes[TS_MEASURED] != TRIALS || !runs_right(r->arena, p, module))
    arena_fail(r->arena, TS_ERROR_INTERNAL, "the tuning went wrong: %s", r->messages.data);
  return module;
}

static void assert_child_succeeds(pid_t child) {
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static void assert_succeeds_in_child(void (*body)(arena *a, void *data), void *data) {
  int errors = dup(STDERR_FILENO);
  pid_t child = fork();
  if (!child) {
    ts_error error = {0};
    ts_status status = arena_try_apart(body, data, &error);
    _exit(write(errors, error.message, strlen(error.message)) < 0 || status != TS_OK);
  }
  close(errors);
  assert_child_succeeds(child);
}

/* ---- Descriptors ---- */

/* A host's stray printf would go into whatever took the place of a standard descriptor. */
static int32_t write_to_nobody(void *user, const ts_progress *progress) {
  rig *r = user;
  r->outcomes[TS_MEASURED] += progress->measurement && !progress->measurement->outcome;
  for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
    r->outcomes[TS_MEASURED] -= write(descriptor, "a line of the host's\n", 21) > 0;
  return 0;
}

static void tune_without_descriptors(arena *a, void *p) {
  for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
    close(descriptor);
  rig *r = rig_create(a, TRIALS);
  r->monitor.update = write_to_nobody;
  tune_unharmed(r, p);
}

ARENA_TEST(a_host_may_close_its_standard_descriptors_and_still_write_to_them) {
  assert_succeeds_in_child(tune_without_descriptors, (void *)matmul_program(a));
}

/* ---- Signals ---- */

static void reap_children(int number) {
  (void)number;
  int interrupted = errno;
  while (waitpid(-1, NULL, WNOHANG) > 0)
    continue;
  errno = interrupted;
}

static void tune_among_signals(arena *a, void *p) {
  /* Without SA_RESTART, each of these interrupts a system call. */
  struct sigaction reap = {.sa_handler = reap_children}, after;
  sigaction(SIGCHLD, &reap, NULL);
  sigaction(SIGALRM, &reap, NULL);
  (void)signal(SIGPIPE, SIG_IGN);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  rig *r = rig_create(a, TRIALS);
  r->options.database = "r.db";
  tune_unharmed(r, p);
  sigaction(SIGCHLD, NULL, &after);
  if (after.sa_handler != reap_children || signal(SIGPIPE, SIG_IGN) != SIG_IGN)
    arena_fail(a, TS_ERROR_INTERNAL, "the host's handlers have changed");
}

ARENA_TEST(a_host_may_reap_all_children_ignore_sigpipe_and_have_a_fast_timer) {
  enter_empty_directory(a);
  assert_succeeds_in_child(tune_among_signals, (void *)matmul_program(a));
}

/* ---- Forks ---- */

typedef struct forking {
  const ts_program *program;
  int lifeline[2]; /* the child lives until this pipe is closed */
  pid_t child;
} forking;

static void tune_plainly(arena *a, void *p) { tune_unharmed(rig_create(a, TRIALS), p); }

static int32_t fork_once(void *user, const ts_progress *progress) {
  forking *f = user;
  if (!progress->trials || f->child || (f->child = fork()))
    return 0;
  close(f->lifeline[1]);
  ts_status status = arena_try_apart(tune_plainly, (void *)f->program, NULL);
  _exit(read(f->lifeline[0], &(char){0}, 1) || status != TS_OK);
}

ARENA_TEST(a_child_that_is_forked_amid_a_tuning_tunes_too_and_does_not_hold_it_up) {
  enter_empty_directory(a);
  forking f = {matmul_program(a)};
  assert_int_equal(pipe2(f.lifeline, O_CLOEXEC), 0);
  rig *r = rig_create(a, TRIALS);
  r->monitor = (ts_monitor){TS_MONITOR_SIZE, &f, fork_once};
  r->options.database = "r.db";
  assert_true(runs_right(a, f.program, rig_tune(r, f.program)));
  close(f.lifeline[0]);
  close(f.lifeline[1]);
  assert_child_succeeds(f.child);
  assert_no_children();
}

/* ---- One CPU ---- */

static void tune_on_one_cpu(arena *a, void *p) {
  rig *by_default = rig_create(a, TRIALS), *for_four = rig_create(a, TRIALS);
  by_default->options.threads = 0;
  for_four->options.threads = 4;
  if (ts_module_threads(tune_unharmed(by_default, p)) != 1 ||
      ts_module_threads(tune_unharmed(for_four, p)) != 4)
    arena_fail(a, TS_ERROR_INTERNAL, "a module is for the wrong number of threads");
}

ARENA_TEST(a_host_on_one_cpu_tunes_for_one_thread_or_for_as_many_as_it_asks) {
  cpu_set_t usual, one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  assert_false(sched_getaffinity(0, sizeof usual, &usual) ||
               sched_setaffinity(0, sizeof one, &one));
  assert_succeeds_in_child(tune_on_one_cpu, (void *)matmul_program(a));
  assert_int_equal(sched_setaffinity(0, sizeof usual, &usual), 0);
}

/* ---- Locales ---- */

/* The cost model's trees are trained once, from settings that are text. */
static const char *search_in_locale(arena *a, const char *locale, const ts_program *p) {
  assert_non_null(setlocale(LC_ALL, locale));
  rig *r = rig_create(a, SWEPT(26, TRIALS));
  r->options.compilers = 1;
  r->options.exploration = (uint64_t)r->options.trials;
  r->options.database = arena_format(a, "%s.db", locale);
  writer course = {.arena = a};
  write_format(&course, "%s", ts_module_kernel(rig_tune(r, p), 0)->trace);
  for (int i = 0; i < r->codes.count; i++)
    write_format(&course, " %d", (int)(1e9 * r->seen[i].luck));
  return course.data;
}

ARENA_TEST(a_decimal_comma_changes_no_step_of_a_search) {
  enter_empty_directory(a);
  const ts_program *p = chain_program(a, (int64_t[]){8, 24}, 1);
  const char *with_comma = search_in_locale(a, "comma", p);
  assert_string_equal(with_comma, search_in_locale(a, "C", p));
}

/* ---- Threads ---- */

typedef struct tenant {
  const ts_program *program;
  const ts_module *shared;
  int64_t trials;
  pthread_t thread;
  ts_error error;
} tenant;

static void tune_and_run(arena *a, void *data) {
  tenant *t = data;
  rig *r = rig_create(a, t->trials);
  r->options.database = "r.db";
  r->options.forbidden = 0;
  r->options.compilers = 1;
  if (!runs_right(a, t->program, t->shared) ||
      !runs_right(a, t->program, rig_tune(r, t->program)) || r->outcomes[TS_OUT_OF_RESOURCES])
    arena_fail(a, TS_ERROR_INTERNAL, "a tuning or a run went wrong: %s", r->messages.data);
}

static void *serve_tenant(void *t) {
  arena_try_apart(tune_and_run, t, &((tenant *)t)->error);
  return NULL;
}

ARENA_TEST(threads_tune_one_program_into_one_database_at_once) {
#ifdef __SANITIZE_THREAD__
  enum { TENANTS = 6, THEIR_TRIALS = 40 };
#else
  enum { TENANTS = SWEPT(3, 2), THEIR_TRIALS = TRIALS };
#endif
  enter_empty_directory(a);
  const ts_program *p = chain_program(a, (int64_t[]){8, 24, 40}, 2);
  const ts_module *shared = rig_tune(rig_create(a, TS_NO_TRIALS), p);
  tenant tenants[TENANTS];
  for (tenant *t = tenants; t < tenants + TENANTS; t++) {
    *t = (tenant){p, shared, THEIR_TRIALS};
    assert_int_equal(pthread_create(&t->thread, NULL, serve_tenant, t), 0);
  }
  for (tenant *t = tenants; t < tenants + TENANTS; t++)
    pthread_join(t->thread, NULL);
  for (tenant *t = tenants; t < tenants + TENANTS; t++)
    assert_string_equal(t->error.message, "");
  assert_no_children();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_host_may_close_its_standard_descriptors_and_still_write_to_them),
      cmocka_unit_test(a_host_may_reap_all_children_ignore_sigpipe_and_have_a_fast_timer),
      cmocka_unit_test(a_child_that_is_forked_amid_a_tuning_tunes_too_and_does_not_hold_it_up),
      cmocka_unit_test(a_host_on_one_cpu_tunes_for_one_thread_or_for_as_many_as_it_asks),
      cmocka_unit_test(a_decimal_comma_changes_no_step_of_a_search),
      cmocka_unit_test(threads_tune_one_program_into_one_database_at_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
