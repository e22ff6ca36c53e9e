/* Menus offer the kernels that they should, and the solver finds their cheapest plan. */
#include "plans.h"

#include "base/random.h"
#include "graph/solve.h"
#include "support/random_program.h"
#include "support/seeds.h"
#include "support/testing.h"

#include <math.h>

static const menu_options everything = {TS_FUSION_SOLVED, true};

static ts_tensor softmax(ts_builder *b, ts_tensor x) {
  const shape *s = &builder_tensor(b, x)->shape;
  ts_expr i = ts_axis(b, s->extents[0]), j = ts_axis(b, s->extents[1]), score = TS_AT(b, x, i, j);
  ts_expr excess = ts_sub(b, score, ts_reduce(b, TS_MAX, score, TS_LIST(j)));
  ts_expr weight = TS_AT(b, TS_COMPUTE(b, ts_unary(b, TS_EXP, excess), i, j), i, j);
  return TS_COMPUTE(b, ts_div(b, weight, TS_SUM(b, weight, j)), i, j);
}

static ts_tensor attend(arena *a, ts_builder *b, ts_tensor x) {
  return ts_matmul(b, softmax(b, x), random_weights(a, b, SHAPE(6, 6)));
}

static const program *finished(arena *a, ts_builder *b, ts_tensor result) {
  ts_output(b, "y", result);
  return finish_in(a, b)->program;
}

static const program *attention_layers(arena *a, int count) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(5, 6));
  for (int i = 0; i < count; i++)
    x = attend(a, b, x);
  return finished(a, b, x);
}

/* With three channels, which fill no vector, so that either layout is on offer. */
static const program *narrow_convolutions(arena *a) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(1, 3, 5, 6));
  for (int i = 0; i < 2; i++)
    x = apply(b, TS_TANH, ts_conv(b, x, random_weights(a, b, SHAPE(3, 3, 2, 2)), NULL));
  return finished(a, b, ts_conv(b, x, random_weights(a, b, SHAPE(3, 3, 1, 1)), NULL));
}

static solver *start_solver(arena *a) { return solver_create(a, &(helper_options){0}); }

static double *random_costs(arena *a, const menu *m, random_state *r) {
  double *costs = NEW_ARRAY(a, double, m->count);
  for (int i = 0; i < m->count; i++)
    costs[i] = 0.1 + random_unit(r);
  return costs;
}

static double cost_of(const plan *p, const double *costs) {
  double total = 0;
  for (int i = 0; i < p->kernel_count; i++)
    total += costs[p->kernels[i].item];
  return total;
}

static const plan *fewest_kernels(arena *a, const menu *m) {
  double *costs = NEW_ARRAY(a, double, m->count);
  for (int i = 0; i < m->count; i++)
    costs[i] = 1;
  return solve_menu(a, start_solver(a), m, costs);
}

/* ---- What is on offer ---- */

ARENA_TEST(a_softmax_is_one_kernel_where_greedy_fusion_makes_four) {
  ts_builder *b = ts_builder_create();
  const program *p = finished(a, b, softmax(b, ts_input(b, "x", TS_F32, SHAPE(5, 6))));
  assert_int_equal(plan_program(a, p)->kernel_count, 4);
  const plan *solved = fewest_kernels(a, menu_create(a, p, everything));
  assert_int_equal(solved->kernel_count, 1);
  check_plan(a, p, solved, 1);
}

ARENA_TEST(a_stage_with_two_readers_may_be_computed_in_both) {
  ts_builder *b = ts_builder_create();
  ts_tensor shared = apply(b, TS_TANH, ts_input(b, "x", TS_F32, SHAPE(5, 6)));
  ts_output(b, "other", ts_matmul(b, shared, random_weights(a, b, SHAPE(6, 2))));
  const program *p = finished(a, b, ts_matmul(b, shared, random_weights(a, b, SHAPE(6, 3))));
  assert_int_equal(plan_program(a, p)->kernel_count, 3);
  const plan *solved = fewest_kernels(a, menu_create(a, p, everything));
  assert_int_equal(solved->kernel_count, 2);
  check_plan(a, p, solved, 1);
}

ARENA_TEST(a_division_may_move_past_a_matrix_product) {
  const program *p = attention_layers(a, 1);
  const menu *m = menu_create(a, p, everything);
  double *costs = NEW_ARRAY(a, double, m->count);
  for (int i = 0; i < m->count; i++) {
    const program *k = m->items[i].kernel.program;
    bool divides_last = k->stages[k->stage_count - 1].values[0]->op == OP_DIV;
    costs[i] = m->items[i].makes.items[0] == m->whole->outputs[0] && !divides_last ? 100 : 1;
  }
  const plan *solved = solve_menu(a, start_solver(a), m, costs);
  assert_true(cost_of(solved, costs) < 100);
  check_plan(a, p, solved, 1);
}

ARENA_TEST(layouts_are_part_of_the_choice) {
  const program *p = narrow_convolutions(a);
  const menu *m = menu_create(a, p, everything);
  double *costs = NEW_ARRAY(a, double, m->count);
  for (int i = 0; i < m->count; i++)
    costs[i] = m->items[i].is_greedy ? 2 : 1;
  const plan *greedy = plan_program(a, p), *solved = solve_menu(a, start_solver(a), m, costs);
  const program *first = greedy->kernels->program, *other = solved->kernels->program;
  assert_true(shape_equal(&first->tensors[first->outputs[0]].shape, &(shape){4, {1, 4, 5, 3}}));
  assert_true(cost_of(solved, costs) == 3);
  assert_false(program_same_structure(first, other));
  check_plan(a, p, solved, 1);
}

/* The cheapest plan, if all kernels but those that the test names cost much. */
static const plan *plan_with(arena *a, const menu *m, bool (*is_wanted)(const menu_item *)) {
  double *costs = NEW_ARRAY(a, double, m->count);
  for (int i = 0; i < m->count; i++)
    costs[i] = is_wanted(&m->items[i]) ? 1 : 100;
  return solve_menu(a, start_solver(a), m, costs);
}

static bool is_wide_or_sums_nothing(const menu_item *item) {
  const program *p = item->kernel.program;
  for (int s = 0; s < p->stage_count; s++)
    if (p->stages[s].combiner && shape_elements(&p->stages[s].space) != 5 * 4 * (2 + 3 + 4))
      return false;
  return true;
}

ARENA_TEST(sums_that_share_an_operand_may_be_merged) {
  for (int convolves = 0; convolves < 2; convolves++) {
    ts_builder *b = ts_builder_create();
    ts_tensor x =
        ts_input(b, "x", TS_F32, SHAPE(1, convolves ? 6 : 5, convolves ? 5 : 4, convolves ? 4 : 6));
    for (int width = 2; width <= 4; width++) {
      ts_tensor sums = convolves ? ts_conv(b, x, random_weights(a, b, SHAPE(width, 6, 1, 1)), NULL)
                                 : ts_matmul(b, x, random_weights(a, b, SHAPE(6, width)));
      ts_output(b, arena_format(a, "y%d", width), apply(b, TS_TANH, sums));
    }
    const program *p = finish_in(a, b)->program;
    const plan *solved = plan_with(a, menu_create(a, p, everything), is_wide_or_sums_nothing);
    assert_int_equal(solved->kernel_count, 4);
    check_plan(a, p, solved, 1);
  }
}

static bool is_not_greedy(const menu_item *item) { return !item->is_greedy; }

/* A product of words takes its first factor as unsigned bytes, and its second as signed ones. */
ARENA_TEST(weights_that_are_the_unsigned_factor_keep_their_side) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I32, SHAPE(2, 5));
  for (int i = 0; i < 2; i++) {
    ts_tensor w = ts_constant(b, "w", TS_I32, SHAPE(2, 2), (int32_t[]){-1, -2, -3, i});
    ts_output(b, arena_format(a, "y%d", i), ts_matmul(b, w, x));
  }
  draft *d = draft_create(a, finish_in(a, b)->program);
  for (stage *s = d->stages; s < d->stages + d->program.stage_count; s++)
    s->values[0] = expr_binary(a, OP_QUAD_DOT, s->values[0]->args[0], s->values[0]->args[1]);
  const menu *m = menu_create(a, &d->program, everything);
  check_plan(a, &d->program, plan_with(a, m, is_not_greedy), 1);
}

ARENA_TEST(no_fusion_gives_each_stage_a_kernel) {
  const program *p = attention_layers(a, 2);
  const menu *m = menu_create(a, p, (menu_options){TS_FUSION_NONE});
  const plan *planned = menu_plan(a, m, m->greedy_makers);
  assert_int_equal(planned->kernel_count, p->stage_count);
  check_plan(a, p, planned, 1);
}

ARENA_TEST(a_graph_ten_times_as_long_has_ten_times_the_segments_and_items) {
  const program *p = attention_layers(a, 200);
  const menu *short_one = menu_create(a, attention_layers(a, 20), everything);
  const menu *long_one = menu_create(a, p, everything);
  assert_in_range(long_one->count, 9 * short_one->count, 11 * short_one->count);
  assert_in_range(long_one->segment_count, 5 * short_one->segment_count,
                  20 * short_one->segment_count);
  const plan *solved = fewest_kernels(a, long_one);
  /* A cut between segments may fall inside a softmax. */
  assert_in_range(solved->kernel_count, 2 * 200, 2 * 200 + long_one->segment_count - 1);
  check_plan(a, p, solved, 1);
}

/* ---- The solver ---- */

/* Tries every maker of the latest tensor that is wanted. */
static double least_cost(const menu *m, const double *costs, int *wanted, int below) {
  int latest = below - 1;
  while (latest >= 0 && !wanted[m->items[latest].makes.items[0]])
    latest--;
  if (latest < 0)
    return 0;
  int t = m->items[latest].makes.items[0], demand = wanted[t];
  double least = INFINITY;
  wanted[t] = 0;
  for (int i = 0; i <= latest; i++) {
    const tensor_numbers *needs = &m->items[i].needs;
    if (m->items[i].makes.items[0] != t)
      continue;
    for (int n = 0; n < needs->count; n++)
      wanted[needs->items[n]]++;
    least = fmin(least, costs[i] + least_cost(m, costs, wanted, latest));
    for (int n = 0; n < needs->count; n++)
      wanted[needs->items[n]]--;
  }
  wanted[t] = demand;
  return least;
}

ARENA_TEST(the_solvers_plan_is_as_cheap_as_any_by_brute_force) {
  const program *programs[] = {attention_layers(a, 2), narrow_convolutions(a)};
  solver *s = start_solver(a);
  int gains = 0;
  for (uint64_t seed = 0; seed < 40; seed++) {
    const program *p = programs[seed % COUNT_OF(programs)];
    const menu *m = menu_create(a, p, everything);
    const double *costs = random_costs(a, m, &(random_state){seed});
    int *wanted = NEW_ARRAY(a, int, m->whole->tensor_count);
    wanted[m->whole->outputs[0]] = 1;
    const plan *solved = solve_menu(a, s, m, costs);
    assert_true(fabs(cost_of(solved, costs) - least_cost(m, costs, wanted, m->count)) < 1e-6);
    gains += cost_of(solved, costs) < cost_of(menu_plan(a, m, m->greedy_makers), costs);
    check_plan(a, p, solved, seed);
  }
  assert_true(gains > 20);
}

/* Each layer's result has several forms, and any of those can be made from any of the layer before.
 * The best answer is then a shortest path. */
ARENA_TEST(a_long_chain_whose_ways_part_and_meet_gets_its_cheapest_answer) {
  enum { LAYERS = 40, FORMS = 4, GOODS = LAYERS * FORMS };
  random_state r = {1};
  cover_item *items = NEW_ARRAY(a, cover_item, GOODS * FORMS), *item = items;
  int goods[GOODS];
  double least[GOODS];
  for (int good = 0; good < GOODS; good++) {
    int before = good - good % FORMS - FORMS;
    goods[good] = good;
    least[good] = INFINITY;
    for (int form = 0; form < FORMS; form++, item++) {
      *item = (cover_item){0.1 + random_unit(&r),
                           &goods[good],
                           before < 0 ? NULL : &goods[before + form],
                           1,
                           before >= 0,
                           good % FORMS == 0 && form == 0};
      least[good] = fmin(least[good], item->cost + (before < 0 ? 0 : least[before + form]));
    }
  }
  cover_problem p = {items, NEW_ARRAY(a, bool, GOODS), .item_count = GOODS * FORMS,
                     .good_count = GOODS};
  p.goals[GOODS - FORMS] = true;
  double cost = cover_cost(a, &p, solver_cover(start_solver(a), &p));
  assert_true(fabs(cost - least[GOODS - FORMS]) < 1e-6);
}

static solver *shared_solver;
static int marked;

static void check_any_plan(arena *a, void *data) {
  uint64_t seed = *(const uint64_t *)data;
  random_state r = {seed};
  const program *p = random_program(a, &r);
  const menu *m = menu_create(a, p, everything);
  const plan *solved = solve_menu(a, shared_solver, m, random_costs(a, m, &r));
  check_plan(a, p, solved, seed);
  const char **marks = NEW_ARRAY(a, const char *, solved->kernel_count);
  for (int i = 0; i < solved->kernel_count; i++)
    marked += (marks[i] = solved->kernels[i].mark) != NULL;
  const plan *found = menu_plan_by_marks(a, m, marks, (uint32_t)solved->kernel_count);
  assert_int_equal(found->kernel_count, solved->kernel_count);
  for (int i = 0; i < found->kernel_count; i++)
    assert_true(program_same_structure(found->kernels[i].program, solved->kernels[i].program));
}

ARENA_TEST(any_plan_of_a_random_program_keeps_its_outputs_and_is_found_by_its_marks) {
  shared_solver = start_solver(a);
  int seeds = for_each_seed(SWEPT(300, 60), check_any_plan);
  assert_true(marked >= seeds / 10);
}

int main(int argc, char **argv) {
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_softmax_is_one_kernel_where_greedy_fusion_makes_four),
      cmocka_unit_test(a_stage_with_two_readers_may_be_computed_in_both),
      cmocka_unit_test(a_division_may_move_past_a_matrix_product),
      cmocka_unit_test(layouts_are_part_of_the_choice),
      cmocka_unit_test(sums_that_share_an_operand_may_be_merged),
      cmocka_unit_test(weights_that_are_the_unsigned_factor_keep_their_side),
      cmocka_unit_test(no_fusion_gives_each_stage_a_kernel),
      cmocka_unit_test(a_graph_ten_times_as_long_has_ten_times_the_segments_and_items),
      cmocka_unit_test(the_solvers_plan_is_as_cheap_as_any_by_brute_force),
      cmocka_unit_test(a_long_chain_whose_ways_part_and_meet_gets_its_cheapest_answer),
      cmocka_unit_test(any_plan_of_a_random_program_keeps_its_outputs_and_is_found_by_its_marks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
