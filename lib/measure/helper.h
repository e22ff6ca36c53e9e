/* Finds the programs that compile and run candidates, and says when to stop waiting for them. */
#pragma once

#include "base/arena.h"

/* Starts as {0}. */
typedef struct helper_options {
  const char *directory; /* null for TENSORSCHED_HELPERS, or else for the library's own */
  /* Asked every few hundredths of a second of a wait, on the waiting thread. After it has said
   * yes, the call gives TS_CANCELLED to all that has not ended. Later calls ask it afresh. */
  bool (*cancelled)(void *user);
  void *user;
} helper_options;

/* The path of "tensorsched-compiler" or "tensorsched-runner". Fails with TS_ERROR_HELPER. */
const char *helper_find(arena *a, const helper_options *options, const char *name);
