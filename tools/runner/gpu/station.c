/* Opens the runner's GPU, and tells a kernel's faults from the GPU's. */
#include "runner/gpu/station.h"

#include "emulator/emulator.h"

static void open_gpu(arena *a, void *data) {
  station *s = data;
  s->gpu = gpu_open(a, s->is_emulator ? emulated_driver() : cuda_load(a), NULL);
}

const station *station_open(arena *a, bool is_emulator) {
  station *s = NEW(a, station);
  s->is_emulator = is_emulator;
  arena_try(a, open_gpu, s, &s->refusal);
  return s;
}

ts_status station_try(const station *s, arena *a, void (*body)(arena *a, void *data), void *data,
                      ts_error *error) {
  ts_error cause = {0};
  ts_status status = gpu_try(s->gpu, a, body, data, &cause);
  const char *report = s->is_emulator && status != TS_OK ? emulator_fault() : NULL;
  if (status != TS_OK)
    error_set(error, status, report && *report ? "%s: %s" : "%s", cause.message, report);
  return status;
}

typedef struct probe {
  const gpu *gpu;
  cuda_result result;
} probe;

static void wait_for_nothing(arena *a, void *data) {
  (void)a;
  probe *p = data;
  p->result = p->gpu->driver->stream_wait(NULL);
}

/* A sticky error is the result of every later call in its context. */
static cuda_result sticky_error(const station *s) {
  probe p = {s->gpu, CUDA_INVALID_CONTEXT};
  gpu_try(s->gpu, &(arena){0}, wait_for_nothing, &p, NULL);
  return p.result;
}

ts_outcome station_outcome(const station *s, ts_status status) {
  cuda_result sticky = sticky_error(s);
  /* The driver numbers all that a running kernel can do wrong from the one to the other. */
  if (sticky >= CUDA_ILLEGAL_ADDRESS && sticky <= CUDA_LAUNCH_FAILED)
    return TS_CRASHED;
  if (sticky != CUDA_OK || status == TS_ERROR_DEVICE)
    return TS_DEVICE_LOST;
  return status == TS_ERROR_LIMIT || status == TS_ERROR_MEMORY ? TS_OUT_OF_RESOURCES : TS_REFUSED;
}

void station_require_sound(arena *a, const station *s) {
  if (!s->gpu)
    arena_raise(a, &s->refusal);
  cuda_check(a, s->gpu->driver, sticky_error(s), "use the GPU any more");
}
