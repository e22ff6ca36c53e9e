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

const decision *decision_out_of_range(const ts_space *space, const uint32_t *point) {
  for (int d = 0; d < space->decision_count; d++)
    if (point[d] >= (uint32_t)space->decisions[d].count)
      return &space->decisions[d];
  return NULL;
}

const char *proposed_trace(arena *a, const ts_space *space, const uint32_t *point) {
  const decision *d = decision_out_of_range(space, point);
  if (d)
    arena_fail(a, TS_ERROR_INVALID, "decision \"%s\" has %d choices, so none has the index %u",
               d->name, d->count, point[d - space->decisions]);
  return space_trace(a, space, point);
}
