/* Checks what comes back from strategies, rules and cost models, which may be the caller's. */
#include "search/callbacks.h"

void require_success(arena *a, ts_status status, const char *callback, const ts_error *error) {
  if (status != TS_OK)
    arena_fail(a, status == TS_ERROR_MEMORY ? status : TS_ERROR_CALLBACK,
               "%s failed with status %d: %.*s", callback, status, (int)sizeof error->message,
               error->message[0] ? error->message : "no cause given");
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
