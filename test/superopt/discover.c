/* The generator loses nothing by pruning, and no wrong or unstable graph passes the check. */
#include "base/clock.h"
#include "runtime/executor.h"
#include "schedule/trace.h"
#include "superopt/check.h"
#include "superopt/formulas.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>
#include <tensorsched/extend.h>

/* ---- The generator ---- */

static void add_step(cone *c, node_kind kind, int left, int right, dim_set over) {
  route_step s = {(uint8_t)kind, (uint8_t)left, (uint8_t)right, (uint16_t)over};
  c->dims[c->atom_count + c->written.count] = step_dims(s, c->dims);
  c->written.steps[c->written.count++] = s;
}

/* A tree over three dims, in which an atom may come twice. Only atoms divide, as in any cone. */
static cone random_cone(random_state *r, int steps) {
  cone c = {.atom_count = steps + (int)random_below(r, 2)};
  int open[MAX_ATOMS], count = steps + 1;
  for (int i = 0; i < count; i++) {
    c.dims[i] = (dim_set)random_below(r, 8);
    open[i] = i % c.atom_count;
  }
  for (; count > 1; count--) {
    int right = open[count - 1], *left = &open[random_below(r, count - 1)];
    uint64_t bits = random_bits(r);
    dim_set over = c.dims[*left] & c.dims[right] & (dim_set)(bits | random_bits(r));
    add_step(&c,
             over ? NODE_PRODUCT
                  : (node_kind)(NODE_ADD + random_below(r, right < c.atom_count ? 3 : 2)),
             *left, right, over);
    *left = c.atom_count + c.written.count - 1;
  }
  return c;
}

static const char *routes_text(arena *a, route_list routes) {
  writer w = {.arena = a};
  for (int i = 0; i < routes.count; i++)
    write_route(&w, &routes.items[i]);
  return w.size ? w.data : "";
}

ARENA_TEST(pruning_loses_no_graph_that_exhaustive_enumeration_finds) {
  const ts_executor *one = executor_start(a, 1), *two = executor_start(a, 2);
  uint64_t pruned_prefixes = 0, all_prefixes = 0;
  int alternatives = 0;
  for (uint64_t seed = 0; seed < 120; seed++) {
    cone c = random_cone(&(random_state){seed}, seed % 8 ? 2 : 3);
    generation pruned = generate_routes(a, &c, &(generator_options){false, INFINITY, one}),
               all = generate_routes(a, &c, &(generator_options){true, INFINITY, two});
    if (strcmp(routes_text(a, pruned.routes), routes_text(a, all.routes)) != 0 || !all.routes.count)
      fail_msg("seed %d, %s:\n%s\n%s", (int)seed, cone_text(a, &c), routes_text(a, pruned.routes),
               routes_text(a, all.routes));
    alternatives += all.routes.count - 1;
    pruned_prefixes += pruned.prefixes;
    all_prefixes += all.prefixes;
  }
  assert_true(alternatives > 120 && all_prefixes > 100 * pruned_prefixes);
}

static cone chain_of(int matrices) {
  cone c = {.atom_count = matrices};
  for (int i = 0; i < matrices; i++)
    c.dims[i] = dim_bit(i) | dim_bit(i + 1);
  for (int i = 1; i < matrices; i++)
    add_step(&c, NODE_PRODUCT, i, i > 1 ? matrices + i - 2 : 0, dim_bit(i));
  return c;
}

ARENA_TEST(a_chain_of_matrices_has_each_of_its_orders_once) {
  static const int catalan[] = {2, 5, 14, 42, 132};
  generator_options options = {false, INFINITY, executor_start(a, 2)};
  for (int i = 0; i < COUNT_OF(catalan); i++) {
    cone c = chain_of(3 + i);
    assert_int_equal(generate_routes(a, &c, &options).routes.count, catalan[i]);
  }
}

ARENA_TEST(a_search_ends_at_its_deadline) {
  cone c = chain_of(8);
  generator_options options = {true, clock_seconds() + 0.02, executor_start(a, 2)};
  assert_false(generate_routes(a, &c, &options).is_complete);
}

TEST(only_text_that_suits_the_cone_is_a_route) {
  static const char *const wrong[] = {"",
                                      ";",
                                      "p,1,2,4p,0,3,2",
                                      "p,1,2,4;",
                                      "p,1,2,4p,0,4,2;",
                                      "p,1,2,2p,0,3,4;",
                                      "m,1,2,4p,0,3,2;",
                                      "x,1,2,4p,0,3,2;",
                                      "p,1,2,4p,0,-1,2;",
                                      "p,1,2,4m,0,3,0;",
                                      "p,1,2,4p,0,3,258;"};
  cone c = chain_of(3);
  route r;
  assert_true(read_route(&(const char *){"p,1,2,4p,0,3,2;"}, &c, &r));
  for (int i = 0; i < COUNT_OF(wrong); i++)
    assert_false(read_route(&(const char *){wrong[i]}, &c, &r));
}

/* ---- The check ---- */

static const program *small(arena *a, formula_kind kind) {
  return build_formula(a, kind, 9, 40, 11, &(random_state){0})->program;
}

ARENA_TEST(a_graph_with_any_operator_changed_is_rejected) {
  int mutants = 0;
  for (formula_kind kind = 0; kind < FORMULA_KINDS; kind++) {
    const micrograph *right = &discover_blocks(a, small(a, kind))->micrograph;
    for (int n = 0; n < right->graph.count; n++) {
      micrograph m = *right;
      graph_node *changed = &m.graph.nodes[n];
      if (changed->form)
        continue;
      changed->kind = changed->kind == NODE_SUM    ? NODE_PEAK
                      : changed->kind == NODE_PEAK ? NODE_SUM
                                                   : NODE_ADD;
      assert_non_null(micrograph_fault(a, &m, 1));
      mutants++;
    }
  }
  assert_true(mutants > 20);
}

ARENA_TEST(a_softmax_without_its_maximum_is_equal_but_unstable) {
  micrograph m = discover_blocks(a, small(a, ATTENTION))->micrograph;
  for (graph_node *n = m.graph.nodes; n < m.graph.nodes + m.graph.count; n++)
    if (n->kind == NODE_FUNCTION)
      n->form = expr_unary(a, OP_EXP, n->form->args[0]->args[0]);
  m.form = FORM_KERNELS;
  assert_true(place_nodes(&m));
  assert_string_equal(micrograph_fault(a, &m, 1), "it is not stable in floating point");
}

/* ---- Traces ---- */

static void share_loop(arena *a, void *instruction) {
  trace_replay(a, small(a, ATTENTION),
               arena_format(a, "tensorsched-trace 1\n%s", (char *)instruction), NULL);
}

/* The stages are the scores t3, their maximum t4, the powers t5, their sum t6, and the output t7.
 */
TEST(sums_share_a_loop_only_where_that_keeps_the_result) {
  assert_succeeds(share_loop, "share_loop 7 t6");
  assert_fails(share_loop, "share_loop 0 t6", TS_ERROR_INVALID, "at least 1 term");
  assert_fails(share_loop, "share_loop 7 t6 t6", TS_ERROR_INVALID, "named twice");
  assert_fails(share_loop, "share_loop 7 t3 t6", TS_ERROR_INVALID, "differs from t3");
  assert_fails(share_loop, "share_loop 7 t6 t4", TS_ERROR_INVALID, "comes first");
  assert_fails(share_loop, "share_loop 7 t7", TS_ERROR_INVALID, "must be a temporary");
  assert_fails(share_loop, "share_loop 7 t4 t6", TS_ERROR_INVALID, "nothing else reads");
}

static ts_status replay(arena *a, const ts_program *p, const char *trace, ts_error *error) {
  ts_module *module;
  ts_status status = ts_replay(p, 1, &trace, NULL, &module, error);
  if (status == TS_OK)
    assert_string_equal(arena_format(a, "%s", ts_module_kernel(module, 0)->trace), trace);
  ts_module_destroy(module);
  return status;
}

ARENA_TEST(a_discovered_kernel_replays_from_its_trace_unless_its_graph_is_wrong) {
  const ts_program *p = build_formula(a, ATTENTION, 9, 40, 11, &(random_state){0});
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, .trials = TS_NO_TRIALS,
                             .fusion = TS_FUSION_DISCOVERED};
  ts_module *module;
  ts_error error = {0};
  assert_int_equal(ts_tune(p, &options, &module, &error), TS_OK);
  char *trace = arena_format(a, "%s", ts_module_kernel(module, 0)->trace);
  ts_module_destroy(module);
  assert_int_equal(replay(a, p, trace, &error), TS_OK);
  *strstr(strstr(trace, "# graph "), "d,") = 'm';
  assert_int_equal(replay(a, p, trace, &error), TS_ERROR_INVALID);
  assert_contains(error.message, "the graph in the trace of kernel \"y\" is wrong");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pruning_loses_no_graph_that_exhaustive_enumeration_finds),
      cmocka_unit_test(a_chain_of_matrices_has_each_of_its_orders_once),
      cmocka_unit_test(a_search_ends_at_its_deadline),
      cmocka_unit_test(only_text_that_suits_the_cone_is_a_route),
      cmocka_unit_test(a_graph_with_any_operator_changed_is_rejected),
      cmocka_unit_test(a_softmax_without_its_maximum_is_equal_but_unstable),
      cmocka_unit_test(sums_share_a_loop_only_where_that_keeps_the_result),
      cmocka_unit_test(a_discovered_kernel_replays_from_its_trace_unless_its_graph_is_wrong),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
