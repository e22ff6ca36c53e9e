/* Block graphs of any size agree with the interpreter, at any point of their spaces. */
#include "lower/differential.h"
#include "lower/random_schedule.h"
#include "superopt/emit.h"
#include "superopt/formulas.h"
#include "support/cpu.h"

#include <inttypes.h>

typedef struct attempt {
  uint64_t seed;
  bool is_random; /* its point, rather than the start */
} attempt;

static void try_form(arena *a, void *data) {
  attempt *t = data;
  uint64_t seed = t->seed;
  random_state r = {seed};
  int64_t rows = 2 + random_below(&r, 26), terms = 8 + random_below(&r, 150),
          columns = 2 + random_below(&r, 70);
  const program *p =
      build_formula(a, (formula_kind)(seed % FORMULA_KINDS), rows, terms, columns, &r)->program;
  micrograph m = discover_blocks(a, p)->micrograph;
  m.form = seed / FORMULA_KINDS % 2 ? FORM_SPREAD : FORM_BLOCKS;
  m.recomputes = random_below(&r, 2);
  assert_true(place_nodes(&m));
  const program *kernel =
      drop_unused(a, &emit_micrograph(a, &m, p, &m.graph.names->dims, false).draft->program);
  setting where = {target_with_lanes(a, 4 << random_below(&r, 3)), 1 + (int)random_below(&r, 4)};
  const ts_space *space = space_create(a, kernel, &where);
  t->is_random = random_below(&r, 3);
  const char *trace =
      space_trace(a, space, t->is_random ? random_point(a, space, &r) : space->start);
  assert_contains(trace, "share_loop");
  assert_agrees(a, kernel, trace, &where.target, &r, arena_format(a, "seed %" PRIu64, seed));
}

/* A random point may need more memory than a GPU's block has. */
static void check_form(arena *a, void *seed) {
  attempt t = {*(const uint64_t *)seed};
  ts_error error = {0};
  if (arena_try(a, try_form, &t, &error) != TS_OK &&
      !(t.is_random && cpu_is_gpu() && error.status == TS_ERROR_LIMIT))
    arena_raise(a, &error);
}

TEST(every_form_agrees_under_random_decisions) { for_each_seed(24, check_form); }

int main(void) {
  const struct CMUnitTest tests[] = {differential_test(every_form_agrees_under_random_decisions)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
