/* How trials are counted, shared among kernels and brought to an end. */
#include "runtime/module.h"
#include "search/rig.h"

#include <string.h>

ARENA_TEST(a_budget_in_trials_is_met_exactly) {
  rig *r = rig_create(a, 7);
  const ts_module *module = rig_tune(r, matmul_program(a));
  assert_int_equal(r->codes.count, 7);
  assert_int_equal(r->outcomes[TS_MEASURED], 7);
  assert_int_equal(ts_module_kernel(module, 0)->trials, 7);
  assert_int_equal(module_parts_of(module)->trials, 7);
}

ARENA_TEST(too_few_trials_for_every_kernel_leave_checked_starts) {
  const ts_program *p = chain_program(a, (int64_t[]){8, 16, 64, 24}, 3);
  const ts_module *module = rig_tune(rig_create(a, 1), p);
  for (uint32_t i = 0; i < 3; i++) {
    const ts_kernel_info *info = ts_module_kernel(module, i);
    assert_true(info->checked);
    assert_int_equal(info->seconds > 0, i == 2);
  }
  assert_true(runs_right(a, p, module));
}

ARENA_TEST(too_few_seconds_for_any_trial_leave_checked_starts) {
  rig *r = rig_create(a, 0);
  r->options.seconds = 1e-6;
  const ts_program *p = matmul_program(a);
  const ts_module *module = rig_tune(r, p);
  assert_int_equal(r->submissions, 0);
  assert_int_equal(ts_module_kernel(module, 0)->trials, 0);
  assert_true(ts_module_kernel(module, 0)->checked && runs_right(a, p, module));
}

static verdict all_equal(rig *r, submission s) {
  (void)r, (void)s;
  return (verdict){1e-3};
}

ARENA_TEST(without_a_budget_tuning_ends_when_it_stops_gaining) {
  rig *r = rig_create(a, 0);
  r->script = all_equal;
  r->options.strategy = ts_strategy_find("random");
  rig_tune(r, matmul_program(a));
  assert_in_range(r->progress.trials, 160, 176);
}

static verdict later_is_faster(rig *r, submission s) {
  (void)r;
  return (verdict){1e-3 / (1 + s.code)};
}

ARENA_TEST(a_stop_returns_the_best_so_far) {
  rig *r = rig_create(a, 1000);
  r->script = later_is_faster;
  r->stop_after = 3;
  const ts_program *p = matmul_program(a);
  const ts_module *module = rig_tune(r, p);
  assert_int_equal(r->progress.trials, 3);
  assert_in_range(r->codes.count, 3, 9); /* the start and one batch */
  assert_int_equal(rig_winner(r, module, 0).code, r->codes.count - 1);
  assert_true(runs_right(a, p, module));
}

/* Finishes nothing once the start is timed, and asks for a stop as soon as it is made to wait. */
static ts_status stall(void *user, double seconds, ts_error *error) {
  rig *r = user;
  if (r->progress.trials) {
    r->stop_after = 1;
    return TS_OK;
  }
  rig *prompt = rig_create(r->arena, 0);
  rig_go_async(prompt);
  return prompt->measurer.poll(r, seconds, error);
}

ARENA_TEST(a_stop_cancels_the_trials_in_flight) {
  rig *r = rig_create(a, 1000);
  rig_go_async(r);
  r->measurer.poll = stall;
  const ts_module *module = rig_tune(r, matmul_program(a));
  assert_true(r->most_in_flight > 1);
  assert_int_equal(r->in_flight_count, 0);
  assert_int_equal(ts_module_kernel(module, 0)->trials, 1);
}

static bool same_search(const rig *x, const rig *y) {
  for (int i = 0; i < x->codes.count; i++)
    if (key_set_find(&y->codes, x->codes.keys[i]) != i)
      return false;
  return x->submissions == y->submissions;
}

/* But for its curve, which has the clock's times. */
ARENA_TEST(the_same_seed_and_measurements_give_the_same_module) {
  const ts_program *p = chain_program(a, (int64_t[]){24, 40, 72}, 2);
  rig *rigs[3];
  const ts_module *modules[3];
  for (int i = 0; i < 3; i++) {
    rigs[i] = rig_create(a, 12);
    rigs[i]->options.strategy = ts_strategy_find("random");
    rigs[i]->options.seed = i < 2 ? 7 : 8;
    modules[i] = rig_tune(rigs[i], p);
  }
  assert_true(same_search(rigs[0], rigs[1]));
  for (int k = 0; k < 2; k++) {
    const ts_kernel_info *x = ts_module_kernel(modules[0], (uint32_t)k),
                         *y = ts_module_kernel(modules[1], (uint32_t)k);
    assert_string_equal(x->trace, y->trace);
    assert_true(x->seconds == y->seconds && x->trials == y->trials);
    assert_int_equal(rig_winner(rigs[0], modules[0], k).code,
                     rig_winner(rigs[1], modules[1], k).code);
  }
  assert_false(same_search(rigs[0], rigs[2]));
}

ARENA_TEST(every_strategy_repeats_its_search_from_the_same_seed_and_measurements) {
  static const char *const names[] = {"hybrid", "evolutionary", "droplet"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    rig *rigs[] = {rig_create(a, 18), rig_create(a, 18)};
    for (int n = 0; n < COUNT_OF(rigs); n++) {
      rigs[n]->options.strategy = ts_strategy_find(names[i]);
      rigs[n]->options.exploration = 64;
      rig_tune(rigs[n], matmul_program(a));
    }
    assert_true(rigs[0]->codes.count > 8 && same_search(rigs[0], rigs[1]));
  }
}

ARENA_TEST(equal_kernels_are_tuned_once_and_keep_their_own_weights) {
  rig *r = rig_create(a, 6);
  r->script = later_is_faster;
  const ts_program *p = chain_program(a, (int64_t[]){40, 40, 40, 40, 40}, 4);
  const ts_module *module = rig_tune(r, p);
  assert_int_equal(r->progress.kernel_count, 1);
  assert_int_equal(ts_module_kernel_count(module), 4);
  assert_int_equal(module_parts_of(module)->image_count, 1);
  assert_float_equal(r->progress.best_seconds, 4 * ts_module_kernel(module, 3)->seconds, 1e-7);
  assert_true(runs_right(a, p, module));
}

ARENA_TEST(a_slow_kernel_gets_more_trials_and_a_quick_one_still_gets_some) {
  rig *r = rig_create(a, 26);
  r->script = by_size;
  const ts_module *module = rig_tune(r, chain_program(a, (int64_t[]){24, 160, 24}, 2));
  uint64_t slow = ts_module_kernel(module, 0)->trials, quick = ts_module_kernel(module, 1)->trials;
  assert_true(quick > 1);
  assert_true(slow > 2 * quick);
}

/* ---- Strategies that misbehave ---- */

typedef struct stubborn {
  uint32_t offset; /* added to the start's first choice */
  uint32_t excess; /* added to the count that it claims */
  const ts_space *space;
  int outcomes[TS_CANCELLED + 1];
} stubborn;

static ts_status stubborn_begin(void *user, const ts_space *space, uint64_t seed, void **search,
                                ts_error *error) {
  (void)seed, (void)error;
  ((stubborn *)user)->space = space;
  *search = user;
  return TS_OK;
}

static ts_status stubborn_propose(void *search, uint32_t *points, uint32_t capacity,
                                  uint32_t *count, ts_error *error) {
  (void)error;
  const stubborn *s = search;
  size_t width = ts_space_decision_count(s->space);
  for (size_t i = 0; i < capacity; i++) {
    memcpy(points + i * width, ts_space_start(s->space), width * sizeof *points);
    points[i * width] += s->offset;
  }
  *count = capacity + s->excess;
  return TS_OK;
}

static ts_status stubborn_observe(void *search, const uint32_t *point, const ts_measurement *m,
                                  ts_error *error) {
  (void)point, (void)error;
  ((stubborn *)search)->outcomes[m->outcome]++;
  return TS_OK;
}

static void tune_stubbornly(arena *a, void *data) {
  rig *r = rig_create(a, 100);
  r->options.strategy =
      &(ts_strategy){TS_STRATEGY_SIZE, data, stubborn_begin, stubborn_propose, stubborn_observe};
  rig_tune(r, matmul_program(a));
  assert_int_equal(r->progress.trials, 1);
}

ARENA_TEST(repeats_are_answered_without_a_trial_until_the_search_is_ended) {
  stubborn s = {0};
  tune_stubbornly(a, &s);
  assert_int_equal(s.outcomes[TS_MEASURED], 1 + 4096);
}

ARENA_TEST(points_out_of_range_are_refused_until_the_search_is_ended) {
  stubborn s = {.offset = 1U << 31};
  tune_stubbornly(a, &s);
  assert_int_equal(s.outcomes[TS_REFUSED], 4096);
}

TEST(proposing_more_than_the_capacity_is_an_error) {
  assert_fails(tune_stubbornly, &(stubborn){.excess = 1}, TS_ERROR_CALLBACK, "room for 8");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_budget_in_trials_is_met_exactly),
      cmocka_unit_test(too_few_trials_for_every_kernel_leave_checked_starts),
      cmocka_unit_test(too_few_seconds_for_any_trial_leave_checked_starts),
      cmocka_unit_test(without_a_budget_tuning_ends_when_it_stops_gaining),
      cmocka_unit_test(a_stop_returns_the_best_so_far),
      cmocka_unit_test(a_stop_cancels_the_trials_in_flight),
      cmocka_unit_test(the_same_seed_and_measurements_give_the_same_module),
      cmocka_unit_test(every_strategy_repeats_its_search_from_the_same_seed_and_measurements),
      cmocka_unit_test(equal_kernels_are_tuned_once_and_keep_their_own_weights),
      cmocka_unit_test(a_slow_kernel_gets_more_trials_and_a_quick_one_still_gets_some),
      cmocka_unit_test(repeats_are_answered_without_a_trial_until_the_search_is_ended),
      cmocka_unit_test(points_out_of_range_are_refused_until_the_search_is_ended),
      cmocka_unit_test(proposing_more_than_the_capacity_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
