/* A set of extensions refuses what is malformed, and runs each destructor exactly once. */
#include "search/composed.h"

#include <math.h>

static void count(void *counter) { ++*(int *)counter; }

static ts_status apply(void *user, ts_schedule *s, const ts_stage_info *stage, ts_error *error) {
  (void)user, (void)s, (void)stage, (void)error;
  return TS_OK;
}

static ts_status finish(void *user, ts_schedule *s, ts_error *error) {
  return apply(user, s, NULL, error);
}

static ts_status mutate(void *user, const ts_space *space, uint32_t *point, uint64_t seed,
                        ts_error *error) {
  (void)user, (void)space, (void)seed, (void)error;
  *point = 0;
  return TS_OK;
}

static ts_status predict(void *user, const ts_candidate *const *candidates, uint32_t length,
                         double *seconds, ts_error *error) {
  (void)user, (void)error;
  for (uint32_t i = 0; i < length; i++)
    seconds[i] = candidates[i]->prior_seconds;
  return TS_OK;
}

typedef struct kit {
  int destroyed;
  ts_rule rule;
  ts_postprocessor postprocessor;
  ts_mutator mutator;
  ts_cost_model model;
} kit;

static kit *kit_create(arena *a) {
  kit *k = NEW(a, kit);
  *k = (kit){0,
             {TS_RULE_SIZE, "first", &k->destroyed, apply, count},
             {TS_POSTPROCESSOR_SIZE, "second", &k->destroyed, finish, count},
             {TS_MUTATOR_SIZE, 0, &k->destroyed, mutate, count},
             {TS_COST_MODEL_SIZE, &k->destroyed, predict, NULL, count}};
  return k;
}

static void assert_refused(ts_status status, const ts_error *error, const char *words) {
  assert_int_equal(status, TS_ERROR_INVALID);
  assert_contains(error->message, words);
}

ARENA_TEST(what_is_added_is_destroyed_with_the_set) {
  kit *k = kit_create(a);
  ts_extensions *set;
  assert_false(ts_extensions_create(&set, NULL) || ts_extensions_add_rule(set, &k->rule, NULL) ||
               ts_extensions_add_postprocessor(set, &k->postprocessor, NULL) ||
               ts_extensions_add_mutator(set, &k->mutator, NULL) ||
               ts_extensions_set_cost_model(set, &k->model, NULL));
  assert_int_equal(k->destroyed, 0);
  ts_extensions_destroy(set);
  assert_int_equal(k->destroyed, 4);
}

ARENA_TEST(what_is_refused_is_destroyed_at_once_and_never_again) {
  kit *k = kit_create(a);
  arena *life = arena_child(a);
  ts_extensions *set = extensions_in(life);
  ts_error e = {0};
  assert_false(ts_extensions_add_rule(set, &k->rule, &e) ||
               ts_extensions_set_cost_model(set, &k->model, &e));
  assert_refused(ts_extensions_set_cost_model(set, &k->model, &e), &e, "already have");
  assert_refused(ts_extensions_add_rule(NULL, &k->rule, &e), &e, "null");
  k->postprocessor.name = "first";
  assert_refused(ts_extensions_add_postprocessor(set, &k->postprocessor, &e), &e, "is taken");
  k->rule.name = "a#b";
  assert_refused(ts_extensions_add_rule(set, &k->rule, &e), &e, "not \"a#b\"");
  k->rule.apply = NULL;
  assert_refused(ts_extensions_add_rule(set, &k->rule, &e), &e, "needs apply");
  k->mutator.weight = NAN;
  assert_refused(ts_extensions_add_mutator(set, &k->mutator, &e), &e, "weight");
  assert_int_equal(k->destroyed, 6);
  arena_release(life);
  assert_int_equal(k->destroyed, 8);
}

ARENA_TEST(a_missing_or_short_struct_is_refused) {
  kit *k = kit_create(a);
  ts_extensions *set = extensions_in(a);
  ts_error e = {0};
  assert_refused(ts_extensions_add_mutator(set, NULL, &e), &e, "null");
  k->rule.struct_size = 8;
  assert_refused(ts_extensions_add_rule(set, &k->rule, &e), &e, "struct_size of 8");
  assert_refused(ts_extensions_add_intrinsic(set, &(ts_intrinsic){TS_INTRINSIC_SIZE, "n"}, &e), &e,
                 "a description");
  assert_int_equal(k->destroyed, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_is_added_is_destroyed_with_the_set),
      cmocka_unit_test(what_is_refused_is_destroyed_at_once_and_never_again),
      cmocka_unit_test(a_missing_or_short_struct_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
