/* Making, loading and running modules. */
#include "base/pages.h"
#include "sample.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The linker sends the library's allocations through these, so that one can be made to fail. */
static int allocations_until_failure = -1;

static bool allocation_fails(void) {
  return allocations_until_failure >= 0 && !allocations_until_failure--;
}

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size);

void *__wrap_calloc(size_t count, size_t size) {
  return allocation_fails() ? NULL : __real_calloc(count, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
  return allocation_fails() ? 1 : __real_posix_memalign(memory, alignment, size);
}

ARENA_TEST(a_module_describes_itself) {
  const ts_module *m = sample_make(a, sample_create(a));
  assert_int_equal(ts_module_threads(m), 2);
  assert_int_equal(module_parts_of(m)->trials, 9);
  assert_int_equal(ts_module_input_count(m), 1);
  assert_string_equal(ts_module_input(m, 0)->name, "x");
  assert_int_equal(ts_module_output(m, 0)->bytes, SAMPLE_ELEMENTS * sizeof(float));
  assert_int_equal(ts_module_output(m, 0)->shape[1], SAMPLE_COLUMNS);
  assert_null(ts_module_output(m, 1));
  const ts_kernel_info *k = ts_module_kernel(m, 0);
  assert_string_equal(k->name, "first");
  assert_string_equal(k->trace, "split");
  assert_true(k->checked && k->operations == 21 && k->trials == 5);
  assert_true(k->start_seconds == 0.5 && k->seconds == 0.25);
  assert_string_equal(ts_module_kernel(m, 2)->name, "");
  assert_null(ts_module_kernel(m, 3));
}

ARENA_TEST(a_loaded_module_outlives_its_file) {
  char *path = arena_format(a, "%s/tensorsched-test-XXXXXX", P_tmpdir);
  close(mkstemp(path));
  ts_module *loaded;
  assert_int_equal(ts_module_save(sample_make(a, sample_create(a)), path, NULL), TS_OK);
  assert_int_equal(ts_module_load(path, &loaded, NULL), TS_OK);
  assert_int_equal(truncate(path, 0), 0);
  unlink(path);
  assert_sample_runs_right(a, loaded, NULL);
  ts_module_destroy(loaded);
}

ARENA_TEST(public_loading_copies_the_bytes_and_borrowing_does_not) {
  size_t size, constants_size;
  const void *made = ts_module_bytes(sample_make(a, sample_create(a)), &size);
  char *bytes = memcpy(pages_alloc(a, size), made, size);
  ts_module *borrowed, *copied;
  assert_int_equal(module_borrow(bytes + 1, size - 1, &borrowed, NULL), TS_ERROR_INVALID);
  assert_int_equal(module_borrow(bytes, size, &borrowed, NULL), TS_OK);
  const char *constants = module_constants(borrowed, &constants_size);
  assert_ptr_equal(constants + constants_size, bytes + size);
  assert_int_equal((uintptr_t)constants % BUFFER_ALIGNMENT, 0);
  assert_sample_runs_right(a, borrowed, NULL);
  ts_module_destroy(borrowed);

  assert_int_equal(ts_module_load_memory(bytes, size, &copied, NULL), TS_OK);
  memset(bytes, 0, size);
  assert_sample_runs_right(a, copied, NULL);
  ts_module_destroy(copied);
}

ARENA_TEST(a_module_for_another_cpu_can_be_made_but_not_run_or_loaded) {
  sample *s = sample_create(a);
  s->parts.target.features = 1ULL << 60;
  const ts_module *m = sample_make(a, s);
  float x[SAMPLE_ELEMENTS] = {0}, y[SAMPLE_ELEMENTS];
  void *workspace = arena_alloc(a, ts_module_workspace_size(m, NULL), 1);
  ts_error error = {0};
  assert_int_equal(ts_module_run(m, (const void *[]){x}, (void *[]){y}, workspace, NULL, &error),
                   TS_ERROR_UNSUPPORTED);
  assert_contains(error.message, "instructions that this CPU lacks");
  size_t size;
  const void *bytes = ts_module_bytes(m, &size);
  ts_module *loaded;
  assert_int_equal(ts_module_load_memory(bytes, size, &loaded, NULL), TS_ERROR_UNSUPPORTED);
  assert_null(loaded);
}

ARENA_TEST(wrong_arguments_to_a_run_are_named) {
  const ts_module *m = sample_make(a, sample_create(a));
  float x[SAMPLE_ELEMENTS * 2] = {0}, *y = x + SAMPLE_ELEMENTS;
  void *workspace = arena_alloc(a, ts_module_workspace_size(m, NULL), 1);
  const struct {
    const void *input;
    void *output, *workspace;
    const ts_executor *executor;
    const char *words;
  } cases[] = {
      {NULL, y, workspace, NULL, "input \"x\" is null"},
      {x, (char *)y + 1, workspace, NULL, "output \"y\" is not aligned for f32"},
      {x, y - 1, workspace, NULL, "output \"y\" overlaps \"x\""},
      {x, y, NULL, NULL, "the workspace is null"},
      {x, y, workspace, &(ts_executor){0}, "struct_size"},
      {x, y, workspace, &(ts_executor){TS_EXECUTOR_SIZE}, "no parallel_for"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    ts_error error = {0};
    assert_int_equal(ts_module_run(m, &cases[i].input, &cases[i].output, cases[i].workspace,
                                   cases[i].executor, &error),
                     TS_ERROR_INVALID);
    assert_contains(error.message, cases[i].words);
  }
  allocations_until_failure = 0;
  assert_int_equal(ts_module_run(m, (const void *[]){x}, (void *[]){y}, workspace, NULL, NULL),
                   TS_OK);
  assert_true(allocation_fails()); /* so the run made none */
}

ARENA_TEST(overlap_is_found_between_any_two_of_many_tensors) {
  enum { INPUTS = 2, TENSORS = 40, ELEMENTS = 2 };
  module_value *values = NEW_ARRAY(a, module_value, TENSORS);
  float memory[TENSORS * 2 * ELEMENTS];
  void *buffers[TENSORS];
  for (int i = 0; i < TENSORS; i++) {
    values[i] = (module_value){i < INPUTS ? VALUE_INPUT : VALUE_OUTPUT, arena_format(a, "t%d", i),
                               TS_F32, (shape){1, {ELEMENTS}}};
    buffers[i] = &memory[i * 17 % TENSORS * 2 * ELEMENTS];
  }
  sample *s = sample_create(a);
  s->parts.values = values;
  s->parts.value_count = TENSORS;
  s->parts.launch_count = 0;
  const ts_module *m = sample_make(a, s);
  void *workspace = arena_alloc(a, ts_module_workspace_size(m, NULL), 1);
  for (int moved = 0; moved < TENSORS; moved++)
    for (int onto = 0; onto < TENSORS; onto++) {
      void *own = buffers[moved];
      buffers[moved] = (float *)buffers[onto] + 1;
      bool allowed = moved == onto || (moved < INPUTS && onto < INPUTS);
      assert_int_equal(
          ts_module_run(m, (const void **)buffers, buffers + INPUTS, workspace, NULL, NULL),
          allowed ? TS_OK : TS_ERROR_INVALID);
      buffers[moved] = own;
    }
}

static void make_sample(arena *a, void *s) { sample_make(a, s); }

ARENA_TEST(parts_that_disagree_make_no_module) {
  sample *s = sample_create(a);
  s->values[SAMPLE_W].layout.count = 0;
  assert_fails(make_sample, s, TS_ERROR_INVALID, "launch 0 has a value in another layout");
  s = sample_create(a);
  s->values[SAMPLE_T].offset = 4;
  assert_fails(make_sample, s, TS_ERROR_INVALID, "value 2 has an offset");
  s = sample_create(a);
  s->values[SAMPLE_W].data = NULL;
  assert_fails(make_sample, s, TS_ERROR_INVALID, "value 1 has no data");
}

ARENA_TEST(any_allocation_may_fail_while_a_module_is_made) {
  const sample *s = sample_create(a);
  ts_module *m;
  int failures = 0;
  for (;; failures++) {
    allocations_until_failure = failures;
    ts_status status = module_make(&s->parts, &m, NULL);
    if (status == TS_OK)
      break;
    assert_int_equal(status, TS_ERROR_MEMORY);
    assert_null(m);
  }
  allocations_until_failure = -1;
  assert_true(failures >= 3);
  assert_sample_runs_right(a, m, NULL);
  ts_module_destroy(m);
}

ARENA_TEST(no_memory_is_writable_and_executable) {
  sample_make(a, sample_create(a));
  FILE *maps = fopen("/proc/self/maps", "r");
  assert_non_null(maps);
  for (char line[4096]; fgets(line, sizeof line, maps);)
    assert_null(strstr(line, " rwx"));
  assert_int_equal(fclose(maps), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_module_describes_itself),
      cmocka_unit_test(a_loaded_module_outlives_its_file),
      cmocka_unit_test(public_loading_copies_the_bytes_and_borrowing_does_not),
      cmocka_unit_test(a_module_for_another_cpu_can_be_made_but_not_run_or_loaded),
      cmocka_unit_test(wrong_arguments_to_a_run_are_named),
      cmocka_unit_test(overlap_is_found_between_any_two_of_many_tensors),
      cmocka_unit_test(parts_that_disagree_make_no_module),
      cmocka_unit_test(any_allocation_may_fail_while_a_module_is_made),
      cmocka_unit_test(no_memory_is_writable_and_executable),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
