/* Which schedule wins, when measurements are right, noisy, drifting or false. */
#include "runtime/module.h"
#include "search/rig.h"

enum { TRIALS = 10 };

static rig *scripted(arena *a, verdict (*script)(rig *r, submission s)) {
  rig *r = rig_create(a, TRIALS);
  r->options.strategy = ts_strategy_find("random");
  r->script = script;
  return r;
}

static int winning_code(rig *r) {
  const ts_program *p = matmul_program(r->arena);
  const ts_module *module = rig_tune(r, p);
  const ts_kernel_info *info = ts_module_kernel(module, 0);
  assert_true(runs_right(r->arena, p, module));
  assert_true(info->checked);
  assert_true(info->seconds <= info->start_seconds || info->start_seconds == 0);
  return rig_winner(r, module, 0).code;
}

/* Code 0, the start, takes 2 ms, code 5 takes 1 ms, and the others 3 ms. */
static verdict fifth_is_best(rig *r, submission s) {
  (void)r;
  return (verdict){s.code == 0 ? 2e-3 : s.code == 5 ? 1e-3 : 3e-3};
}

ARENA_TEST(the_fastest_candidate_wins_and_its_times_are_reported) {
  rig *r = scripted(a, fifth_is_best);
  const ts_module *module = rig_tune(r, matmul_program(a));
  const ts_kernel_info *info = ts_module_kernel(module, 0);
  assert_int_equal(rig_winner(r, module, 0).code, 5);
  assert_float_equal(info->start_seconds, 2e-3, 1e-7);
  assert_float_equal(info->seconds, 1e-3, 1e-7);
  assert_float_equal(r->progress.best_seconds, 1e-3, 1e-7);
}

ARENA_TEST(the_module_keeps_the_curve_of_its_search) {
  rig *r = scripted(a, fifth_is_best);
  tuning_curve curve = module_parts_of(rig_tune(r, matmul_program(a)))->curve;
  assert_int_equal(curve.count, 3);
  const curve_point *start = curve.points, *gain = start + 1, *end = start + 2;
  assert_true(start->trials == 1 && gain->trials > 5 && end->trials == TRIALS);
  assert_true(0 < start->seconds && start->seconds < gain->seconds && gain->seconds < end->seconds);
  assert_float_equal(start->run_seconds, 2e-3, 1e-7);
  assert_float_equal(gain->run_seconds, 1e-3, 1e-7);
  assert_float_equal(end->run_seconds, 1e-3, 1e-7);
}

static verdict half_an_output_is_fastest(rig *r, submission s) {
  return s.code == 2 ? (verdict){1e-6, .half_written = true} : fifth_is_best(r, s);
}

ARENA_TEST(a_candidate_that_writes_half_its_output_never_wins) {
  rig *r = scripted(a, half_an_output_is_fastest);
  assert_int_equal(winning_code(r), 5);
  assert_int_equal(r->outcomes[TS_WRONG_RESULT], 1);
}

static verdict wrong_from_the_second_time(rig *r, submission s) {
  return s.code == 4 ? (verdict){1e-6, .half_written = s.earlier > 0} : fifth_is_best(r, s);
}

ARENA_TEST(a_candidate_that_is_wrong_in_its_duel_makes_way_for_the_next) {
  assert_int_equal(winning_code(scripted(a, wrong_from_the_second_time)), 5);
}

static verdict wrong_after_winning(rig *r, submission s) {
  verdict v = fifth_is_best(r, s);
  v.half_written = s.code == 5 && r->progress.trials == TRIALS;
  return v;
}

ARENA_TEST(a_holder_that_is_wrong_in_the_final_is_dropped) {
  assert_int_equal(winning_code(scripted(a, wrong_after_winning)), 0);
}

static verdict some_fail(rig *r, submission s) {
  static const ts_outcome failures[] = {TS_CRASHED, TS_TIMED_OUT, TS_OUT_OF_RESOURCES};
  return s.code >= 1 && s.code <= 3 ? (verdict){.outcome = failures[s.code - 1]}
                                    : fifth_is_best(r, s);
}

ARENA_TEST(tuning_goes_on_after_crashes_and_timeouts) {
  rig *r = scripted(a, some_fail);
  assert_int_equal(winning_code(r), 5);
  assert_int_equal(r->outcomes[TS_CRASHED], 1);
  assert_int_equal(r->outcomes[TS_TIMED_OUT], 1);
}

static verdict lucky_once(rig *r, submission s) {
  (void)r;
  return (verdict){s.code == 0 ? 2e-3 : s.earlier == 0 ? 1e-3 : 3e-3};
}

ARENA_TEST(one_lucky_timing_does_not_beat_the_start) {
  rig *r = scripted(a, lucky_once);
  assert_int_equal(winning_code(r), 0);
  assert_float_equal(r->progress.best_seconds, 2e-3, 1e-7);
}

static verdict lucky_until_the_final(rig *r, submission s) {
  return (verdict){s.code == 0 ? 2e-3 : r->progress.trials < TRIALS ? 1e-3 : 3e-3};
}

ARENA_TEST(the_start_comes_back_if_it_wins_the_final) {
  assert_int_equal(winning_code(scripted(a, lucky_until_the_final)), 0);
}

static verdict slower_after_the_start(rig *r, submission s) {
  return (verdict){fifth_is_best(r, s).seconds * (r->progress.trials ? 4 : 1)};
}

ARENA_TEST(a_machine_that_slows_down_hides_no_winner) {
  assert_int_equal(winning_code(scripted(a, slower_after_the_start)), 5);
}

static verdict start_is_wrong(rig *r, submission s) {
  return s.code == 0 ? (verdict){1e-6, .half_written = true} : fifth_is_best(r, s);
}

ARENA_TEST(a_wrong_start_gives_way_to_the_best_candidate) {
  rig *r = scripted(a, start_is_wrong);
  assert_int_equal(winning_code(r), 5);
  assert_int_equal(r->outcomes[TS_WRONG_RESULT], 1);
}

static verdict always_wrong(rig *r, submission s) {
  (void)r, (void)s;
  return (verdict){1e-3, .half_written = true};
}

ARENA_TEST(without_any_right_schedule_the_kernel_is_left_unscheduled) {
  rig *r = scripted(a, always_wrong);
  const ts_program *p = matmul_program(a);
  const ts_module *module = rig_tune(r, p);
  assert_string_equal(ts_module_kernel(module, 0)->trace, "");
  assert_true(runs_right(a, p, module));
  assert_contains(r->messages.data, "left unscheduled");
}

ARENA_TEST(a_background_measurer_gets_several_trials_at_once) {
  rig *r = scripted(a, fifth_is_best);
  rig_go_async(r);
  assert_int_equal(winning_code(r), 5);
  assert_int_equal(r->most_in_flight, MAX_IN_FLIGHT);
  assert_int_equal(r->in_flight_count, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_fastest_candidate_wins_and_its_times_are_reported),
      cmocka_unit_test(the_module_keeps_the_curve_of_its_search),
      cmocka_unit_test(a_candidate_that_writes_half_its_output_never_wins),
      cmocka_unit_test(a_candidate_that_is_wrong_in_its_duel_makes_way_for_the_next),
      cmocka_unit_test(a_holder_that_is_wrong_in_the_final_is_dropped),
      cmocka_unit_test(tuning_goes_on_after_crashes_and_timeouts),
      cmocka_unit_test(one_lucky_timing_does_not_beat_the_start),
      cmocka_unit_test(the_start_comes_back_if_it_wins_the_final),
      cmocka_unit_test(a_machine_that_slows_down_hides_no_winner),
      cmocka_unit_test(a_wrong_start_gives_way_to_the_best_candidate),
      cmocka_unit_test(without_any_right_schedule_the_kernel_is_left_unscheduled),
      cmocka_unit_test(a_background_measurer_gets_several_trials_at_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
