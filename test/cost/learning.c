/* The learned model, on a made-up machine that differs from the analytic one. */
#include "base/random.h"
#include "matmuls.h"
#include "search/space.h"
#include "support/testing.h"

#include <dirent.h>
#include <math.h>

enum { CANDIDATES = 80 };

typedef struct timed {
  const ts_candidate *candidates[CANDIDATES];
  double seconds[CANDIDATES];
} timed;

/* It dislikes narrow tiles and many tasks, and each kernel has a speed of its own. */
static double made_up_seconds(const ts_candidate *c, double scale, random_state *random) {
  double narrow = heaviest(c, WORK_VECTORS) < 1.7 ? 2.5 : 1;
  return scale * c->prior_seconds * narrow * (1 + 0.3 * heaviest(c, WORK_TASKS)) *
         (1 + 0.05 * random_unit(random));
}

static timed time_kernel(arena *a, const program *p, double scale) {
  setting where = {target_named(a, "x86-64-v4"), 2};
  const ts_space *space = space_create(a, p, &where);
  random_state random = {program_hash(p)};
  timed t;
  for (int i = 0; i < CANDIDATES; i++) {
    uint32_t *point = COPY_ARRAY(a, uint32_t, space->start, space->decision_count);
    for (int n = 0; n < 6; n++)
      assert_int_equal(ts_space_mutate(space, point, random_bits(&random), NULL), TS_OK);
    t.candidates[i] =
        candidate_describe(a, p, space_trace(a, space, point), &where.target, 2, false);
    t.seconds[i] = made_up_seconds(t.candidates[i], scale, &random);
  }
  return t;
}

static void teach(const ts_cost_model *m, const timed *t, int count) {
  for (int i = 0; i < count; i++)
    assert_int_equal(m->learn(m->user, t->candidates[i], t->seconds[i], NULL), TS_OK);
}

static const double *predict(arena *a, const ts_cost_model *m, const timed *t) {
  double *seconds = NEW_ARRAY(a, double, CANDIDATES);
  assert_int_equal(m->predict(m->user, t->candidates, CANDIDATES, seconds, NULL), TS_OK);
  return seconds;
}

static int misordered_pairs(const double *predicted, const timed *t) {
  int count = 0;
  for (int i = 0; i < CANDIDATES; i++)
    for (int j = 0; j < CANDIDATES; j++)
      count += t->seconds[i] < t->seconds[j] && predicted[i] > predicted[j];
  return count;
}

static ts_cost_model trained_model(arena *a, uint64_t seed) {
  ts_cost_model m = cost_model_create(a, seed);
  const int64_t shapes[][3] = {{128, 256, 64}, {49, 512, 256}, {400, 128, 128}};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    timed t = time_kernel(a, matmul(a, shapes[i][0], shapes[i][1], shapes[i][2]), pow(5, i - 1));
    teach(&m, &t, CANDIDATES);
  }
  return m;
}

ARENA_TEST(an_untaught_model_gives_the_prior) {
  ts_cost_model m = cost_model_create(a, 0);
  timed t = time_kernel(a, matmul(a, 64, 64, 64), 1);
  const double *seconds = predict(a, &m, &t);
  for (int i = 0; i < CANDIDATES; i++)
    assert_true(seconds[i] == t.candidates[i]->prior_seconds);
}

ARENA_TEST(what_is_learned_on_some_kernels_ranks_another) {
  ts_cost_model untaught = cost_model_create(a, 0), taught = trained_model(a, 0);
  timed t = time_kernel(a, matmul(a, 196, 384, 192), 1);
  assert_in_range(misordered_pairs(predict(a, &taught, &t), &t), 0,
                  misordered_pairs(predict(a, &untaught, &t), &t) / 2);
}

ARENA_TEST(a_few_timings_put_a_kernel_on_its_own_scale) {
  ts_cost_model m = trained_model(a, 0);
  timed t = time_kernel(a, matmul(a, 196, 384, 192), 1000);
  predict(a, &m, &t);
  teach(&m, &t, 3);
  const double *seconds = predict(a, &m, &t);
  for (int i = 0; i < CANDIDATES; i++)
    assert_in_range(100 * seconds[i] / t.seconds[i], 40, 250);
}

ARENA_TEST(the_same_seed_and_lessons_give_the_same_predictions) {
  ts_cost_model first = trained_model(a, 7), second = trained_model(a, 7);
  timed t = time_kernel(a, matmul(a, 64, 64, 64), 1);
  assert_memory_equal(predict(a, &first, &t), predict(a, &second, &t), sizeof t.seconds);
}

ARENA_TEST(a_full_training_set_still_takes_in_a_new_kernel) {
  ts_cost_model m = cost_model_create(a, 0);
  timed old = time_kernel(a, matmul(a, 128, 256, 64), 1);
  timed new = time_kernel(a, matmul(a, 49, 512, 256), 1000);
  for (int i = 0; i < 10000 / CANDIDATES; i++)
    teach(&m, &old, CANDIDATES);
  teach(&m, &new, CANDIDATES);
  assert_in_range(100 * *predict(a, &m, &new) / new.seconds[0], 50, 200);
}

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  if (tasks)
    closedir(tasks);
  return count;
}

ARENA_TEST(training_leaves_no_threads) {
  ts_cost_model m = trained_model(a, 0);
  timed t = time_kernel(a, matmul(a, 64, 64, 64), 1);
  predict(a, &m, &t);
  assert_int_equal(count_threads(), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_untaught_model_gives_the_prior),
      cmocka_unit_test(what_is_learned_on_some_kernels_ranks_another),
      cmocka_unit_test(a_few_timings_put_a_kernel_on_its_own_scale),
      cmocka_unit_test(the_same_seed_and_lessons_give_the_same_predictions),
      cmocka_unit_test(a_full_training_set_still_takes_in_a_new_kernel),
      cmocka_unit_test(training_leaves_no_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
