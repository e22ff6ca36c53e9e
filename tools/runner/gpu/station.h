/* The GPU that this runner serves, or the emulator in its place. */
#pragma once

#include "measure/protocol.h"
#include "runtime/cuda/gpu.h"

typedef struct station {
  const gpu *gpu;   /* null if it could not be opened */
  ts_error refusal; /* why not */
  bool is_emulator;
} station;

const station *station_open(arena *a, bool is_emulator);

/* gpu_try, which adds the emulator's report to an error. */
ts_status station_try(const station *s, arena *a, void (*body)(arena *a, void *data), void *data,
                      ts_error *error);

/* What a failure of station_try says of the candidate. */
ts_outcome station_outcome(const station *s, ts_status status);

/* Fails if there is no GPU, or after a sticky error, from which only a new process recovers. */
void station_require_sound(arena *a, const station *s);
