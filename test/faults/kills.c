/* A helper that is killed at any step of a tuning costs neither a trial nor a record. */
#include "faults/sweep.h"
#include "measure/child.h"
#include "measure/process.h"
#include "records/records.h"
#include "search/rig.h"
#include "support/holdings.h"

#include <signal.h>

#define START "start of a helper"
#define FRAME "frame to a helper"
enum { TRIALS = 3 };

pid_t __real_child_spawn(arena *a, const char *const *words, int *channel, int *errors);
pid_t __wrap_child_spawn(arena *a, const char *const *words, int *channel, int *errors);
void __real_process_send(process *p, message kind, const void *payload, size_t size);
void __wrap_process_send(process *p, message kind, const void *payload, size_t size);

pid_t __wrap_child_spawn(arena *a, const char *const *words, int *channel, int *errors) {
  pid_t pid = __real_child_spawn(a, words, channel, errors);
  if (sweep_strikes(START))
    kill(pid, SIGKILL);
  return pid;
}

void __wrap_process_send(process *p, message kind, const void *payload, size_t size) {
  if (p->pid && sweep_strikes(FRAME))
    kill(p->pid, SIGKILL);
  __real_process_send(p, kind, payload, size);
}

static void count_times(arena *a, const record_key *key, record_list records, void *count) {
  (void)key;
  for (const stored_record *r = records.items; r < records.items + records.count; r++) {
    if (r->measurement.outcome != TS_MEASURED)
      arena_fail(a, TS_ERROR_HELPER, "a record says: %s", r->measurement.message);
    *(int *)count += !r->winner;
  }
}

static void tune(arena *a, const void *p) {
  enter_empty_directory(a);
  rig *r = rig_create(a, TRIALS);
  r->options.measurer = NULL;
  r->options.database = "r.db";
  r->options.compilers = 1;
  r->options.forbidden = 0; /* so that the solver has a choice to make */
  sweep_arm();
  const ts_module *module = rig_tune(r, p);
  sweep_disarm();
  if (r->outcomes[TS_MEASURED] != TRIALS || r->messages.size != TRIALS)
    arena_fail(a, TS_ERROR_HELPER, "the monitor heard: %s", r->messages.data);
  assert_true(runs_right(a, p, module));
  int times = 0;
  records_visit(a, records_open(a, "r.db", RECORDS_READ), count_times, &times);
  assert_true(times >= TRIALS);
}

static const ts_program *two_layers(arena *a) { return chain_program(a, (int64_t[]){4, 8, 4}, 2); }

ARENA_TEST(a_helper_may_be_killed_before_it_greets) {
  sweep(START, SWEPT(2, 1), tune, two_layers(a));
}

ARENA_TEST(a_helper_may_be_killed_at_any_request) {
  sweep(FRAME, SWEPT(3, 1), tune, two_layers(a));
}

/* Such a host takes away the status that tells a kill from a crash. */
ARENA_TEST(so_it_may_in_a_host_that_ignores_sigchld) {
  (void)signal(SIGCHLD, SIG_IGN);
  sweep(FRAME, 1, tune, two_layers(a));
  (void)signal(SIGCHLD, SIG_DFL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_helper_may_be_killed_before_it_greets),
      cmocka_unit_test(a_helper_may_be_killed_at_any_request),
      cmocka_unit_test(so_it_may_in_a_host_that_ignores_sigchld),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
