/* Checks what comes back from strategies, rules and cost models, which may be the caller's. */
#pragma once

#include "search/space.h"

/* Whether a failure to make a schedule is more than a refusal of that one. */
static inline bool stops_tuning(ts_status status) {
  return status == TS_ERROR_MEMORY || status == TS_ERROR_CALLBACK;
}

/* `callback` is such as "the strategy's begin", and `error` is what that was given. */
void require_success(arena *a, ts_status status, const char *callback, const ts_error *error);
/* The same failure, as a status. */
ts_status callback_failure(ts_error *error, ts_status status, const char *callback,
                           const ts_error *cause);

/* The first decision whose choice is out of range, or null. */
const decision *decision_out_of_range(const ts_space *space, const uint32_t *point);
/* As space_trace, for a point that may be out of range. */
const char *proposed_trace(arena *a, const ts_space *space, const uint32_t *point);
