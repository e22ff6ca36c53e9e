/* Outside rules, postprocessors and mutators shape the space, and their faults are reported. */
#include "ir/builder.h"
#include "schedule/trace.h"
#include "search/composed.h"
#include "search/space.h"
#include "support/random_program.h"

#include <stdio.h>
#include <string.h>

typedef ts_status apply_rule(void *user, ts_schedule *s, const ts_stage_info *stage, ts_error *e);
#define UNUSED __attribute__((unused))
#define RULE(name)                                                                                 \
  static ts_status name(UNUSED void *user, UNUSED ts_schedule *s,                                  \
                        UNUSED const ts_stage_info *stage, UNUSED ts_error *error)

static ts_extensions *with_rule(arena *a, apply_rule *apply, void *user) {
  ts_extensions *set = extensions_in(a);
  assert_int_equal(ts_extensions_add_rule(set, &(ts_rule){TS_RULE_SIZE, "mine", user, apply}, NULL),
                   TS_OK);
  return set;
}

/* Of t2 [18, 72] = t0 [18, 40] @ t1. */
static const ts_space *space_with(arena *a, const ts_extensions *set) {
  setting where = {target_named(a, "x86-64-v3"), 1, .extensions = set};
  return space_create(a, matmul_program(a)->program, &where);
}

static int decision_named(const ts_space *space, const char *name) {
  int d = 0;
  while (d < space->decision_count && strcmp(space->decisions[d].name, name) != 0)
    d++;
  if (d == space->decision_count)
    fail_msg("there is no decision %s", name);
  return d;
}

static uint32_t *start_of(arena *a, const ts_space *space) {
  return COPY_ARRAY(a, uint32_t, space->start, space->decision_count);
}

static uint32_t *moved(const ts_space *space, uint32_t *point, const char *name, int64_t value) {
  int d = decision_named(space, name);
  for (point[d] = 0; space->decisions[d].values[point[d]] != value;)
    assert_true((int)++point[d] < space->decisions[d].count);
  return point;
}

static const char *trace_at(arena *a, const ts_space *space, const char *name, int64_t value) {
  return space_trace(a, space, moved(space, start_of(a, space), name, value));
}

static const char *past_header(const char *trace) { return strchr(trace, '\n') + 1; }

/* ---- Rules ---- */

RULE(decline) { return TS_OK; }

ARENA_TEST(a_rule_that_declines_leaves_the_space_as_it_was) {
  const ts_space *plain = space_with(a, NULL), *space = space_with(a, with_rule(a, decline, NULL));
  assert_int_equal(space->decision_count, plain->decision_count);
  assert_string_equal(space_trace(a, space, space->start), space_trace(a, plain, plain->start));
}

/* It tiles by itself at the start, declines on branch 0, and on branch 2 branches again. */
RULE(three_ways) {
  uint32_t way = stage->fold ? ts_sample_branch(s, "way", 3, 1) : 0;
  if (way == 1) {
    int64_t factors[] = {8, 3};
    int32_t outer = 1, inner;
    ts_sample_tiles(s, "columns", stage->stage, outer, 2, factors);
    ts_schedule_split(s, stage->stage, outer, factors[0], &outer, &inner);
    ts_schedule_split(s, stage->stage, outer, factors[1], NULL, NULL);
    ts_schedule_reorder(s, stage->stage, TS_LIST(2, inner));
    ts_schedule_vectorize(s, stage->stage, inner);
  } else if (way == 2 && ts_sample_branch(s, "factor", 2, 0)) {
    int64_t parts = ts_sample_choice(s, "parts", 4, (int64_t[]){20, 8, 10, 8}, 10);
    ts_schedule_rfactor(s, stage->stage, 2, parts, 0);
  } else if (way == 2) {
    ts_schedule_claim(s, stage->stage);
  }
  return TS_OK;
}

ARENA_TEST(a_rule_claims_the_stages_that_it_touches_or_names) {
  const ts_space *space = space_with(a, with_rule(a, three_ways, NULL));
  assert_string_equal(past_header(space_trace(a, space, space->start)),
                      "decide t2.mine.way 1\ndecide t2.mine.columns.f0 8\n"
                      "decide t2.mine.columns.f1 3\nsplit t2 l1 8  # l3 l4\n"
                      "split t2 l3 3  # l5 l6\nreorder t2 l2 l4\nvectorize t2 l4\n");
  assert_string_equal(past_header(trace_at(a, space, "t2.mine.way", 2)),
                      "decide t2.mine.way 2\ndecide t2.mine.factor 0\n");
}

ARENA_TEST(the_branch_that_declines_has_the_built_in_decisions_and_their_analytic_start) {
  const ts_space *plain = space_with(a, NULL);
  const ts_space *space = space_with(a, with_rule(a, three_ways, NULL));
  assert_string_equal(past_header(past_header(trace_at(a, space, "t2.mine.way", 0))),
                      past_header(space_trace(a, plain, plain->start)));
  for (const decision *d = plain->decisions; d < plain->decisions + plain->decision_count; d++)
    assert_int_equal(space->decisions[decision_named(space, d->name)].count, d->count);
}

ARENA_TEST(a_nested_branch_is_found_and_its_new_stage_goes_to_the_built_in_rules) {
  const ts_space *space = space_with(a, with_rule(a, three_ways, NULL));
  const decision *parts = &space->decisions[decision_named(space, "t2.mine.parts")];
  assert_int_equal(parts->count, 3);
  assert_memory_equal(parts->values, ((int64_t[]){8, 10, 20}), 3 * sizeof(int64_t));
  uint32_t *point = moved(space, start_of(a, space), "t2.mine.way", 2);
  const char *trace = space_trace(a, space, moved(space, point, "t2.mine.factor", 1));
  assert_contains(trace, "rfactor t2 l2 10 0");
  assert_contains(trace, "decide t3.vectors");
}

ARENA_TEST(tile_factors_are_cut_to_what_the_inner_ones_leave) {
  const ts_space *space = space_with(a, with_rule(a, three_ways, NULL));
  const decision *d = &space->decisions[decision_named(space, "t2.mine.columns.f0")];
  static const int64_t of_72[] = {1, 2, 3, 4, 6, 8, 9, 12, 16, 18, 24, 32, 36, 64, 72};
  assert_int_equal(d->count, COUNT_OF(of_72));
  assert_memory_equal(d->values, of_72, sizeof of_72);
  assert_contains(trace_at(a, space, "t2.mine.columns.f0", 36), "split t2 l3 2 ");
}

RULE(dependent_choices) {
  int64_t base = ts_sample_choice(s, "base", 2, (int64_t[]){2, 10}, 2);
  int64_t size = ts_sample_choice(s, "size", 2, (int64_t[]){base, 7 * base}, base);
  ts_schedule_split(s, stage->stage, 1, size, NULL, NULL);
  return TS_OK;
}

ARENA_TEST(choices_that_vary_give_the_nearest_on_offer) {
  const ts_space *space = space_with(a, with_rule(a, dependent_choices, NULL));
  uint32_t *point = moved(space, start_of(a, space), "t2.mine.size", 14);
  assert_contains(space_trace(a, space, point), "split t2 l1 14 ");
  assert_contains(space_trace(a, space, moved(space, point, "t2.mine.base", 10)),
                  "split t2 l1 10 ");
}

RULE(copy_anywhere) {
  int32_t copy = ts_schedule_cache_read(s, stage->stage, 0);
  ts_schedule_vectorize(s, stage->stage, 2);
  int32_t loop = ts_sample_location(s, "at", stage->stage, 1);
  if (loop >= 0)
    ts_schedule_compute_at(s, copy, stage->stage, loop);
  return TS_OK;
}

ARENA_TEST(a_location_is_the_root_or_any_loop_but_a_vector) {
  const ts_space *space = space_with(a, with_rule(a, copy_anywhere, NULL));
  assert_int_equal(space->decisions[decision_named(space, "t2.mine.at")].count, 3);
  assert_contains(space_trace(a, space, space->start), "compute_at t3 t2 l1");
  assert_contains(trace_at(a, space, "t2.mine.at", 1), "compute_at t3 t2 l0");
  assert_null(strstr(trace_at(a, space, "t2.mine.at", 0), "compute_at"));
}

RULE(ever_new_branches) {
  char name[32];
  snprintf(name, sizeof name, "b%d", ++*(int *)user);
  ts_sample_branch(s, name, 2, 0);
  ts_schedule_claim(s, stage->stage);
  return TS_OK;
}

ARENA_TEST(branches_that_never_run_out_still_make_a_space) {
  int calls = 0;
  const ts_space *space = space_with(a, with_rule(a, ever_new_branches, &calls));
  assert_in_range(calls, 2, 1000);
  assert_contains(space_trace(a, space, space->start), "decide t2.mine.b");
}

RULE(meddle) {
  int32_t name = stage->stage;
  switch (ts_sample_branch(s, "how", 6, 0)) {
  case 1: ts_schedule_cache_write(s, name); break;
  case 2: ts_schedule_cache_read(s, name, stage->load_count ? stage->loads[0]->tensor : 0); break;
  case 3: ts_schedule_rfactor(s, name, (int32_t)stage->rank, 3, 1); break;
  case 4: ts_schedule_inline(s, name - 1); break;
  case 5: ts_schedule_split(s, name, 0, 2, NULL, NULL); break;
  default: break;
  }
  return TS_OK;
}

typedef struct walk {
  const ts_space *space;
  uint32_t *point;
  const char *trace;
} walk;

static void trace_walk(arena *a, void *data) {
  walk *w = data;
  w->trace = space_trace(a, w->space, w->point);
}

ARENA_TEST(whatever_a_rule_leaves_of_a_random_program_is_refused_or_replays) {
  setting where = {target_named(a, "x86-64-v3"), 2, .extensions = with_rule(a, meddle, NULL)};
  arena *scratch = arena_child(a);
  int replayed = 0, programs = 60, steps = 8;
  for (int seed = 0; seed < programs; seed++) {
    random_state r = {(uint64_t)seed};
    walk w = {space_create(scratch, random_program(scratch, &r), &where)};
    w.point = start_of(scratch, w.space);
    for (int step = 0; step < steps; step++) {
      ts_error error = {0};
      assert_int_equal(ts_space_mutate(w.space, w.point, random_bits(&r), NULL), TS_OK);
      if (arena_try(scratch, trace_walk, &w, &error) == TS_OK) {
        assert_string_equal(schedule_trace(trace_replay(scratch, w.space->program, w.trace, NULL)),
                            w.trace);
        replayed++;
      } else if (error.status != TS_ERROR_INVALID) {
        fail_msg("seed %d: %s", seed, error.message);
      }
    }
    arena_release(scratch);
  }
  assert_true(replayed > programs * steps / 4);
}

/* ---- Faults ---- */

RULE(misbehave) {
  int64_t values[49] = {1, 2, -3};
  switch (*(int *)user) {
  case 0: ts_sample_choice(s, "two words", 2, values, 1); break;
  case 1: ts_sample_choice(s, NULL, 2, values, 1); break;
  case 2: ts_sample_choice(s, "n", 49, values, 1); break;
  case 3: ts_sample_choice(s, "n", 0, values, 1); break;
  case 4: ts_sample_choice(s, "n", 3, values, 1); break;
  case 5: ts_sample_choice(s, "n", 2, values, 7); break;
  case 6: ts_sample_branch(s, "n", 2, 2); break;
  case 7: ts_sample_tiles(s, "n", stage->stage, 0, 9, values); break;
  case 8: ts_sample_tiles(s, "n", stage->stage, 0, 3, values); break;
  case 9: snprintf(error->message, sizeof error->message, "no luck"); return TS_ERROR_INVALID;
  default: ts_schedule_parallel(s, stage->stage, 1); return ts_schedule_trace(s, NULL, error);
  }
  ts_schedule_destroy(s);
  return TS_OK;
}

static void create_misbehaving(arena *a, void *how) { space_with(a, with_rule(a, misbehave, how)); }

TEST(a_faulty_rule_is_named_with_its_fault) {
  static const char *const words[] = {
      "not \"two words\"", "a decision needs a name",
      "1 to 48 values",    "1 to 48 values",
      "not negative",      "among its values",
      "one of them",       "1 to 8 factors",
      "above 0",           "the rule \"mine\" failed with status 1: no luck"};
  for (int how = 0; how < COUNT_OF(words); how++)
    assert_fails(create_misbehaving, &how, TS_ERROR_CALLBACK, words[how]);
}

TEST(a_rule_that_is_refused_everywhere_gives_the_reason) {
  assert_fails(create_misbehaving, &(int){-1}, TS_ERROR_INVALID,
               "the rule \"mine\": ts_schedule_parallel: the parallel loop l1");
}

/* ---- Postprocessors ---- */

static ts_status reject_text(void *text, ts_schedule *s, ts_error *error) {
  const char *trace;
  ts_status status = ts_schedule_trace(s, &trace, error);
  if (status == TS_OK && strstr(trace, text))
    ts_schedule_reject(s, "not to my taste");
  ts_schedule_unroll(s, 2, 0);
  return status;
}

static const ts_space *space_without(arena *a, char *text) {
  ts_extensions *set = with_rule(a, dependent_choices, NULL);
  ts_postprocessor picky = {TS_POSTPROCESSOR_SIZE, "picky", text, reject_text};
  assert_int_equal(ts_extensions_add_postprocessor(set, &picky, NULL), TS_OK);
  return space_with(a, set);
}

static void trace_rejected(arena *a, UNUSED void *data) {
  const ts_space *space = space_without(a, "size 14");
  assert_contains(space_trace(a, space, space->start), "unroll t2 l0\n");
  trace_at(a, space, "t2.mine.size", 14);
}

TEST(a_postprocessor_finishes_one_point_and_rejects_another) {
  assert_fails(trace_rejected, NULL, TS_ERROR_INVALID, "postprocessor \"picky\": not to my taste");
}

ARENA_TEST(a_rejected_start_gives_way_to_a_point_that_passes) {
  const ts_space *space = space_without(a, "base 2\n");
  assert_contains(space_trace(a, space, space->start), "base 10\n");
}

/* ---- Mutators ---- */

ARENA_TEST(mutations_change_one_or_two_adjacent_decisions_and_reach_every_choice) {
  const ts_space *space = space_with(a, NULL);
  uint64_t *reached = NEW_ARRAY(a, uint64_t, space->decision_count);
  uint32_t *point = start_of(a, space);
  int steps = 0, trades = 0, rounds = 4000;
  for (int seed = 0; seed < rounds; seed++) {
    uint32_t *before = COPY_ARRAY(a, uint32_t, point, space->decision_count);
    assert_int_equal(ts_space_mutate(space, point, (uint64_t)seed, NULL), TS_OK);
    int changed = 0, last = 0;
    for (int d = 0; d < space->decision_count; d++) {
      reached[d] |= UINT64_C(1) << point[d];
      changed += point[d] != before[d];
      last = point[d] != before[d] ? d : last;
    }
    assert_in_range(changed, 1, 2);
    int distance = (int)point[last] - (int)before[last];
    if (changed == 2)
      assert_int_equal((int)point[last - 1] - (int)before[last - 1], -distance);
    trades += changed == 2;
    steps += changed == 1 && distance * distance == 1;
  }
  assert_true(steps > rounds / 2 && trades > rounds / 20);
  for (int d = 0; d < space->decision_count; d++)
    assert_int_equal(reached[d], (UINT64_C(1) << space->decisions[d].count) - 1);
}

static ts_status go_too_far(UNUSED void *user, const ts_space *space, uint32_t *point,
                            UNUSED uint64_t seed, UNUSED ts_error *error) {
  point[0] = ts_space_choice_count(space, 0);
  return TS_OK;
}

ARENA_TEST(an_outside_mutator_is_used_by_its_weight_and_held_to_the_choices) {
  ts_extensions *set = extensions_in(a);
  ts_mutator mutator = {TS_MUTATOR_SIZE, 3, NULL, go_too_far};
  assert_int_equal(ts_extensions_add_mutator(set, &mutator, NULL), TS_OK);
  const ts_space *space = space_with(a, set);
  ts_error error = {0};
  int used = 0;
  for (uint64_t seed = 0; seed < 1000; seed++)
    used += ts_space_mutate(space, start_of(a, space), seed, &error) == TS_ERROR_CALLBACK;
  assert_in_range(used, 700, 800);
  assert_contains(error.message, "a mutator went past");
}

/* ---- Through ts_tune ---- */

ARENA_TEST(a_tuning_searches_the_branches_and_ends_with_right_code) {
  rig *r = rig_create(a, 16);
  r->options.extensions = with_rule(a, three_ways, NULL);
  r->options.strategy = ts_strategy_find("random");
  const ts_program *p = matmul_program(a);
  const ts_module *module = rig_tune(r, p);
  assert_contains(ts_module_kernel(module, 0)->trace, ".mine.way ");
  assert_true(r->codes.count > 4 && !r->outcomes[TS_WRONG_RESULT] && runs_right(a, p, module));
}

RULE(fail_away_from_the_start) {
  ts_schedule_claim(s, stage->stage);
  return ts_sample_choice(s, "n", 2, (int64_t[]){0, 1}, 0) ? TS_ERROR_IO : TS_OK;
}

static void tune_failing(arena *a, UNUSED void *data) {
  rig *r = rig_create(a, 8);
  r->options.extensions = with_rule(a, fail_away_from_the_start, NULL);
  rig_tune(r, matmul_program(a));
}

TEST(a_rule_that_fails_in_the_search_ends_the_tuning) {
  assert_fails(tune_failing, NULL, TS_ERROR_CALLBACK, "the rule \"mine\" failed with status 5");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_rule_that_declines_leaves_the_space_as_it_was),
      cmocka_unit_test(a_rule_claims_the_stages_that_it_touches_or_names),
      cmocka_unit_test(
          the_branch_that_declines_has_the_built_in_decisions_and_their_analytic_start),
      cmocka_unit_test(a_nested_branch_is_found_and_its_new_stage_goes_to_the_built_in_rules),
      cmocka_unit_test(tile_factors_are_cut_to_what_the_inner_ones_leave),
      cmocka_unit_test(choices_that_vary_give_the_nearest_on_offer),
      cmocka_unit_test(a_location_is_the_root_or_any_loop_but_a_vector),
      cmocka_unit_test(branches_that_never_run_out_still_make_a_space),
      cmocka_unit_test(whatever_a_rule_leaves_of_a_random_program_is_refused_or_replays),
      cmocka_unit_test(a_faulty_rule_is_named_with_its_fault),
      cmocka_unit_test(a_rule_that_is_refused_everywhere_gives_the_reason),
      cmocka_unit_test(a_postprocessor_finishes_one_point_and_rejects_another),
      cmocka_unit_test(a_rejected_start_gives_way_to_a_point_that_passes),
      cmocka_unit_test(mutations_change_one_or_two_adjacent_decisions_and_reach_every_choice),
      cmocka_unit_test(an_outside_mutator_is_used_by_its_weight_and_held_to_the_choices),
      cmocka_unit_test(a_tuning_searches_the_branches_and_ends_with_right_code),
      cmocka_unit_test(a_rule_that_fails_in_the_search_ends_the_tuning),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
