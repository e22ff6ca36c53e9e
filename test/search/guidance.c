/* What a strategy is told: estimates from the cost model, and how long to explore. */
#include "search/rig.h"

#include <math.h>
#include <string.h>
#include <tensorsched/extend.h>

enum { MAX_KERNELS = 4, MAX_WIDTH = 32 };

/* ---- A strategy that searches at random, and lets a test look at each space first ---- */

typedef struct spy spy;

typedef struct spied_search {
  spy *spy;
  const ts_space *space;
  void *random;
  uint64_t observed, first_exploration, last_exploration;
  uint64_t descent; /* points observed after the exploration was over */
} spied_search;

struct spy {
  ts_strategy strategy;
  void (*look)(spied_search *s); /* before each proposal; may be null */
  rig *rig;
  spied_search searches[MAX_KERNELS];
  int search_count;
  ts_status status; /* of the last estimate */
  double estimate;
  int looks;
};

static ts_status spy_begin(void *user, const ts_space *space, uint64_t seed, void **search,
                           ts_error *error) {
  spy *owner = user;
  spied_search *s = *search = &owner->searches[owner->search_count++];
  *s = (spied_search){owner, space, .first_exploration = ts_space_exploration(space)};
  return ts_strategy_find("random")->begin(NULL, space, seed, &s->random, error);
}

static ts_status spy_propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                             ts_error *error) {
  spied_search *s = search;
  s->last_exploration = ts_space_exploration(s->space);
  if (s->spy->look)
    s->spy->look(s);
  s->spy->looks++;
  return ts_strategy_find("random")->propose(s->random, points, capacity, count, error);
}

static ts_status spy_observe(void *search, const uint32_t *point, const ts_measurement *m,
                             ts_error *error) {
  (void)point, (void)m, (void)error;
  spied_search *s = search;
  s->descent += s->last_exploration && s->observed >= s->last_exploration;
  s->observed++;
  return TS_OK;
}

static void spy_end(void *search) {
  ts_strategy_find("random")->end(((spied_search *)search)->random);
}

static spy *spy_on(rig *r, void (*look)(spied_search *s)) {
  spy *s = NEW(r->arena, spy);
  *s = (spy){{TS_STRATEGY_SIZE, s, spy_begin, spy_propose, spy_observe, spy_end}, look, r};
  r->options.strategy = &s->strategy;
  return s;
}

static void estimate_start(spied_search *s) {
  s->spy->status = ts_space_predict(s->space, ts_space_start(s->space), 1, &s->spy->estimate, NULL);
}

/* ---- A cost model that counts its lessons, and gives the count as every estimate ---- */

typedef struct pupil {
  int lessons;
  double last_seconds;
  uint64_t kernels[2]; /* the first that it was told of, and the last other one */
  ts_status predicting, learning;
  double offset;
} pupil;

static ts_status pupil_predict(void *user, const ts_candidate *const *candidates, uint32_t count,
                               double *seconds, ts_error *error) {
  const pupil *p = user;
  for (uint32_t i = 0; i < count; i++) {
    assert_contains(candidates[i]->trace, "tensorsched-trace");
    assert_true(candidates[i]->feature_count > 0 && candidates[i]->prior_seconds > 0);
    seconds[i] = p->lessons + p->offset;
  }
  return p->predicting ? error_set(error, p->predicting, "cannot guess") : TS_OK;
}

static ts_status pupil_learn(void *user, const ts_candidate *candidate, double seconds,
                             ts_error *error) {
  pupil *p = user;
  p->kernels[p->lessons && candidate->kernel != p->kernels[0]] = candidate->kernel;
  p->lessons++;
  p->last_seconds = seconds;
  return p->learning ? error_set(error, p->learning, "cannot learn") : TS_OK;
}

static void enrol(rig *r, pupil *p) {
  ts_cost_model model = {TS_COST_MODEL_SIZE, p, pupil_predict, pupil_learn};
  assert_int_equal(ts_extensions_set_cost_model(rig_extensions(r), &model, NULL), TS_OK);
}

static const ts_program *two_kernels(arena *a) {
  return chain_program(a, (int64_t[]){24, 160, 24}, 2);
}

/* ---- Estimates ---- */

ARENA_TEST(one_model_learns_every_trial_of_every_kernel) {
  rig *r = rig_create(a, 12);
  pupil p = {0};
  enrol(r, &p);
  const spy *s = spy_on(r, estimate_start);
  rig_tune(r, two_kernels(a));
  assert_int_equal(p.lessons, r->outcomes[TS_MEASURED]);
  assert_true(p.kernels[1] && p.kernels[0] != p.kernels[1]);
  assert_true(p.last_seconds > 0.9e-3 && p.last_seconds < 2.1e-3);
  assert_true(s->estimate > 2 && s->estimate < p.lessons);
}

static void estimate_a_crowd(spied_search *s) {
  enum { CROWD = 600 };
  static uint32_t points[CROWD * MAX_WIDTH];
  double seconds[CROWD];
  size_t width = ts_space_decision_count(s->space);
  assert_true(width <= MAX_WIDTH);
  for (size_t i = 0; i < CROWD; i++) {
    memcpy(points + i * width, ts_space_start(s->space), width * sizeof *points);
    points[i * width] += i % 3 ? 0 : 1000;
  }
  assert_int_equal(ts_space_predict(s->space, points, CROWD, seconds, NULL), TS_OK);
  for (size_t i = 0; i < CROWD; i++)
    assert_true(i % 3 ? seconds[i] > 0 && seconds[i] < 1 : isinf(seconds[i]));
}

ARENA_TEST(the_built_in_model_gives_a_time_and_a_refused_point_gets_infinity) {
  rig *r = rig_create(a, 2);
  const spy *s = spy_on(r, estimate_a_crowd);
  rig_tune(r, matmul_program(a));
  assert_true(s->looks > 0);
}

static void estimate_until_stopped(spied_search *s) {
  s->spy->rig->stop_after = 1;
  do
    estimate_start(s);
  while (isfinite(s->spy->estimate));
}

ARENA_TEST(a_stop_reaches_a_strategy_that_does_nothing_but_estimate) {
  rig *r = rig_create(a, 100);
  const spy *s = spy_on(r, estimate_until_stopped);
  assert_int_equal(ts_module_kernel(rig_tune(r, matmul_program(a)), 0)->trials, 1);
  assert_int_equal(s->status, TS_OK);
}

static void tune_with_pupil(arena *a, void *p) {
  rig *r = rig_create(a, 3);
  enrol(r, p);
  spy_on(r, estimate_start);
  rig_tune(r, matmul_program(a));
}

TEST(a_failing_model_stops_the_tuning_even_if_the_strategy_ignores_it) {
  assert_fails(tune_with_pupil, &(pupil){.predicting = TS_ERROR_IO}, TS_ERROR_CALLBACK,
               "cannot guess");
  assert_fails(tune_with_pupil, &(pupil){.learning = TS_ERROR_INVALID}, TS_ERROR_CALLBACK,
               "cannot learn");
  assert_fails(tune_with_pupil, &(pupil){.offset = NAN}, TS_ERROR_CALLBACK, "NaN");
}

/* ---- Exploration ---- */

static uint64_t first_exploration(arena *a, int64_t trials, uint64_t option) {
  rig *r = rig_create(a, trials);
  r->options.exploration = option;
  r->stop_after = 2;
  const spy *s = spy_on(r, NULL);
  rig_tune(r, matmul_program(a));
  return s->searches[0].first_exploration;
}

ARENA_TEST(exploration_is_the_option_or_half_the_budget_up_to_300) {
  assert_int_equal(first_exploration(a, 100, 0), 50);
  assert_int_equal(first_exploration(a, 5000, 0), 300);
  assert_int_equal(first_exploration(a, 100, 700), 700);
}

ARENA_TEST(a_slow_kernel_explores_for_longer_and_each_reaches_its_descent) {
  rig *r = rig_create(a, 64);
  r->script = by_size;
  const spy *s = spy_on(r, NULL);
  rig_tune(r, chain_program(a, (int64_t[]){24, 96, 48}, 2));
  assert_true(s->searches[0].first_exploration > s->searches[1].first_exploration);
  assert_true(s->searches[0].descent > 0 && s->searches[1].descent > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_model_learns_every_trial_of_every_kernel),
      cmocka_unit_test(the_built_in_model_gives_a_time_and_a_refused_point_gets_infinity),
      cmocka_unit_test(a_stop_reaches_a_strategy_that_does_nothing_but_estimate),
      cmocka_unit_test(a_failing_model_stops_the_tuning_even_if_the_strategy_ignores_it),
      cmocka_unit_test(exploration_is_the_option_or_half_the_budget_up_to_300),
      cmocka_unit_test(a_slow_kernel_explores_for_longer_and_each_reaches_its_descent),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
