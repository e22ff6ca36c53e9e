/* Times a stream's work on the GPU's own clock. */
#pragma once

#include "runtime/cuda/gpu.h"

typedef struct stopwatch {
  const gpu *gpu;
  cuda_stream stream;
  cuda_event start, end;
} stopwatch;

stopwatch stopwatch_create(arena *a, const gpu *g, cuda_stream stream);

/* Adds a graph to the stream, untimed. */
void stopwatch_lead(arena *a, const stopwatch *w, cuda_replay replay);
/* Gives the seconds that a graph takes. The stream should still be busy with earlier work: an idle
 * GPU would pass the first event and then wait for the host, and that wait would count. */
double stopwatch_time(arena *a, const stopwatch *w, cuda_replay replay);

/* The positive time between two events that have passed. */
double seconds_between(arena *a, const gpu *g, cuda_event start, cuda_event end);
