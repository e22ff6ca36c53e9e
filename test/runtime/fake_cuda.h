/* A libcuda.so.1 that passes every call to the emulator, counts it, and fails where it is told to.
 *
 * A program that links it sets `fake_cuda`. For others, the environment has:
 * - FAKE_CUDA_FAILS="SYMBOL RESULT N": the Nth call of the symbol, and no other, gives the result.
 * - FAKE_CUDA_DEVICE="ATTRIBUTE VALUE": the device has that value.
 * - FAKE_CUDA_LOG=FILE: the file gets each call's symbol and first three arguments. */
#pragma once

#include "runtime/cuda/driver.h"

typedef struct fake_attribute {
  unsigned which;
  int value; /* 0 leaves the emulator's */
} fake_attribute;

typedef struct fake_state {
  char watched[64]; /* the symbol whose calls are counted, or "" for all */
  int calls, failing_call;
  cuda_result failure;
  const char *failed; /* the symbol that did fail */
  fake_attribute device, function;

  int held; /* what was created and not yet destroyed */
  int creations, waits;
  cuda_stream stream; /* of the last launch of a kernel or a graph */
} fake_state;

extern fake_state fake_cuda;
