/* Finds the programs that compile and run candidates, and says when to stop waiting for them. */
#pragma once

#include "base/arena.h"

#define HELPERS_VARIABLE "TENSORSCHED_HELPERS"
/* The longest that a wait goes without asking whether it is cancelled. */
#define CANCEL_SECONDS 0.02

/* Starts as {0}. */
typedef struct helper_options {
  const char *directory; /* null for TENSORSCHED_HELPERS, or else for the library's own */
  /* Asked during a wait, on the waiting thread. After it has said yes, the call gives
   * TS_CANCELLED to all that has not ended. Later calls ask it afresh. */
  bool (*cancelled)(void *user);
  void *user;
  /* Hears what the user should know of a pool's runners. */
  void (*tell)(void *user, const char *notice);
} helper_options;

/* The path of a helper program. Fails with TS_ERROR_HELPER. */
const char *helper_find(arena *a, const helper_options *options, const char *name);

bool helper_cancelled(const helper_options *options);
void helper_tell(const helper_options *options, const char *notice);
