/* What became of each schedule of one kernel, so that none is compiled or timed twice. */
#pragma once

#include "base/key_set.h"
#include "runtime/image.h"

#include <tensorsched/tensorsched.h>

typedef struct record record;

typedef struct record_index {
  key_set keys;
  record **records;
} record_index;

typedef struct history {
  arena *arena;
  record_index by_schedule, by_code;
} history;

history history_create(arena *a);

/* The record of the trace's schedule. A new one answers TS_CANCELLED until it is written. */
record *history_find(history *h, const char *trace, bool *is_new);
/* Notes the code that a new record's schedule compiled to. If another's compiled to the same, this
 * record gives that one's answer from now on, and the result is false. */
bool history_add_code(arena *scratch, history *h, record *r, const image *code);
/* Copies the measurement, with its samples multiplied by `scale`. */
void history_write(history *h, record *r, const ts_measurement *measurement, double scale);

const ts_measurement *record_answer(const record *r);

static inline ts_measurement refusal(const char *message) {
  return (ts_measurement){TS_MEASUREMENT_SIZE, TS_REFUSED, .message = message};
}
