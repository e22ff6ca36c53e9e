/* Lists the harnesses, and judges what they make of an input. */
#include "fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>

const harness *harness_at(int index) {
  static const harness *const all[] = {&onnx_harness, &module_harness, &trace_harness,
                                       &npy_harness,  &target_harness, &protocol_harness};
  return index < COUNT_OF(all) ? all[index] : NULL;
}

void require_that(bool holds, const char *claim) {
  if (holds)
    return;
  (void)fprintf(stderr, "failed: %s\n", claim);
  abort();
}

typedef struct attempt {
  const harness *harness;
  reader input;
} attempt;

static void parse(arena *a, void *data) {
  attempt *at = data;
  at->input.arena = a;
  at->harness->parse(&at->input);
}

ts_error harness_try(const harness *h, const void *bytes, size_t size) {
  ts_error error = {0};
  if (arena_try_apart(parse, &(attempt){h, {NULL, "input", bytes, size}}, &error) == TS_OK)
    return error;
  require_that(*error.message, "a refusal names its cause");
  require_that(error.status != TS_ERROR_INTERNAL && error.status != TS_ERROR_MEMORY, error.message);
  return error;
}

const char *rest_as_text(reader *input) {
  writer text = {.arena = input->arena};
  size_t size = input->size - input->position;
  write_bytes(&text, read_bytes(input, size), size);
  return text.data;
}
