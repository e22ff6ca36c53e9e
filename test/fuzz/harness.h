/* One harness for each parser, shared by libFuzzer and by the short seeded run. */
#pragma once

#include "base/bytes.h"
#include "base/random.h"

typedef struct corpus {
  writer *items;
  int count;
} corpus;

typedef struct harness {
  const char *name;
  /* Parses the input and uses the result, or refuses it by failing. */
  void (*parse)(reader *input);
  /* Adds inputs that `parse` accepts. */
  void (*seed)(arena *a, corpus *seeds);
  /* Writes the input with one change. */
  void (*mutate)(writer *out, reader input, random_state *r);
} harness;

extern const harness onnx_harness, module_harness, trace_harness, npy_harness, target_harness,
    protocol_harness;

/* Null past the last. */
const harness *harness_at(int index);

/* Gives the refusal, if any. It aborts on one that blames the library or gives no cause. */
ts_error harness_try(const harness *h, const void *bytes, size_t size);

/* Aborts unless the claim holds, since libFuzzer keeps an input only if the process dies. */
void require_that(bool holds, const char *claim);

/* What is left of the input, with a NUL after it. */
const char *rest_as_text(reader *input);
