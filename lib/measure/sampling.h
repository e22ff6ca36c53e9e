/* Times a call, for as long as it takes to tell how fast it is. */
#pragma once

#include "measure/protocol.h"

typedef struct timed_call {
  void (*run)(void *data);
  void (*cool)(arena *a, void *data); /* readies the caches before each run; null for warm runs */
  void *data;
  /* Gives the seconds of one of so many runs, by a device's own clock; null for the host's. */
  double (*time)(arena *a, void *data, int repeats);
} timed_call;

/* `best_seconds` is the time to beat, or 0. */
ts_measurement sample_call(arena *a, const timed_call *call, double best_seconds);
