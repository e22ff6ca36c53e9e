/* Remembers results by the fingerprint of their trace, and by the hash of their machine code. */
#include "search/history.h"

#include "schedule/trace.h"

#include <xxhash.h>

struct record {
  const record *original; /* the first with the same code, or null if that is this one */
  ts_measurement measurement;
};

history history_create(arena *a) {
  return (history){
      .arena = a,
      .by_schedule.keys = {.arena = a, .key_bytes = sizeof(uint64_t)},
      .by_code.keys = {.arena = a, .key_bytes = sizeof(XXH128_hash_t)},
  };
}

static record *look_up(const record_index *index, const void *key) {
  int number = key_set_find(&index->keys, key);
  return number < 0 ? NULL : index->records[number];
}

static void insert(record_index *index, const void *key, record *r) {
  int number = key_set_add(&index->keys, key);
  PUSH(index->keys.arena, index->records, number, r);
}

record *history_find(history *h, const char *trace, bool *is_new) {
  uint64_t fingerprint = trace_fingerprint(trace);
  record *r = look_up(&h->by_schedule, &fingerprint);
  *is_new = !r;
  if (!r) {
    r = NEW(h->arena, record);
    r->measurement = (ts_measurement){TS_MEASUREMENT_SIZE, TS_CANCELLED};
    insert(&h->by_schedule, &fingerprint, r);
  }
  return r;
}

bool history_add_code(arena *scratch, history *h, record *r, const image *code) {
  writer bytes = {.arena = scratch};
  image_write(&bytes, code);
  XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
  r->original = look_up(&h->by_code, &hash);
  if (!r->original)
    insert(&h->by_code, &hash, r);
  return !r->original;
}

void history_write(history *h, record *r, const ts_measurement *measurement, double scale) {
  double *samples = NEW_ARRAY(h->arena, double, measurement->sample_count);
  for (uint32_t i = 0; i < measurement->sample_count; i++)
    samples[i] = measurement->samples[i] * scale;
  r->measurement = *measurement;
  r->measurement.samples = samples;
  if (measurement->message)
    r->measurement.message = arena_format(h->arena, "%s", measurement->message);
}

const ts_measurement *record_answer(const record *r) {
  return r->original ? &r->original->measurement : &r->measurement;
}
