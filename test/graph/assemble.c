/* Binding the images of a plan's kernels to the tensors of the whole. */
#include "graph/assemble.h"

#include "support/building.h"
#include "support/testing.h"

enum { N = 8, LAYERS = 5 };

/* Multiplies x by one constant again and again, and takes the square root in the last kernel. The
 * outputs are that, and then the first product. The input "spare" is never read. */
static const plan *plan_powers(arena *a) {
  const int64_t square[] = {N, N};
  ts_builder *b = ts_builder_create();
  ts_input(b, "spare", TS_F32, 2, square);
  ts_tensor x = ts_input(b, "x", TS_F32, 2, square);
  ts_tensor w = ts_constant(b, "w", TS_F32, 2, square, (float[N][N]){{1}});
  ts_tensor first = ts_matmul(b, x, w), power = first;
  for (int i = 1; i < LAYERS; i++)
    power = ts_matmul(b, power, w);
  ts_expr i = ts_axis(b, N), j = ts_axis(b, N);
  ts_output(b, "last", TS_COMPUTE(b, ts_unary(b, TS_SQRT, TS_AT(b, power, i, j)), i, j));
  ts_output(b, "first", first);
  return plan_program(a, finish_in(a, b)->program);
}

/* Gives the kernels images without code. The last may want its constant transposed. */
static module_parts assemble_powers(arena *a, bool transpose_last) {
  static const digit transposed[] = {{1, 1, N}, {0, 1, N}};
  const plan *p = plan_powers(a);
  kernel_set set = distinct_kernels(a, p);
  for (int k = 0; k < set.count; k++) {
    const program *kernel = set.kernels[k].program;
    layout *layouts = NEW_ARRAY(a, layout, kernel->tensor_count);
    int count = 0;
    for (const tensor *t = kernel->tensors; t < kernel->tensors + kernel->tensor_count; t++) {
      if (transpose_last && k == set.count - 1 && t->role == ROLE_CONSTANT)
        layouts[count] = (layout){COUNT_OF(transposed), transposed};
      count += tensor_is_parameter(t);
    }
    set.kernels[k].image = (image){.layouts = layouts, .parameter_count = count};
  }
  return assemble_parts(a, p, &set);
}

static int count_values(const module_parts *parts, value_kind kind) {
  int count = 0;
  for (int i = 0; i < parts->value_count; i++)
    count += parts->values[i].kind == kind;
  return count;
}

ARENA_TEST(kernels_of_one_structure_count_as_one) {
  kernel_set set = distinct_kernels(a, plan_powers(a));
  assert_int_equal(set.count, 2);
  assert_int_equal(set.kernels[0].uses, LAYERS - 1);
  assert_memory_equal(set.of_launch, ((int[]){0, 0, 0, 0, 1}), LAYERS * sizeof(int));
}

ARENA_TEST(inputs_and_outputs_keep_the_callers_order_even_if_unused) {
  const char *const names[] = {"spare", "x", "last", "first"};
  module_parts parts = assemble_powers(a, false);
  for (int i = 0; i < COUNT_OF(names); i++)
    assert_string_equal(parts.values[i].name, names[i]);
}

ARENA_TEST(a_shared_constant_is_stored_once_for_each_layout) {
  module_parts alike = assemble_powers(a, false), unlike = assemble_powers(a, true);
  assert_int_equal(count_values(&alike, VALUE_CONSTANT), 1);
  assert_int_equal(count_values(&unlike, VALUE_CONSTANT), 2);
}

ARENA_TEST(intermediates_take_turns_in_the_workspace) {
  module_parts parts = assemble_powers(a, false);
  int turn = 0;
  for (int i = 0; i < parts.value_count; i++)
    if (parts.values[i].kind == VALUE_WORKSPACE)
      assert_int_equal(parts.values[i].offset, turn++ % 2 * sizeof(float[N][N]));
  assert_int_equal(turn, 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(kernels_of_one_structure_count_as_one),
      cmocka_unit_test(inputs_and_outputs_keep_the_callers_order_even_if_unused),
      cmocka_unit_test(a_shared_constant_is_stored_once_for_each_layout),
      cmocka_unit_test(intermediates_take_turns_in_the_workspace),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
