/* Times a stream's work on the GPU's own clock. */
#include "runner/gpu/stopwatch.h"

static const double LEAST_SECONDS = 1e-9;

stopwatch stopwatch_create(arena *a, const gpu *g, cuda_stream stream) {
  return (stopwatch){g, stream, gpu_event(a, g), gpu_event(a, g)};
}

void stopwatch_lead(arena *a, const stopwatch *w, cuda_replay replay) {
  GPU_CALL(a, w->gpu, "launch a graph", replay_launch, replay, w->stream);
}

double stopwatch_time(arena *a, const stopwatch *w, cuda_replay replay) {
  GPU_CALL(a, w->gpu, "record an event", event_record, w->start, w->stream);
  stopwatch_lead(a, w, replay);
  GPU_CALL(a, w->gpu, "record an event", event_record, w->end, w->stream);
  gpu_wait(a, w->gpu, w->stream);
  return seconds_between(a, w->gpu, w->start, w->end);
}

double seconds_between(arena *a, const gpu *g, cuda_event start, cuda_event end) {
  float milliseconds = 0;
  GPU_CALL(a, g, "read the GPU's clock", event_elapsed, &milliseconds, start, end);
  return milliseconds * 1e-3 > LEAST_SECONDS ? milliseconds * 1e-3 : LEAST_SECONDS;
}
