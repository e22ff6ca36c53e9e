/* Builds programs in tests. */
#include "support/building.h"

#include "graph/menu.h"
#include "ir/scalar.h"

const ts_program *finish_in(arena *a, ts_builder *b) {
  ts_program *p;
  ts_error error = {0};
  if (ts_builder_finish(b, &p, &error) != TS_OK)
    arena_raise(a, &error);
  program_defer(a, p);
  return p;
}

const ts_program *negation_program(arena *a, int64_t length) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(length));
  ts_expr i = ts_axis(b, length);
  ts_output(b, "y", TS_COMPUTE(b, ts_unary(b, TS_NEG, TS_AT(b, x, i)), i));
  return finish_in(a, b);
}

static void keep_greater(void *user, ts_builder *b, const ts_expr *left, const ts_expr *right,
                         ts_expr *merged) {
  (void)user;
  ts_expr first_of_equals = ts_binary(b, TS_AND, ts_binary(b, TS_EQ, left[0], right[0]),
                                      ts_binary(b, TS_LT, left[1], right[1]));
  ts_expr wins = ts_binary(b, TS_OR, ts_binary(b, TS_GT, left[0], right[0]), first_of_equals);
  for (int i = 0; i < 2; i++)
    merged[i] = ts_select(b, wins, left[i], right[i]);
}

void build_argmax(ts_builder *b, ts_type type, ts_expr value, ts_expr axis, ts_expr results[2]) {
  scalar lowest = scalar_lowest(type);
  ts_expr identity[] = {type_is_float(type) ? ts_float(b, type, lowest.real)
                                            : ts_int(b, type, lowest.integer),
                        ts_index(b, INT64_MAX)};
  ts_reduce_tuple(b, 2, (ts_expr[]){value, axis}, identity, keep_greater, NULL, 1, &axis, results);
}

const plan *plan_program(arena *a, const program *p) {
  const menu *m = menu_create(a, p, (menu_options){TS_FUSION_GREEDY});
  return menu_plan(a, m, m->greedy_makers);
}
