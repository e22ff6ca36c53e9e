/* How a failure in the caller's code ends a tuning. */
#pragma once

#include "base/arena.h"

/* Whether a failure to make a schedule is more than a refusal of that one. */
static inline bool stops_tuning(ts_status status) {
  return status == TS_ERROR_MEMORY || status == TS_ERROR_CALLBACK;
}

/* `callback` is such as "the strategy's begin", and `error` is what that was given. */
static inline void require_success(arena *a, ts_status status, const char *callback,
                                   const ts_error *error) {
  if (status != TS_OK)
    arena_fail(a, status == TS_ERROR_MEMORY ? status : TS_ERROR_CALLBACK,
               "%s failed with status %d: %.*s", callback, status, (int)sizeof error->message,
               error->message[0] ? error->message : "no cause given");
}
