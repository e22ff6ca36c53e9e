/* Control flow is followed, and sharing or hoisting a value never makes it stale. */
#include "kernels.h"

static const expr *element(arena *a, int buffer, const expr *offset) {
  return expr_read(a, TS_I64, 1, buffer, offset, NULL);
}

static const statement *put(arena *a, int64_t position, const expr *value) {
  return statement_write(a, 0, expr_index(a, position), value, NULL);
}

static const statement *increase(arena *a, const expr *offset, const expr *amount) {
  return statement_write(a, 0, offset, expr_binary(a, OP_ADD, element(a, 0, offset), amount), NULL);
}

static void run_on(arena *a, span cells, int64_t tasks, const statement *body) {
  loop_kernel k = kernel_of(a, 1, (ts_type[]){TS_I64}, tasks, body);
  target host = target_named(a, "host");
  run_kernel(a, &k, &host, &cells);
}

ARENA_TEST(a_loop_with_no_positive_extent_does_not_run) {
  const expr *task = expr_axis(a, 0);
  const statement *count = increase(a, task, expr_index(a, 1));
  int64_t cells[5] = {0};
  run_on(a, SPAN_OF(cells), 5,
         STATEMENTS(a, statement_loop(a, LOOP_SERIAL, 1, expr_by(a, OP_ADD, task, -2), count),
                    serial_loop(a, 1, 0, count), serial_loop(a, 1, -1, count)));
  assert_memory_equal(cells, ((int64_t[]){0, 0, 0, 1, 2}), sizeof cells);
}

ARENA_TEST(a_read_sees_the_writes_of_earlier_iterations) {
  const expr *first = element(a, 0, expr_index(a, 0));
  int64_t cells[3] = {1};
  run_on(a, SPAN_OF(cells), 1,
         STATEMENTS(a, put(a, 0, first), statement_set(a, 0, first),
                    serial_loop(a, 1, 4, increase(a, expr_index(a, 0), first)), put(a, 1, first),
                    put(a, 2, expr_register(a, TS_I64, 1, 0))));
  assert_memory_equal(cells, ((int64_t[]){16, 16, 1}), sizeof cells);
}

ARENA_TEST(a_register_keeps_its_value_across_loops_and_branches) {
  const expr *sum = expr_register(a, TS_I64, 1, 0), *i = expr_axis(a, 1);
  const statement *step =
      statement_if(a, expr_by(a, OP_LT, i, 3), statement_set(a, 0, expr_by(a, OP_MUL, sum, 3)),
                   statement_set(a, 0, expr_binary(a, OP_ADD, sum, i)));
  int64_t cells[2] = {0};
  run_on(a, SPAN_OF(cells), 1,
         STATEMENTS(a, statement_set(a, 0, expr_index(a, 2)), put(a, 0, expr_by(a, OP_MUL, sum, 3)),
                    serial_loop(a, 1, 5, step), put(a, 1, sum)));
  assert_memory_equal(cells, ((int64_t[]){6, 2 * 27 + 3 + 4}), sizeof cells);
}

ARENA_TEST(a_value_from_one_branch_is_computed_again_after_it) {
  const expr *task = expr_axis(a, 0), *square = expr_binary(a, OP_MUL, task, task);
  int64_t cells[4] = {0};
  run_on(
      a, SPAN_OF(cells), 4,
      STATEMENTS(a,
                 statement_if(a, expr_by(a, OP_EQ, task, 2),
                              serial_loop(a, 1, 2, increase(a, task, square)), statement_nothing()),
                 increase(a, task, square)));
  assert_memory_equal(cells, ((int64_t[]){0, 1, 12, 9}), sizeof cells);
}

ARENA_TEST(offsets_need_not_be_linear_or_in_order) {
  enum { ROWS = 3, COLUMNS = 5, CELLS = 32 };
  const expr *i = expr_axis(a, 0), *j = expr_axis(a, 1);
  const expr *offsets[] = {
      expr_by(a, OP_ADD, expr_scale_add(a, i, 7, expr_by(a, OP_MUL, j, -2)), 8),
      expr_scale_add(a, j, 3, i),
      expr_scale_add(a, j, 2, j),
      expr_binary(a, OP_ADD, expr_by(a, OP_FLOOR_DIV, expr_scale_add(a, i, 5, j), 3), j),
      expr_binary(a, OP_ADD, expr_index(a, 4), j),
  };
  const statement *steps[COUNT_OF(offsets)];
  for (int s = 0; s < COUNT_OF(offsets); s++)
    steps[s] = increase(a, offsets[s], expr_index(a, (int64_t)1 << 8 * s));
  int64_t cells[CELLS] = {0}, expected[CELLS] = {0};
  run_on(a, SPAN_OF(cells), ROWS,
         serial_loop(a, 1, COLUMNS, statement_block(a, COUNT_OF(steps), steps)));
  for (int y = 0; y < ROWS; y++)
    for (int x = 0; x < COLUMNS; x++) {
      int places[] = {7 * y - 2 * x + 8, 3 * x + y, 3 * x, (5 * y + x) / 3 + x, 4 + x};
      for (int s = 0; s < COUNT_OF(places); s++)
        expected[places[s]] += (int64_t)1 << 8 * s;
    }
  assert_memory_equal(cells, expected, sizeof cells);
}

ARENA_TEST(a_phase_runs_just_the_tasks_that_it_is_given) {
  const expr *task = expr_axis(a, 0);
  loop_kernel k = kernel_of(a, 1, (ts_type[]){TS_I64}, 5, increase(a, task, expr_index(a, 7)));
  target host = target_named(a, "host");
  image i = generate_image(a, &k, &host);
  phase_function run = (phase_function)(code_map(a, i.code, i.code_size) + i.phases[0].entry);
  int64_t cells[5] = {0};
  run((void *[]){cells}, NULL, NULL, 2, 4);
  assert_memory_equal(cells, ((int64_t[]){0, 0, 7, 7, 0}), sizeof cells);
}

ARENA_TEST(phases_pass_values_through_shared_memory) {
  const expr *task = expr_axis(a, 0), *start = expr_index(a, 0);
  const expr *mirrored = expr_binary(a, OP_SUB, expr_index(a, 2), task);
  buffer buffers[] = {{TS_I64, STORAGE_PARAMETER, 0},
                      {TS_I64, STORAGE_SHARED, 64},
                      {TS_I64, STORAGE_SHARED, 0},
                      {TS_I64, STORAGE_SCRATCH, 64}};
  const expr *sum = expr_binary(a, OP_ADD, element(a, 1, mirrored), element(a, 2, task));
  phase phases[] = {{0, 3,
                     STATEMENTS(a, statement_write(a, 1, task, element(a, 0, task), NULL),
                                statement_write(a, 2, task, task, NULL))},
                    {0, 3,
                     STATEMENTS(a, statement_write(a, 3, start, sum, NULL),
                                statement_write(a, 0, task, element(a, 3, start), NULL))}};
  loop_kernel k = {buffers,
                   COUNT_OF(buffers),
                   1,
                   phases,
                   COUNT_OF(phases),
                   .variable_count = 1,
                   .shared_bytes = 128,
                   .scratch_bytes = 128};
  target host = target_named(a, "host");
  int64_t cells[] = {10, 20, 30};
  run_kernel(a, &k, &host, &SPAN_OF(cells));
  assert_memory_equal(cells, ((int64_t[]){30, 21, 12}), sizeof cells);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_loop_with_no_positive_extent_does_not_run),
      cmocka_unit_test(a_read_sees_the_writes_of_earlier_iterations),
      cmocka_unit_test(a_register_keeps_its_value_across_loops_and_branches),
      cmocka_unit_test(a_value_from_one_branch_is_computed_again_after_it),
      cmocka_unit_test(offsets_need_not_be_linear_or_in_order),
      cmocka_unit_test(a_phase_runs_just_the_tasks_that_it_is_given),
      cmocka_unit_test(phases_pass_values_through_shared_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
