/* Checks what comes back from strategies, rules and cost models, which may be the caller's. */
#include "search/callbacks.h"

ts_status callback_failure(ts_error *error, ts_status status, const char *callback,
                           const ts_error *cause) {
  return error_set(error, status == TS_ERROR_MEMORY ? status : TS_ERROR_CALLBACK,
                   "%s failed with status %d: %.*s", callback, status, (int)sizeof cause->message,
                   cause->message[0] ? cause->message : "no cause given");
}

void require_success(arena *a, ts_status status, const char *callback, const ts_error *error) {
  if (status == TS_OK)
    return;
  ts_error failure = {0};
  callback_failure(&failure, status, callback, error);
  arena_raise(a, &failure);
}

const char *proposed_trace(arena *a, const ts_space *space, const uint32_t *point) {
  for (int i = 0; i < space->decision_count; i++) {
    const decision *d = &space->decisions[i];
    if (point[i] >= (uint32_t)d->count)
      arena_fail(a, TS_ERROR_INVALID, "decision \"%s\" has %d choices, so none has the index %u",
                 d->name, d->count, point[i]);
  }
  return space_trace(a, space, point);
}
