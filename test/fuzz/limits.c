/* Numbers and counts that no writer of ours gives are refused, before anything is made of them. */
#include "measure/compile_request.h"
#include "measure/protocol.h"
#include "runtime/sample.h"
#include "schedule/trace.h"
#include "support/random_program.h"
#include "support/testing.h"

#include <string.h>

static reader reader_of(const writer *w) {
  return (reader){w->arena, "request", (const uint8_t *)w->data, w->size};
}

/* ---- Modules ---- */

static void make_with_variants(arena *a, void *count) {
  static const int none[] = {-1, -1};
  sample *s = sample_create(a);
  module_variant *variants = NEW_ARRAY(a, module_variant, *(int *)count);
  for (int i = 0; i < *(int *)count; i++)
    variants[i] = (module_variant){0, 3, none};
  const ts_dim_info dim = {TS_DIM_INFO_SIZE, "rows", 7, 7};
  const module_size size = {0, 0, (int64_t[]){7, 3, 7, 3}};
  s->parts.ranges = (module_ranges){&dim, 1, variants, *(int *)count, &size, 1, 2, 4};
  sample_make(a, s);
}

TEST(a_module_has_at_most_64_variants) {
  assert_succeeds(make_with_variants, &(int){64});
  assert_fails(make_with_variants, &(int){65}, TS_ERROR_INVALID, "65 variants");
}

static void check_with_scalars(arena *a, void *scalars) {
  int count = *(int *)scalars;
  module_value *values = NEW_ARRAY(a, module_value, count);
  int *none = memset(NEW_ARRAY(a, int, count), -1, (size_t)count * sizeof(int));
  for (int i = 0; i < count; i++)
    values[i] = (module_value){VALUE_INPUT, "x", TS_F32};
  module_parts parts = {.threads = 1, .values = values, .value_count = count};
  const ts_dim_info dim = {TS_DIM_INFO_SIZE, "n", 1, MAX_SIZES};
  const module_variant variant = {0, 0, none};
  parts.ranges =
      (module_ranges){&dim, 1, &variant, 1, NEW_ARRAY(a, module_size, MAX_SIZES), MAX_SIZES, count};
  const char *fault = parts_fault(a, &parts);
  if (fault)
    arena_fail(a, TS_ERROR_FORMAT, "%s", fault);
}

TEST(a_small_module_cannot_claim_much_memory_for_scalars_at_many_sizes) {
  assert_succeeds(check_with_scalars, &(int){128});
  assert_fails(check_with_scalars, &(int){129}, TS_ERROR_FORMAT, "scalar inputs and outputs");
}

/* ---- Traces and programs ---- */

static void replay_decisions(arena *a, void *count) {
  writer w = {a};
  write_format(&w, "tensorsched-trace 1\n");
  for (int i = 0; i < *(int *)count; i++)
    write_format(&w, "decide tile 4\n");
  trace_replay(a, random_program(a, &(random_state){0}), w.data, NULL);
}

TEST(a_trace_has_at_most_4096_instructions) {
  assert_succeeds(replay_decisions, &(int){4096});
  assert_fails(replay_decisions, &(int){4097}, TS_ERROR_LIMIT, "at most 4096 instructions");
}

/* ---- The helpers' protocol ---- */

static void send_parameter(arena *a, void *value) {
  writer w = {a};
  kernel_data_write(&w, &(kernel_data){1, value, NULL, 1});
  reader r = reader_of(&w);
  kernel_data_read(&r);
}

TEST(the_runner_refuses_an_impossible_parameter) {
  module_value wrong[] = {
      {0, "x", TS_F32},
      {VALUE_WORKSPACE, "x", TS_F32},
      {VALUE_INPUT, "x", 99},
      {VALUE_INPUT, "x", TS_F32, {2, {MAX_ELEMENTS, MAX_ELEMENTS}}},
      {VALUE_CONSTANT, "x", TS_F32, {1, {2}}, {1, &(digit){0, 1, 4}}},
  };
  assert_succeeds(send_parameter, &(module_value){VALUE_CONSTANT, "x", TS_F32, {1, {2}}});
  for (int i = 0; i < COUNT_OF(wrong); i++)
    assert_fails(send_parameter, &wrong[i], TS_ERROR_FORMAT, "parameter 0 of the request");
}

static void send_run(arena *a, void *request) {
  writer w = {a};
  run_request_write(&w, request);
  reader r = reader_of(&w);
  run_request_read(&r);
}

TEST(the_runner_refuses_impossible_threads_and_caches) {
  run_request wrong[] = {
      {.threads = 0},
      {.threads = MAX_THREADS + 1},
      {.threads = 1, .timing.neighbours = -1},
      {.threads = 1, .timing.weights = WEIGHTS_IN_MEMORY + 1},
      {.threads = 1, .timing.core_cache_bytes = MAX_CACHE_BYTES + 1},
  };
  assert_succeeds(send_run, &(run_request){.threads = MAX_THREADS});
  for (int i = 0; i < COUNT_OF(wrong); i++)
    assert_fails(send_run, &wrong[i], TS_ERROR_FORMAT, "out of range");
}

static void send_vector_bytes(arena *a, void *bytes) {
  compile_request request = {{.vector_bytes = *(int *)bytes},
                             random_program(a, &(random_state){0})};
  writer w = {a};
  compile_request_write(&w, &request);
  reader r = reader_of(&w);
  compile_request_read(&r);
}

TEST(the_compiler_refuses_impossible_vectors) {
  int wrong[] = {0, -16, 8, 48, 128};
  assert_succeeds(send_vector_bytes, &(int){32});
  for (int i = 0; i < COUNT_OF(wrong); i++)
    assert_fails(send_vector_bytes, &wrong[i], TS_ERROR_FORMAT, "a target with vectors of");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_module_has_at_most_64_variants),
      cmocka_unit_test(a_small_module_cannot_claim_much_memory_for_scalars_at_many_sizes),
      cmocka_unit_test(a_trace_has_at_most_4096_instructions),
      cmocka_unit_test(the_runner_refuses_an_impossible_parameter),
      cmocka_unit_test(the_runner_refuses_impossible_threads_and_caches),
      cmocka_unit_test(the_compiler_refuses_impossible_vectors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
