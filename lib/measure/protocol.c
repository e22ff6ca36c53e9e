/* Writes and reads the runner's requests and answers. */
#include "measure/protocol.h"

#include "base/median.h"
#include "runtime/format.h"
#include "runtime/sections.h"

#include <float.h>

enum { LEAST_VALUE_BYTES = 32 };

frame_header answer_header(message kind, const void *payload, size_t size) {
  return (frame_header){FRAME_MAGIC, kind, size, checksum_of(payload, size)};
}

void frame_refuse(reader *r, message kind) {
  arena_fail(r->arena, TS_ERROR_FORMAT, "message %u is out of place", kind);
}

void kernel_data_write(writer *w, const kernel_data *k) {
  write_u64(w, k->id);
  write_u32(w, (uint32_t)k->count);
  for (int i = 0; i < k->count; i++)
    value_write(w, &k->values[i]);
  write_u32(w, k->expected != NULL);
}

kernel_data kernel_data_read(reader *r) {
  kernel_data k = {.id = read_u64(r)};
  k.count = read_count(r, LEAST_VALUE_BYTES);
  module_value *values = NEW_ARRAY(r->arena, module_value, k.count);
  for (int i = 0; i < k.count; i++) {
    values[i] = value_read(r);
    const char *fault = values[i].kind > VALUE_CONSTANT || values[i].layout.count
                            ? "is no row-major input, output or constant"
                            : value_fault(&values[i]);
    if (fault)
      arena_fail(r->arena, TS_ERROR_FORMAT, "parameter %d of the %s %s", i, r->what, fault);
    values[i].name = arena_format(r->arena, "%s", values[i].name);
  }
  k.values = values;
  k.expected = read_u32(r) ? NEW_ARRAY(r->arena, expectation, k.count) : NULL;
  return k;
}

void run_request_write(writer *w, const run_request *request) {
  write_u64(w, request->kernel);
  image_write(w, &request->image);
  write_u32(w, (uint32_t)request->threads);
  write_u32(w, request->timed);
  write_f64(w, request->timing.best_seconds);
  write_u32(w, request->timing.weights);
  write_u64(w, (uint64_t)request->timing.core_cache_bytes);
  write_u32(w, (uint32_t)request->timing.neighbours);
  write_u32(w, request->every_length);
}

run_request run_request_read(reader *r) {
  run_request request = {.kernel = read_u64(r)};
  request.image = image_read(r);
  request.threads = (int)read_u32(r);
  request.timed = read_u32(r);
  request.timing.best_seconds = read_f64(r);
  request.timing.weights = (weights_place)read_u32(r);
  request.timing.core_cache_bytes = (int64_t)read_u64(r);
  request.timing.neighbours = (int)read_u32(r);
  request.every_length = read_u32(r);
  if (request.threads < 1 || request.threads > MAX_THREADS || request.timing.neighbours < 0 ||
      request.timing.neighbours > MAX_THREADS || request.timing.weights > WEIGHTS_IN_MEMORY ||
      request.timing.core_cache_bytes < 0 || request.timing.core_cache_bytes > MAX_CACHE_BYTES)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has threads or caches that are out of range",
               r->what);
  return request;
}

void execute_request_write(writer *w, const execute_request *request) {
  write_u64(w, request->module_bytes);
  write_u32(w, (uint32_t)request->size_number);
  write_u32(w, request->threads);
  write_f64(w, request->span.seconds);
  write_u32(w, (uint32_t)request->span.least_runs);
}

execute_request execute_request_read(reader *r) {
  execute_request request = {.module_bytes = read_u64(r)};
  request.size_number = (int)read_u32(r);
  request.threads = read_u32(r);
  request.span.seconds = read_f64(r);
  request.span.least_runs = (int)read_u32(r);
  return request;
}

void run_times_write(writer *w, const run_times *t) {
  write_f64(w, t->median_seconds);
  write_f64(w, t->least_seconds);
  write_u32(w, (uint32_t)t->runs);
}

run_times run_times_read(reader *r) {
  run_times t = {.median_seconds = read_f64(r)};
  t.least_seconds = read_f64(r);
  t.runs = (int)read_u32(r);
  return t;
}

void measurement_write(writer *w, const ts_measurement *m) {
  uint32_t count = m->outcome == TS_MEASURED && m->samples ? m->sample_count : 0;
  write_u32(w, (uint32_t)m->outcome);
  write_string(w, m->message ? m->message : "");
  write_u32(w, count);
  write_bytes(w, m->samples, count * sizeof(double));
}

ts_measurement measurement_read(reader *r) {
  ts_outcome outcome = (ts_outcome)read_u32(r);
  if (outcome < TS_MEASURED || outcome > TS_CANCELLED)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has the unknown outcome %d", r->what, outcome);
  const char *text = read_string(r);
  ts_measurement m = measurement_of(outcome, *text ? arena_format(r->arena, "%s", text) : NULL);
  m.sample_count = (uint32_t)read_count(r, sizeof(double));
  double *samples = NEW_ARRAY(r->arena, double, m.sample_count);
  for (uint32_t i = 0; i < m.sample_count; i++) {
    samples[i] = read_f64(r);
    if (!(samples[i] > 0 && samples[i] <= DBL_MAX))
      arena_fail(r->arena, TS_ERROR_FORMAT,
                 "sample %u of the %s is not a positive, finite number of seconds", i, r->what);
  }
  m.samples = samples;
  return m;
}

ts_measurement measurement_of(ts_outcome outcome, const char *message) {
  return (ts_measurement){TS_MEASUREMENT_SIZE, outcome, .message = message};
}

double measurement_seconds(arena *a, const ts_measurement *m) {
  int count = (int)m->sample_count;
  return count ? median(COPY_ARRAY(a, double, m->samples, count), count) : 0;
}
