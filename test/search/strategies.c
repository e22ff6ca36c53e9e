/* The built-in strategies, on landscapes whose optimum is known. */
#include "base/key_set.h"
#include "base/random.h"
#include "search/space.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WIDTH = 24, CAPACITY = 8, SAMPLES = 8, SEEDS = 20 };

static const char *const STRATEGIES[] = {"random", "droplet", "evolutionary", "hybrid"};
static const int64_t VALUES[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256};

/* A point's time, or 0 if it is refused. */
typedef double (*landscape)(const uint32_t *point);

typedef struct run {
  const char *strategy;
  const ts_space *space;
  landscape height;
  double noise; /* each sample is off by up to this fraction */
  uint64_t seed;
  int limit; /* of points, or 0 */

  key_set visited;
  double best;    /* the true time of the best point visited */
  int best_after; /* points proposed up to that one */
} run;

static ts_space *grid(arena *a, int width, int choices, uint32_t start) {
  decision *decisions = NEW_ARRAY(a, decision, width);
  uint32_t *point = NEW_ARRAY(a, uint32_t, width);
  for (int d = 0; d < width; d++) {
    decisions[d] = (decision){arena_format(a, "tile%d", d), VALUES, choices};
    point[d] = start;
  }
  ts_space space = {.decisions = decisions, .decision_count = width, .start = point};
  return COPY_ARRAY(a, ts_space, &space, 1);
}

static void visit(run *r, void *search, const uint32_t *point, random_state *random) {
  for (int d = 0; d < r->space->decision_count; d++)
    assert_true(point[d] < (uint32_t)r->space->decisions[d].count);
  int number = r->visited.count;
  assert_int_equal(key_set_add(&r->visited, point), number);

  double height = r->height(point), samples[SAMPLES];
  for (int i = 0; i < SAMPLES; i++)
    samples[i] = height * (1 + r->noise * (2 * random_unit(random) - 1));
  ts_measurement timed = {TS_MEASUREMENT_SIZE, TS_MEASURED, samples, NULL, SAMPLES};
  ts_measurement refused = {TS_MEASUREMENT_SIZE, TS_REFUSED};
  const ts_strategy *strategy = ts_strategy_find(r->strategy);
  assert_int_equal(strategy->observe(search, point, height > 0 ? &timed : &refused, NULL), TS_OK);
  if (height > 0 && height < r->best) {
    r->best = height;
    r->best_after = number;
  }
}

/* Every search here also checks that no point is out of range, and that none comes twice. */
static run search_with(arena *a, run r) {
  const ts_strategy *strategy = ts_strategy_find(r.strategy);
  size_t width = (size_t)r.space->decision_count;
  r.visited = (key_set){.arena = a, .key_bytes = width * sizeof(uint32_t)};
  r.best = INFINITY;
  random_state random = {~r.seed};
  void *search;
  assert_int_equal(strategy->begin(strategy->user, r.space, r.seed, &search, NULL), TS_OK);
  visit(&r, search, r.space->start, &random);
  uint32_t points[CAPACITY * MAX_WIDTH], count = 1;
  while (count && (!r.limit || r.visited.count < r.limit)) {
    assert_int_equal(strategy->propose(search, points, CAPACITY, &count, NULL), TS_OK);
    assert_true(count <= CAPACITY);
    for (uint32_t i = 0; i < count; i++)
      visit(&r, search, points + i * width, &random);
  }
  strategy->end(search);
  return r;
}

static bool same_path(const run *x, const run *y) {
  for (int i = 0; i < x->visited.count; i++)
    if (key_set_find(&y->visited, x->visited.keys[i]) != i)
      return false;
  return x->visited.count == y->visited.count;
}

static int distance(uint32_t choice, int to) { return abs((int)choice - to); }

static double flat(const uint32_t *point) {
  (void)point;
  return 1;
}

static double bowl(const uint32_t *point) {
  static const int bottom[] = {0, 7, 2, 4, 6, 3, 1, 5};
  double time = 1;
  for (int d = 0; d < COUNT_OF(bottom); d++)
    time *= 1 + 0.1 * distance(point[d], bottom[d]);
  return time;
}

/* Only the last choice of the first decision differs from the others. */
static double plateau(const uint32_t *point) { return point[0] == 7 ? 1 : 2; }

static double walled_bowl(const uint32_t *point) {
  return point[1] == 4 || point[1] == 5 ? 0 : bowl(point);
}

static double bowl_without_start(const uint32_t *point) { return point[0] == 3 ? 0 : bowl(point); }

/* A register tile: rows and columns gain only by trading one for the other. */
static double ridge(const uint32_t *point) {
  return 1 + distance(point[2] + point[3], 6) + 0.1 * distance(point[2], 6);
}

ARENA_TEST(a_space_describes_its_decisions_and_nothing_past_them) {
  const ts_space *space = grid(a, 3, 5, 1);
  assert_int_equal(ts_space_decision_count(space), 3);
  assert_string_equal(ts_space_decision_name(space, 2), "tile2");
  assert_int_equal(ts_space_choice_count(space, 2), 5);
  assert_int_equal(ts_space_choice_value(space, 2, 4), 6);
  assert_int_equal(ts_space_start(space)[2], 1);
  assert_null(ts_space_decision_name(space, 3));
  assert_int_equal(ts_space_choice_count(space, 3), 0);
  assert_int_equal(ts_space_choice_value(space, 2, 5), 0);
}

ARENA_TEST(neighbours_stay_inside_the_space_and_the_capacity) {
  const ts_space *space = grid(a, 3, 5, 0);
  const uint32_t point[] = {0, 2, 4}, expected[] = {1, 2, 4, 0, 1, 4, 0, 3, 4, 9, 9, 9};
  uint32_t found[] = {9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9};
  assert_int_equal(ts_space_neighbours(space, point, NULL, 0), 4);
  assert_int_equal(ts_space_neighbours(space, point, found, 3), 4);
  assert_memory_equal(found, expected, sizeof expected);
}

TEST(an_unknown_name_finds_no_strategy) {
  assert_null(ts_strategy_find("annealing"));
  assert_null(ts_strategy_find(NULL));
}

ARENA_TEST(random_search_visits_every_point_and_then_ends) {
  assert_int_equal(search_with(a, (run){"random", grid(a, 4, 5, 2), flat}).visited.count, 625);
}

ARENA_TEST(random_search_goes_on_in_a_space_of_over_2_to_the_64_points) {
  run r = search_with(a, (run){"random", grid(a, MAX_WIDTH, 16, 2), flat, .limit = 1000});
  assert_true(r.visited.count >= 1000);
}

ARENA_TEST(a_space_without_decisions_ends_at_once) {
  for (int i = 0; i < COUNT_OF(STRATEGIES); i++)
    assert_int_equal(search_with(a, (run){STRATEGIES[i], grid(a, 0, 0, 0), flat}).visited.count, 1);
}

ARENA_TEST(the_seed_decides_the_path) {
  for (int i = 0; i < COUNT_OF(STRATEGIES); i++) {
    run r = {STRATEGIES[i], grid(a, 8, 8, 3), bowl, .seed = 5, .limit = 200};
    run first = search_with(a, r), second = search_with(a, r);
    r.seed++;
    run other = search_with(a, r);
    assert_true(same_path(&first, &second));
    assert_false(same_path(&first, &other));
  }
}

/* The bottom is 16 steps from the start, among 16 million points. */
ARENA_TEST(droplet_descends_a_bowl_in_few_trials) {
  run r = search_with(a, (run){"droplet", grid(a, 8, 8, 3), bowl});
  assert_true(r.best == 1);
  assert_in_range(r.best_after, 16, 80);
}

ARENA_TEST(droplet_descends_a_noisy_bowl) {
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    run r = search_with(a, (run){"droplet", grid(a, 8, 8, 3), bowl, 0.08, seed, .limit = 300});
    if (r.best != 1)
      fail_msg("seed %d ended at %g", (int)seed, r.best);
  }
}

ARENA_TEST(droplet_crosses_a_plateau_before_it_tries_leaps) {
  run r = search_with(a, (run){"droplet", grid(a, 8, 8, 3), plateau});
  assert_true(r.best == 1);
  assert_in_range(r.best_after, 1, 16);
}

ARENA_TEST(droplet_crosses_refused_points) {
  run r = search_with(a, (run){"droplet", grid(a, 8, 8, 3), walled_bowl});
  assert_true(r.best == 1);
  assert_in_range(r.best_after, 1, 80);
}

ARENA_TEST(droplet_leaves_a_start_that_failed) {
  assert_true(search_with(a, (run){"droplet", grid(a, 8, 8, 3), bowl_without_start}).best == 1);
}

ARENA_TEST(droplet_follows_a_ridge_that_no_single_step_can) {
  assert_true(search_with(a, (run){"droplet", grid(a, 6, 8, 3), ridge}).best == 1);
}

ARENA_TEST(droplet_ends_only_after_every_step_on_one_or_two_decisions) {
  run r = search_with(a, (run){"droplet", grid(a, 5, 4, 1), flat});
  assert_int_equal(r.visited.count, 1 + 5 * 3 + 10 * 3 * 3);
}

/* Shows the search one neighbour with these samples, and tells whether it then searches there. */
static bool droplet_moves_for(arena *a, const double samples[4]) {
  const ts_strategy *droplet = ts_strategy_find("droplet");
  const ts_space *space = grid(a, 3, 2, 0);
  const double usual[] = {0.9, 1.0, 1.0, 1.1};
  ts_measurement m = {TS_MEASUREMENT_SIZE, TS_MEASURED, usual, NULL, 4};
  void *search;
  uint32_t point[3], count;
  droplet->begin(NULL, space, 0, &search, NULL);
  droplet->observe(search, space->start, &m, NULL);
  droplet->propose(search, point, 1, &count, NULL);
  m.samples = samples;
  droplet->observe(search, point, &m, NULL);
  droplet->propose(search, point, 1, &count, NULL);
  droplet->end(search);
  return point[0] + point[1] + point[2] == 2;
}

ARENA_TEST(droplet_moves_only_for_a_significant_gain) {
  assert_false(droplet_moves_for(a, (double[]){0.85, 0.95, 0.95, 1.05}));
  assert_true(droplet_moves_for(a, (double[]){0.7, 0.8, 0.8, 0.9}));
}

/* ---- With a cost model ---- */

/* A wide bowl around the start, and a deeper one that no one or two decisions lead to. */
static double two_valleys(const uint32_t *point) {
  double near = 2, far = 1;
  for (int d = 0; d < 8; d++) {
    near *= 1 + 0.1 * distance(point[d], 1);
    far *= 1 + (0.1 + 0.01 * d) * distance(point[d], 6);
  }
  return fmin(near, far);
}

static double small_bowl(const uint32_t *point) {
  return (1 + 0.3 * distance(point[0], 4)) * (1 + 0.4 * distance(point[1], 0)) *
         (1 + 0.5 * distance(point[2], 3));
}

typedef struct oracle {
  landscape height;
  size_t width;
  int asked;
} oracle;

/* It is off by up to 10%, in a way that follows from the point. */
static ts_status predict_roughly(void *data, const uint32_t *points, uint32_t count,
                                 double *seconds, ts_error *error) {
  (void)error;
  oracle *o = data;
  for (size_t i = 0; i < count; i++, o->asked++) {
    random_state random = {0};
    for (size_t d = 0; d < o->width; d++)
      random.state = mix64(random.state + points[i * o->width + d] + 1);
    double height = o->height(points + i * o->width);
    seconds[i] = height > 0 ? height * (0.9 + 0.2 * random_unit(&random)) : INFINITY;
  }
  return TS_OK;
}

static ts_space *guided(arena *a, ts_space *space, landscape height, uint64_t exploration) {
  oracle o = {height, (size_t)space->decision_count};
  space->guidance =
      (guidance){predict_roughly, COPY_ARRAY(a, oracle, &o, 1), .exploration = exploration};
  return space;
}

ARENA_TEST(a_space_without_guidance_has_no_hints_and_one_estimate) {
  const ts_space *space = grid(a, 1, 5, 1);
  double seconds[2] = {0};
  assert_int_equal(ts_space_predict(space, (uint32_t[]){0, 4}, 2, seconds, NULL), TS_OK);
  assert_true(seconds[0] > 0 && seconds[0] == seconds[1]);
  assert_null(ts_space_hint(space, 0));
}

ARENA_TEST(every_strategy_finds_the_bottom_of_a_small_bowl_with_and_without_noise) {
  for (int i = 0; i < COUNT_OF(STRATEGIES); i++)
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
      const ts_space *space = guided(a, grid(a, 3, 5, 1), small_bowl, 16);
      run r = search_with(a, (run){STRATEGIES[i], space, small_bowl, seed % 2 ? 0.08 : 0, seed});
      if (r.best != 1)
        fail_msg("%s with seed %d ended at %g", STRATEGIES[i], (int)seed, r.best);
    }
}

ARENA_TEST(evolution_and_the_hybrid_find_the_bottom_of_large_noisy_landscapes) {
  const landscape heights[] = {bowl, walled_bowl, bowl_without_start, ridge};
  for (int i = 0; i < 2 * COUNT_OF(heights); i++)
    for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
      const char *name = i % 2 ? "hybrid" : "evolutionary";
      const ts_space *space = guided(a, grid(a, 8, 8, 3), heights[i / 2], 100);
      run r = search_with(a, (run){name, space, heights[i / 2], 0.08, seed, .limit = 400});
      if (r.best != 1)
        fail_msg("%s on landscape %d with seed %d ended at %g", name, i / 2, (int)seed, r.best);
    }
}

ARENA_TEST(the_hybrid_finds_a_far_valley_that_droplet_does_not) {
  const ts_space *space = guided(a, grid(a, 8, 8, 1), two_valleys, 300);
  assert_true(search_with(a, (run){"droplet", space, two_valleys}).best == 2);
  for (uint64_t seed = 0; seed < SEEDS / 4; seed++)
    assert_true(search_with(a, (run){"hybrid", space, two_valleys, 0.05, seed}).best == 1);
}

ARENA_TEST(evolution_gains_from_the_model_and_asks_it_little) {
  const ts_space *space = guided(a, grid(a, 8, 8, 3), bowl, 0);
  run seeing = search_with(a, (run){"evolutionary", space, bowl, 0.02, .limit = 800});
  run blind = search_with(a, (run){"evolutionary", grid(a, 8, 8, 3), bowl, 0.02, .limit = 800});
  assert_true(seeing.best == 1 && blind.best == 1);
  assert_true(2 * seeing.best_after < blind.best_after);
  assert_in_range(((oracle *)space->guidance.data)->asked, 800, 14 * 800);
}

ARENA_TEST(evolution_visits_every_point_and_then_ends) {
  const ts_space *space = guided(a, grid(a, 3, 6, 1), small_bowl, 0);
  assert_int_equal(search_with(a, (run){"evolutionary", space, small_bowl}).visited.count, 216);
}

ARENA_TEST(the_hybrid_explores_for_its_trials_and_ends_soon_after) {
  run r = search_with(a, (run){"hybrid", guided(a, grid(a, 8, 8, 3), bowl, 300), bowl, 0.02});
  assert_in_range(r.visited.count, 300, 500);
}

ARENA_TEST(a_small_exploration_under_a_wrong_model_does_not_hold_the_hybrid_back) {
  const ts_space *space = guided(a, grid(a, 8, 8, 3), two_valleys, 24);
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    run droplet = search_with(a, (run){"droplet", space, bowl, 0.02, seed, .limit = 55});
    run hybrid = search_with(a, (run){"hybrid", space, bowl, 0.02, seed, .limit = 55});
    assert_true(hybrid.best <= droplet.best);
  }
}

ARENA_TEST(hints_are_tried_first_and_followed) {
  const uint32_t poor[8] = {0}, near_bottom[] = {6, 6, 6, 5, 6, 6, 6, 6};
  for (int i = 1; i < COUNT_OF(STRATEGIES); i++) {
    ts_space *space = grid(a, 8, 8, 1);
    const uint32_t *hints[] = {poor, space->start, near_bottom};
    space->guidance = (guidance){.hints = hints, .hint_count = COUNT_OF(hints)};
    run r = search_with(a, (run){STRATEGIES[i], space, two_valleys, 0.01, .limit = 200});
    assert_int_equal(key_set_find(&r.visited, poor), 1);
    assert_int_equal(key_set_find(&r.visited, near_bottom), 2);
    assert_true(r.best == 1);
  }
}

static ts_status fail_to_predict(void *data, const uint32_t *points, uint32_t count,
                                 double *seconds, ts_error *error) {
  (void)data, (void)points, (void)count;
  *seconds = 0;
  return error_set(error, TS_ERROR_CALLBACK, "no estimate today");
}

ARENA_TEST(a_failing_model_fails_the_proposal) {
  const ts_strategy *strategy = ts_strategy_find("evolutionary");
  ts_space *space = grid(a, 3, 5, 1);
  space->guidance.predict = fail_to_predict;
  void *search;
  uint32_t point[3], count;
  ts_error error = {TS_ERROR_SIZE};
  assert_int_equal(strategy->begin(NULL, space, 0, &search, NULL), TS_OK);
  assert_int_equal(strategy->propose(search, point, 1, &count, &error), TS_ERROR_CALLBACK);
  assert_contains(error.message, "no estimate today");
  strategy->end(search);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_space_describes_its_decisions_and_nothing_past_them),
      cmocka_unit_test(neighbours_stay_inside_the_space_and_the_capacity),
      cmocka_unit_test(an_unknown_name_finds_no_strategy),
      cmocka_unit_test(random_search_visits_every_point_and_then_ends),
      cmocka_unit_test(random_search_goes_on_in_a_space_of_over_2_to_the_64_points),
      cmocka_unit_test(a_space_without_decisions_ends_at_once),
      cmocka_unit_test(the_seed_decides_the_path),
      cmocka_unit_test(droplet_descends_a_bowl_in_few_trials),
      cmocka_unit_test(droplet_descends_a_noisy_bowl),
      cmocka_unit_test(droplet_crosses_a_plateau_before_it_tries_leaps),
      cmocka_unit_test(droplet_crosses_refused_points),
      cmocka_unit_test(droplet_leaves_a_start_that_failed),
      cmocka_unit_test(droplet_follows_a_ridge_that_no_single_step_can),
      cmocka_unit_test(droplet_ends_only_after_every_step_on_one_or_two_decisions),
      cmocka_unit_test(droplet_moves_only_for_a_significant_gain),
      cmocka_unit_test(a_space_without_guidance_has_no_hints_and_one_estimate),
      cmocka_unit_test(every_strategy_finds_the_bottom_of_a_small_bowl_with_and_without_noise),
      cmocka_unit_test(evolution_and_the_hybrid_find_the_bottom_of_large_noisy_landscapes),
      cmocka_unit_test(the_hybrid_finds_a_far_valley_that_droplet_does_not),
      cmocka_unit_test(evolution_gains_from_the_model_and_asks_it_little),
      cmocka_unit_test(evolution_visits_every_point_and_then_ends),
      cmocka_unit_test(the_hybrid_explores_for_its_trials_and_ends_soon_after),
      cmocka_unit_test(a_small_exploration_under_a_wrong_model_does_not_hold_the_hybrid_back),
      cmocka_unit_test(hints_are_tried_first_and_followed),
      cmocka_unit_test(a_failing_model_fails_the_proposal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
