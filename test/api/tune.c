/* ts_tune's options, its callbacks' lifetimes, and the modules that it makes. */
#include "search/rig.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>

/* A strategy that counts its calls, and fails at the chosen one. */
typedef struct tally {
  int calls, failing_call;
  int begun, ended, destroyed;
} tally;

static ts_status tally_call(tally *t, ts_error *error) {
  if (++t->calls != t->failing_call)
    return TS_OK;
  snprintf(error->message, sizeof error->message, "call %d gave up", t->calls);
  return TS_ERROR_IO;
}

static ts_status tally_begin(void *user, const ts_space *space, uint64_t seed, void **search,
                             ts_error *error) {
  (void)space, (void)seed;
  tally *t = *search = user;
  ts_status status = tally_call(t, error);
  t->begun += status == TS_OK;
  return status;
}

static ts_status tally_propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                               ts_error *error) {
  (void)points, (void)capacity;
  *count = 0;
  return tally_call(search, error);
}

static ts_status tally_observe(void *search, const uint32_t *point, const ts_measurement *m,
                               ts_error *error) {
  (void)point, (void)m;
  return tally_call(search, error);
}

static void tally_end(void *search) { ((tally *)search)->ended++; }

static void tally_destroy(void *user) {
  tally *t = user;
  assert_int_equal(t->ended, t->begun);
  t->destroyed++;
}

typedef struct call {
  rig *rig;
  const ts_program *program;
  tally tally;
  ts_strategy strategy;
} call;

static call *usual_call(arena *a) {
  call *c = NEW(a, call);
  *c = (call){rig_create(a, 10), chain_program(a, (int64_t[]){8, 24, 16}, 2),
              .strategy = {TS_STRATEGY_SIZE, &c->tally, tally_begin, tally_propose, tally_observe,
                           tally_end, tally_destroy}};
  c->rig->options.strategy = &c->strategy;
  return c;
}

static void assert_destroyed_once(const call *c) {
  assert_int_equal(c->tally.destroyed, 1);
  assert_int_equal(c->rig->destroyed, 2);
}

static void assert_refused(call *c, ts_status status, const char *words) {
  ts_module *module = (ts_module *)c;
  ts_error error = {0};
  ts_status returned = ts_tune(c->program, &c->rig->options, &module, &error);
  assert_contains(error.message, words);
  assert_int_equal(returned, status);
  assert_null(module);
  assert_destroyed_once(c);
}

/* Makes one change to a usual call. */
#define ASSERT_REFUSED(change, status, words)                                                      \
  do {                                                                                             \
    call *c = usual_call(a);                                                                       \
    c->change; /* NOLINT(bugprone-macro-parentheses) */                                            \
    assert_refused(c, status, words);                                                              \
  } while (0)

ARENA_TEST(callbacks_are_destroyed_once_after_a_success) {
  call *c = usual_call(a);
  rig_tune(c->rig, c->program);
  assert_int_equal(c->tally.begun, 2);
  assert_destroyed_once(c);
}

ARENA_TEST(a_strategy_may_fail_at_any_call) {
  for (int n = 1; n <= 6; n++)
    ASSERT_REFUSED(tally.failing_call = n, TS_ERROR_CALLBACK, arena_format(a, "call %d gave", n));
}

static ts_status unplugged(void *user, const ts_trial *trial, ts_error *error) {
  (void)user, (void)trial;
  snprintf(error->message, sizeof error->message, "the board is unplugged");
  return error->status = TS_ERROR_IO;
}

ARENA_TEST(a_failing_measurer_stops_the_tuning_with_its_message) {
  ASSERT_REFUSED(rig->measurer.submit = unplugged, TS_ERROR_CALLBACK, "the board is unplugged");
}

ARENA_TEST(bad_options_are_named) {
  ASSERT_REFUSED(program = NULL, TS_ERROR_INVALID, "needs a program");
  ASSERT_REFUSED(rig->options.seconds = -1, TS_ERROR_INVALID, "\"seconds\"");
  ASSERT_REFUSED(rig->options.seconds = NAN, TS_ERROR_INVALID, "\"seconds\"");
  ASSERT_REFUSED(rig->options.trials = -2, TS_ERROR_INVALID, "\"trials\" is -2");
  ASSERT_REFUSED(rig->options.threads = UINT32_MAX, TS_ERROR_LIMIT, "\"threads\"");
  ASSERT_REFUSED(rig->options.concurrent = UINT32_MAX, TS_ERROR_LIMIT, "\"concurrent\"");
  ASSERT_REFUSED(rig->options.compilers = UINT32_MAX, TS_ERROR_LIMIT, "\"compilers\"");
  ASSERT_REFUSED(rig->options.target = "vax", TS_ERROR_INVALID, "vax");
  ASSERT_REFUSED(rig->options.helper_directory = "/dev/null", TS_ERROR_HELPER, "/dev/null");
  ASSERT_REFUSED(strategy.propose = NULL, TS_ERROR_INVALID, "propose");
  ASSERT_REFUSED(rig->measurer.submit = NULL, TS_ERROR_INVALID, "submit");
  ASSERT_REFUSED(rig->monitor.update = NULL, TS_ERROR_INVALID, "update");
}

ARENA_TEST(options_that_are_too_short_are_not_read) {
  ts_module *module;
  ts_error error = {0};
  call *c = usual_call(a);
  c->rig->options.struct_size = 0;
  assert_int_equal(ts_tune(c->program, &c->rig->options, &module, &error), TS_ERROR_INVALID);
  assert_contains(error.message, "ts_tune_options has a struct_size of 0");
  assert_int_equal(c->tally.destroyed, 0);
}

ARENA_TEST(a_struct_from_a_newer_header_is_refused_only_if_it_sets_a_new_field) {
  struct {
    ts_strategy known;
    uint64_t added;
  } newer;
  for (uint64_t added = 0; added < 2; added++) {
    call *c = usual_call(a);
    newer.known = c->strategy;
    newer.known.struct_size = sizeof newer;
    newer.added = added;
    c->rig->options.strategy = &newer.known;
    if (added)
      assert_refused(c, TS_ERROR_UNSUPPORTED, "ts_strategy sets a field");
    else
      assert_true(runs_right(a, c->program, rig_tune(c->rig, c->program)));
  }
}

ARENA_TEST(no_trials_times_nothing_and_still_checks_on_every_target_that_runs_here) {
  const char *const targets[] = {"host", BASELINE_TARGET, "x86-64-v3", "x86-64-v4"};
  const ts_program *p = matmul_program(a);
  for (int i = 0; i < COUNT_OF(targets); i++) {
    rig *r = rig_create(a, TS_NO_TRIALS);
    r->options.target = targets[i];
    const ts_module *module = rig_tune(r, p);
    const ts_kernel_info *info = ts_module_kernel(module, 0);
    assert_int_equal(r->submissions, 0);
    assert_true(info->trials == 0 && info->seconds == 0 && info->start_seconds == 0);
    assert_string_not_equal(info->trace, "");
    assert_int_equal(info->checked, runs_right(a, p, module));
    assert_true(info->checked || i > 1);
  }
}

ARENA_TEST(the_runner_tunes_a_chain_to_no_slower_than_its_starts) {
  rig *r = rig_create(a, 10);
  r->options.measurer = NULL;
  r->options.threads = 2;
  const ts_program *p = chain_program(a, (int64_t[]){33, 70, 19}, 2);
  const ts_module *module = rig_tune(r, p);
  assert_int_equal(r->outcomes[TS_MEASURED], 10);
  assert_int_equal(ts_module_threads(module), 2);
  for (uint32_t i = 0; i < 2; i++) {
    const ts_kernel_info *info = ts_module_kernel(module, i);
    assert_true(info->checked && info->seconds > 0 && info->seconds <= info->start_seconds);
  }
  assert_true(runs_right(a, p, module));
}

ARENA_TEST(runners_of_the_options_time_and_have_ended_on_return) {
  const char *command = "exec \"$TENSORSCHED_HELPERS\"/tensorsched-runner";
  rig *r = rig_create(a, 10);
  r->options.measurer = NULL;
  r->options.runners = (const char *[]){command, command};
  r->options.runner_count = 2;
  const ts_program *p = matmul_program(a);
  const ts_module *module = rig_tune(r, p);
  assert_int_equal(r->outcomes[TS_MEASURED], 10);
  assert_true(ts_module_kernel(module, 0)->checked && runs_right(a, p, module));
  assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

typedef struct user {
  pthread_t thread;
  const ts_program *program;
  const ts_module *module;
  int right_runs;
} user;

enum { RUNS = 10 };

static void run_often(arena *a, void *data) {
  user *u = data;
  for (int i = 0; i < RUNS; i++)
    u->right_runs += runs_right(a, u->program, u->module);
}

static void *use_module(void *data) {
  arena_try_apart(run_often, data, NULL);
  return NULL;
}

ARENA_TEST(many_threads_run_one_module_at_once) {
  const ts_program *p = chain_program(a, (int64_t[]){16, 24, 24, 24, 8}, 4);
  const ts_module *module = rig_tune(rig_create(a, TS_NO_TRIALS), p);
  user users[8];
  for (int i = 0; i < COUNT_OF(users); i++) {
    users[i] = (user){.program = p, .module = module};
    assert_int_equal(pthread_create(&users[i].thread, NULL, use_module, &users[i]), 0);
  }
  for (int i = 0; i < COUNT_OF(users); i++)
    pthread_join(users[i].thread, NULL);
  for (int i = 0; i < COUNT_OF(users); i++)
    assert_int_equal(users[i].right_runs, RUNS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(callbacks_are_destroyed_once_after_a_success),
      cmocka_unit_test(a_strategy_may_fail_at_any_call),
      cmocka_unit_test(a_failing_measurer_stops_the_tuning_with_its_message),
      cmocka_unit_test(bad_options_are_named),
      cmocka_unit_test(options_that_are_too_short_are_not_read),
      cmocka_unit_test(a_struct_from_a_newer_header_is_refused_only_if_it_sets_a_new_field),
      cmocka_unit_test(no_trials_times_nothing_and_still_checks_on_every_target_that_runs_here),
      cmocka_unit_test(the_runner_tunes_a_chain_to_no_slower_than_its_starts),
      cmocka_unit_test(runners_of_the_options_time_and_have_ended_on_return),
      cmocka_unit_test(many_threads_run_one_module_at_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
