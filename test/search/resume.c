/* What a tuning makes of stored trials, true and false, kept here by a database in memory. */
#include "base/clock.h"
#include "ir/builder.h"
#include "records/routes.h"
#include "search/rig.h"
#include "search/tuner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 9, MAX_STORED = 64 };

/* It holds one kernel's trials, and takes the place of the library's at link time. */
static struct database {
  arena *arena;
  stored_record trials[MAX_STORED];
  int count, commits, commits_allowed;
  const char *winner, *hint;
  bool (*is_in_haste)(void *user);
  void *user;
  bool read_in_haste;
} shelf;

database *records_open(arena *a, const char *path, records_access access) {
  (void)a, (void)path, (void)access;
  return &shelf;
}

void records_set_haste(database *db, bool (*is_in_haste)(void *user), void *user) {
  db->is_in_haste = is_in_haste;
  db->user = user;
}

const char *records_machine(arena *a, const target *t, const char *model) {
  return arena_format(a, "%s; %s", t->name, model);
}

static double rank_of(const stored_record *s) {
  if (shelf.winner && !strcmp(s->trace, shelf.winner))
    return 0;
  return s->measurement.sample_count ? s->measurement.samples[0] : INFINITY;
}

static int by_rank(const void *x, const void *y) {
  return (rank_of(x) > rank_of(y)) - (rank_of(x) < rank_of(y));
}

record_list records_find(arena *a, database *db, const record_key *key) {
  assert_contains(key->compiler, "LLVM");
  db->read_in_haste = db->is_in_haste(db->user);
  qsort(db->trials, (size_t)db->count, sizeof *db->trials, by_rank);
  return (record_list){COPY_ARRAY(a, stored_record, db->trials, db->count), db->count};
}

record_list records_hints(arena *a, database *db, const record_key *key, int limit) {
  (void)key, (void)limit;
  return (record_list){COPY_ARRAY(a, stored_record, &(stored_record){db->hint}, 1),
                       db->hint != NULL};
}

void records_add(arena *a, database *db, const record_key *key, const stored_record *records,
                 int count) {
  (void)key;
  if (db->commits++ == db->commits_allowed)
    arena_fail(a, TS_ERROR_IO, "the disk is full");
  assert_true(db->count + count <= MAX_STORED);
  for (int i = 0; i < count; i++) {
    ts_measurement m = records[i].measurement;
    m.samples = COPY_ARRAY(db->arena, double, m.samples, m.sample_count);
    m.message = NULL;
    db->trials[db->count++] = (stored_record){arena_format(db->arena, "%s", records[i].trace), m};
    if (records[i].winner)
      db->winner = db->trials[db->count - 1].trace;
  }
}

const char *routes_find(arena *a, database *db, const char *structure) {
  (void)a, (void)db, (void)structure;
  return NULL;
}

void routes_add(arena *a, database *db, const char *structure, const char *routes) {
  (void)a, (void)db, (void)structure, (void)routes;
}

static rig *resuming(arena *a, int64_t trials) {
  rig *r = rig_create(a, trials);
  r->options.strategy = ts_strategy_find("random");
  r->options.database = "shelf";
  return r;
}

static const char *winning_trace(rig *r) {
  const ts_program *p = matmul_program(r->arena);
  const ts_module *module = rig_tune(r, p);
  assert_true(ts_module_kernel(module, 0)->checked && runs_right(r->arena, p, module));
  return ts_module_kernel(module, 0)->trace;
}

static verdict start_is_slow(rig *r, submission s) {
  (void)r;
  return (verdict){s.code ? 1e-3 * s.luck : 3e-3};
}

static rig *first_tuning(arena *a) {
  shelf = (database){a, .commits_allowed = MAX_STORED};
  rig *r = resuming(a, TRIALS);
  r->script = start_is_slow;
  return r;
}

ARENA_TEST(without_trials_the_stored_winner_gives_the_same_code) {
  rig *first = first_tuning(a), *second = resuming(a, TS_NO_TRIALS);
  const ts_program *p = matmul_program(a);
  submission tuned = rig_winner(first, rig_tune(first, p), 0);
  assert_int_not_equal(tuned.code, 0);
  assert_int_equal(rig_winner(first, rig_tune(second, p), 0).code, tuned.code);
  assert_int_equal(second->submissions, 0);
}

static verdict slower_by_half(rig *r, submission s) {
  return (verdict){1.5 * start_is_slow(r, s).seconds};
}

ARENA_TEST(a_second_tuning_times_only_the_start_and_the_winner_again) {
  rig *first = first_tuning(a), *second = resuming(a, TRIALS);
  winning_trace(first);
  second->script = slower_by_half;
  winning_trace(second);
  int repeated = 0;
  for (int i = 0; i < second->codes.count; i++)
    repeated += key_set_find(&first->codes, second->codes.keys[i]) >= 0;
  assert_int_equal(repeated, 2);
  assert_int_equal(second->progress.trials, TRIALS);
  for (int i = 0; i < shelf.count; i++) {
    double seconds = shelf.trials[i].measurement.samples[1];
    assert_true((seconds > 0.99e-3 && seconds < 2.01e-3) || fabs(seconds - 3e-3) < 1e-5);
  }
}

static verdict start_is_fast(rig *r, submission s) {
  (void)r;
  return (verdict){s.code ? 2e-3 : 1e-3};
}

ARENA_TEST(a_stored_time_alone_wins_nothing) {
  winning_trace(first_tuning(a));
  static const double instant = 1e-9;
  for (int i = 0; i < shelf.count; i++)
    shelf.trials[i].measurement =
        (ts_measurement){TS_MEASUREMENT_SIZE, .samples = &instant, .sample_count = 1};
  rig *r = resuming(a, TRIALS);
  r->script = start_is_fast;
  assert_int_equal(rig_winner(r, rig_tune(r, matmul_program(a)), 0).code, 0);
}

static verdict adopted_is_wrong(rig *r, submission s) {
  return s.code == 1 ? (verdict){1e-6, .half_written = true} : start_is_fast(r, s);
}

ARENA_TEST(a_stored_winner_that_turns_out_wrong_is_dropped) {
  winning_trace(first_tuning(a));
  rig *r = resuming(a, 1);
  r->script = adopted_is_wrong;
  assert_int_equal(rig_winner(r, rig_tune(r, matmul_program(a)), 0).code, 0);
  assert_int_equal(r->outcomes[TS_WRONG_RESULT], 1);
}

ARENA_TEST(tampered_traces_are_reported_and_the_next_best_is_taken) {
  const char *honest = winning_trace(first_tuning(a));
  static const char *const false_traces[] = {"", "no trace", "tensorsched-trace 9\n",
                                             "tensorsched-trace 1\nparallel t2 l2\n"};
  static const double instant = 1e-9;
  for (int i = 0; i < COUNT_OF(false_traces); i++)
    shelf.trials[shelf.count++] = (stored_record){
        false_traces[i], {TS_MEASUREMENT_SIZE, .samples = &instant, .sample_count = 1}};
  shelf.winner = false_traces[1];
  rig *r = resuming(a, TS_NO_TRIALS);
  assert_string_equal(winning_trace(r), honest);
  assert_int_equal(r->outcomes[TS_REFUSED], COUNT_OF(false_traces));
  assert_contains(r->messages.data, "a stored schedule is skipped");
}

ARENA_TEST(a_failed_write_is_reported_once_and_costs_no_module) {
  rig *r = first_tuning(a);
  shelf.commits_allowed = 1;
  winning_trace(r);
  assert_int_equal(r->progress.trials, TRIALS);
  assert_int_equal(r->outcomes[TS_OUT_OF_RESOURCES], 1);
  assert_contains(r->messages.data, "the disk is full");
}

static int32_t stop_at_once(void *user, const ts_progress *progress) {
  (void)user, (void)progress;
  return 1;
}

static bool planner_reads_in_haste(arena *a, double seconds_used, const ts_monitor *monitor) {
  shelf = (database){a};
  tuning_request request = {.target = target_named(a, "host"),
                            .threads = 1,
                            .device.model = "any",
                            .began = clock_seconds() - seconds_used,
                            .seconds = 1000,
                            .database = "shelf",
                            .monitor = monitor};
  bool stopped = false;
  stored_winners(a, &request, &(tuned_kernel){matmul_program(a)->program}, 1, &stopped);
  assert_int_equal(stopped, monitor != NULL);
  return shelf.read_in_haste;
}

ARENA_TEST(the_planner_waits_for_a_lock_until_the_budget_ends_or_the_monitor_stops) {
  assert_false(planner_reads_in_haste(a, 0, NULL));
  assert_true(planner_reads_in_haste(a, 1001, NULL));
  assert_true(planner_reads_in_haste(a, 0, &(ts_monitor){TS_MONITOR_SIZE, .update = stop_at_once}));
}

static ts_status expect_fewest_rows(void *user, const ts_space *space, uint64_t seed, void **search,
                                    ts_error *error) {
  const uint32_t *hint = ts_space_hint(space, 0);
  assert_true(hint && !ts_space_hint(space, 1));
  for (uint32_t d = 0; d < ts_space_decision_count(space); d++) {
    bool rows = !strcmp(ts_space_decision_name(space, d), "t2.rows");
    assert_int_equal(hint[d], rows ? 0 : ts_space_start(space)[d]);
  }
  *(bool *)user = true;
  return ts_strategy_find("random")->begin(NULL, space, seed, search, error);
}

ARENA_TEST(a_hint_becomes_the_nearest_point_and_no_holder) {
  rig *r = first_tuning(a);
  r->options.trials = 2;
  r->script = start_is_fast;
  shelf.hint = "tensorsched-trace 1\ndecide t2.rows 0\ndecide t9.unknown 3\n";
  bool looked = false;
  ts_strategy strategy = *ts_strategy_find("random");
  strategy.user = &looked;
  strategy.begin = expect_fewest_rows;
  r->options.strategy = &strategy;
  assert_int_equal(rig_winner(r, rig_tune(r, matmul_program(a)), 0).code, 0);
  assert_true(looked);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_trials_the_stored_winner_gives_the_same_code),
      cmocka_unit_test(a_second_tuning_times_only_the_start_and_the_winner_again),
      cmocka_unit_test(a_stored_time_alone_wins_nothing),
      cmocka_unit_test(a_stored_winner_that_turns_out_wrong_is_dropped),
      cmocka_unit_test(tampered_traces_are_reported_and_the_next_best_is_taken),
      cmocka_unit_test(a_failed_write_is_reported_once_and_costs_no_module),
      cmocka_unit_test(the_planner_waits_for_a_lock_until_the_budget_ends_or_the_monitor_stops),
      cmocka_unit_test(a_hint_becomes_the_nearest_point_and_no_holder),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
