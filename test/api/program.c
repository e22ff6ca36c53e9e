/* The calls on a finished program, and its binary form. */
#include "support/building.h"
#include "support/testing.h"

#include <string.h>

/* It has a constant, a guarded load, a plain fold and a tuple. */
static const ts_program *example(arena *a, const char *input_name, float weight) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, input_name, TS_F32, SHAPE(1, 1, 3));
  ts_tensor w = ts_constant(b, "w", TS_F32, SHAPE(1, 1, 2), (float[]){1, weight});
  ts_tensor y =
      ts_conv(b, x, w, &(ts_conv_options){TS_CONV_OPTIONS_SIZE, .pads = (int64_t[]){1, 0}});
  ts_expr r = ts_axis(b, 3), zero = ts_index(b, 0), best[2];
  build_argmax(b, TS_F32, TS_AT(b, y, zero, zero, r), r, best);
  ts_output(b, "best", ts_compute(b, best[1], 0, NULL));
  ts_output(b, "y", y);
  return finish_in(a, b);
}

/* With room for one more byte. */
static uint8_t *serialized_example(arena *a, size_t *size) {
  void *bytes;
  assert_int_equal(ts_program_serialize(example(a, "x", 10), &bytes, size, NULL), TS_OK);
  arena_defer(a, ts_free, bytes);
  return memcpy(arena_alloc(a, *size + 1, 1), bytes, *size);
}

static void assert_unreadable(const void *bytes, size_t size, const char *words) {
  ts_program *p;
  ts_error error = {0};
  assert_int_equal(ts_program_deserialize(bytes, size, &p, &error), TS_ERROR_FORMAT);
  assert_contains(error.message, words);
  assert_null(p);
}

ARENA_TEST(inputs_and_outputs_are_described_in_the_order_given) {
  const ts_program *p = example(a, "x", 10);
  assert_int_equal(ts_program_input_count(p), 1);
  assert_int_equal(ts_program_output_count(p), 2);
  const ts_tensor_info *x = ts_program_input(p, 0), *best = ts_program_output(p, 0);
  assert_string_equal(x->name, "x");
  assert_true(x->type == TS_F32 && x->rank == 3 && x->shape[2] == 3 && x->bytes == 12);
  assert_string_equal(best->name, "best");
  assert_true(best->type == TS_I64 && best->rank == 0 && best->bytes == 8);
  assert_null(ts_program_input(p, 1));
  assert_null(ts_program_output(p, 2));
}

ARENA_TEST(the_hash_leaves_out_names_and_weights) {
  assert_int_equal(ts_program_hash(example(a, "x", 10)), ts_program_hash(example(a, "z", 20)));
}

ARENA_TEST(a_missing_buffer_is_named) {
  const ts_program *p = example(a, "x", 10);
  float x[3] = {0}, y[3];
  int64_t best;
  ts_error error = {0};
  ts_program_interpret(p, NULL, (void *[]){&best, y}, &error);
  assert_contains(error.message, "\"x\" has no buffer");
  ts_program_interpret(p, (const void *[]){x}, (void *[]){&best, NULL}, &error);
  assert_contains(error.message, "\"y\" has no buffer");
  assert_int_equal(ts_program_print(NULL, NULL, &error), TS_ERROR_INVALID);
}

ARENA_TEST(a_deserialised_program_keeps_its_names_and_weights) {
  size_t size;
  uint8_t *bytes = serialized_example(a, &size);
  ts_program *p;
  assert_int_equal(ts_program_deserialize(bytes, size, &p, NULL), TS_OK);
  memset(bytes, 0, size);
  float y[3];
  int64_t best;
  const void *x = (float[]){1, 3, 2};
  assert_int_equal(ts_program_interpret(p, &x, (void *[]){&best, y}, NULL), TS_OK);
  assert_memory_equal(y, ((float[]){10, 31, 23}), sizeof y);
  assert_int_equal(best, 1);
  assert_string_equal(ts_program_output(p, 0)->name, "best");
  ts_program_destroy(p);
}

ARENA_TEST(every_truncation_is_refused) {
  size_t size;
  const uint8_t *bytes = serialized_example(a, &size);
  for (size_t kept = 0; kept < size; kept++)
    assert_unreadable(bytes, kept, "the program is truncated");
}

ARENA_TEST(other_bytes_and_newer_versions_are_refused) {
  size_t size;
  uint8_t *bytes = serialized_example(a, &size);
  assert_unreadable(bytes, size + 1, "1 bytes after its end");
  bytes[8] = 2;
  assert_unreadable(bytes, size, "format version 2");
  bytes[0] = 0;
  assert_unreadable(bytes, size, "does not start as a serialised program");
}

ARENA_TEST(a_program_without_its_weights_is_refused) {
  writer w = {.arena = a};
  program_write(&w, example(a, "x", 10)->program, false);
  assert_unreadable(w.data, w.size, "lacks the data of \"w\"");
}

static bool is_small(const program *p) {
  bool small = true;
  for (int i = 0; i < p->tensor_count; i++)
    small &= tensor_bytes(&p->tensors[i]) <= 1024;
  return small;
}

ARENA_TEST(a_damaged_byte_gives_an_error_or_a_program_that_stays_in_range) {
  static const uint8_t flips[] = {0x01, 0x02, 0x10, 0x80, 0xff};
  size_t size, refused = 0;
  const uint8_t *original = serialized_example(a, &size);
  uint8_t *bytes = arena_alloc(a, size, 1);
  void *x = arena_alloc(a, 1024, 1),
       *outputs[] = {arena_alloc(a, 1024, 1), arena_alloc(a, 1024, 1)};
  for (size_t n = 0; n < size * sizeof flips; n++) {
    memcpy(bytes, original, size);
    bytes[n / sizeof flips] ^= flips[n % sizeof flips];
    ts_program *p;
    if (ts_program_deserialize(bytes, size, &p, NULL) != TS_OK)
      refused++;
    else if (is_small(p->program))
      assert_int_equal(ts_program_interpret(p, (const void *[]){x, x}, outputs, NULL), TS_OK);
    ts_program_destroy(p);
  }
  assert_in_range(refused, size, size * sizeof flips - 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(inputs_and_outputs_are_described_in_the_order_given),
      cmocka_unit_test(the_hash_leaves_out_names_and_weights),
      cmocka_unit_test(a_missing_buffer_is_named),
      cmocka_unit_test(a_deserialised_program_keeps_its_names_and_weights),
      cmocka_unit_test(every_truncation_is_refused),
      cmocka_unit_test(other_bytes_and_newer_versions_are_refused),
      cmocka_unit_test(a_program_without_its_weights_is_refused),
      cmocka_unit_test(a_damaged_byte_gives_an_error_or_a_program_that_stays_in_range),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
