/* Times a candidate that has been found right, on the GPU. */
#include "runner/gpu/sample.h"

#include "base/integer.h"
#include "measure/sampling.h"
#include "runner/gpu/stopwatch.h"

typedef struct timed_launch {
  arena *arena;
  const gpu_launch *launch;
  stopwatch watch;
  cuda_pointer filler; /* null for warm runs */
  size_t filler_bytes;
  int repeats;
  cuda_replay replay; /* of so many runs; made for the first sample */
} timed_launch;

static void enqueue_repeats(arena *a, cuda_stream stream, void *data) {
  const timed_launch *t = data;
  for (int i = 0; i < t->repeats; i++)
    gpu_kernel_launch(a, &t->launch->kernel, t->launch->pointers, stream);
}

static void run(void *data) {
  const timed_launch *t = data;
  const gpu_launch *l = t->launch;
  gpu_kernel_launch(t->arena, &l->kernel, l->pointers, l->stream);
  gpu_wait(t->arena, l->kernel.gpu, l->stream);
}

/* Writing the filler empties the L2. Reading the inputs then leaves them where the kernel before
 * would have. */
static void cool(arena *a, void *data) {
  const timed_launch *t = data;
  const gpu_launch *l = t->launch;
  gpu_fill(a, l->kernel.gpu, t->filler, 0, t->filler_bytes, l->stream);
  for (int i = 0; i < l->data->count; i++)
    if (l->data->values[i].kind == VALUE_INPUT)
      gpu_copy(a, l->kernel.gpu, t->filler, l->pointers[i],
               (size_t)min64(value_bytes(&l->data->values[i]), (int64_t)t->filler_bytes),
               l->stream);
}

static double time_on_gpu(arena *a, void *data, int repeats) {
  timed_launch *t = data;
  if (repeats != t->repeats) {
    t->repeats = repeats;
    t->replay = gpu_capture(a, t->watch.gpu, enqueue_repeats, t);
    /* A graph's first launch uploads it, and the GPU has had time to go idle. */
    stopwatch_lead(a, &t->watch, t->replay);
    if (t->filler)
      cool(a, t);
  }
  if (!t->filler)
    stopwatch_lead(a, &t->watch, t->replay);
  return stopwatch_time(a, &t->watch, t->replay) / repeats;
}

ts_measurement sample_gpu_launch(arena *a, const gpu_launch *l, const timing *t) {
  const gpu *g = l->kernel.gpu;
  size_t filler_bytes = t->weights == WEIGHTS_IN_MEMORY ? 2 * (size_t)g->device.cache_bytes[2] : 0;
  timed_launch timed = {a, l, stopwatch_create(a, g, l->stream), gpu_allocate(a, g, filler_bytes),
                        filler_bytes};
  timed_call call = {run, timed.filler ? cool : NULL, &timed, time_on_gpu};
  return sample_call(a, &call, t->best_seconds);
}
