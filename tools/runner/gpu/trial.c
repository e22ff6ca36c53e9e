/* Checks a candidate on the GPU, between guard zones, and times it if it is right. */
#include "runner/gpu/trial.h"

#include "base/pages.h"
#include "runner/gpu/sample.h"

#include <string.h>

/* A stray access is often a whole row away. The zones around what is read hold poison, which then
 * shows in the result, and those around what is written hold canaries. */
enum { GUARD_BYTES = 1 << 16 };

typedef struct trial {
  const gpu *gpu;
  stored_kernel *kernel;
  const run_request *request;
  size_t guard_bytes;
  gpu_launch launch;
  const fence **buffers; /* the host's, of each parameter */
  ts_measurement verdict;
} trial;

/* ---- Before the run ---- */

static cuda_pointer allocate_guarded(arena *a, const trial *t, size_t bytes, uint8_t guard) {
  cuda_pointer start = gpu_allocate(a, t->gpu, bytes + 2 * t->guard_bytes);
  gpu_fill(a, t->gpu, start, guard, t->guard_bytes, t->launch.stream);
  gpu_fill(a, t->gpu, start + t->guard_bytes + bytes, guard, t->guard_bytes, t->launch.stream);
  return start + t->guard_bytes;
}

static cuda_pointer upload_parameter(arena *a, trial *t, int index) {
  const kernel_data *k = &t->kernel->data;
  const fence *f = t->buffers[index] =
      store_buffer(a, t->kernel, index, &t->request->image.layouts[index]);
  bool is_output = k->values[index].kind == VALUE_OUTPUT;
  if (is_output)
    store_poison(k, index, f);
  cuda_pointer on_gpu = allocate_guarded(a, t, f->size, is_output ? CANARY_BYTE : POISON_BYTE);
  gpu_copy(a, t->gpu, on_gpu, gpu_address(f->data), f->size, t->launch.stream);
  return on_gpu;
}

static void prepare(arena *a, trial *t) {
  const image *i = &t->request->image;
  gpu_launch *l = &t->launch;
  *l = (gpu_launch){&t->kernel->data, gpu_kernel_load(a, t->gpu, i),
                    NEW_ARRAY(a, cuda_pointer, i->parameter_count + 1)};
  l->stream = gpu_stream(a, t->gpu);
  t->buffers = NEW_ARRAY(a, const fence *, i->parameter_count);
  for (int p = 0; p < i->parameter_count; p++)
    l->pointers[p] = upload_parameter(a, t, p);
  cuda_pointer shared = allocate_guarded(a, t, (size_t)i->shared_bytes, CANARY_BYTE);
  gpu_fill(a, t->gpu, shared, POISON_BYTE, (size_t)i->shared_bytes, l->stream);
  l->pointers[i->parameter_count] = shared;
}

/* ---- After it ---- */

static void download(arena *a, const trial *t, void *to, cuda_pointer from, size_t bytes) {
  gpu_copy(a, t->gpu, gpu_address(to), from, bytes, t->launch.stream);
  gpu_wait(a, t->gpu, t->launch.stream);
}

static bool guards_intact(arena *a, const trial *t, cuda_pointer data, size_t bytes,
                          uint8_t guard) {
  uint8_t *zones = NEW_ARRAY(a, uint8_t, 2 * t->guard_bytes);
  download(a, t, zones, data - t->guard_bytes, t->guard_bytes);
  download(a, t, zones + t->guard_bytes, data + bytes, t->guard_bytes);
  for (size_t i = 0; i < 2 * t->guard_bytes; i++)
    if (zones[i] != guard)
      return false;
  return true;
}

/* A GPU has no read-only pages, so what it may only read comes back to be compared. */
static const char *input_fault(arena *a, const trial *t, int index) {
  const fence *f = t->buffers[index];
  cuda_pointer on_gpu = t->launch.pointers[index];
  arena *scratch = arena_child(a);
  void *after = pages_alloc(scratch, f->size);
  download(a, t, after, on_gpu, f->size);
  bool intact =
      !memcmp(after, f->data, f->size) && guards_intact(a, t, on_gpu, f->size, POISON_BYTE);
  arena_release(scratch);
  return intact ? NULL : "the kernel wrote to an input or a constant";
}

static const char *output_fault(arena *a, const trial *t, int index) {
  const kernel_data *k = &t->kernel->data;
  const fence *f = t->buffers[index];
  cuda_pointer on_gpu = t->launch.pointers[index];
  if (!guards_intact(a, t, on_gpu, f->size, CANARY_BYTE))
    return arena_format(a, "the kernel wrote outside its output \"%s\"", k->values[index].name);
  download(a, t, f->data, on_gpu, f->size);
  return k->expected ? expectation_check(a, &k->expected[index], k->values[index].name, f) : NULL;
}

static const char *find_fault(arena *a, const trial *t) {
  const kernel_data *k = &t->kernel->data;
  if (!guards_intact(a, t, t->launch.pointers[k->count], (size_t)t->request->image.shared_bytes,
                     CANARY_BYTE))
    return "the kernel wrote outside its workspace";
  const char *fault = NULL;
  for (int i = 0; i < k->count && !fault; i++)
    fault = (k->values[i].kind == VALUE_OUTPUT ? output_fault : input_fault)(a, t, i);
  return fault;
}

static void run_trial(arena *a, void *data) {
  trial *t = data;
  prepare(a, t);
  gpu_kernel_launch(a, &t->launch.kernel, t->launch.pointers, t->launch.stream);
  gpu_wait(a, t->gpu, t->launch.stream);
  const char *fault = find_fault(a, t);
  t->verdict = measurement_of(fault ? TS_WRONG_RESULT : TS_MEASURED, fault);
  if (!fault && t->request->timed)
    t->verdict = sample_gpu_launch(a, &t->launch, &t->request->timing);
}

ts_measurement gpu_trial(arena *a, const station *s, stored_kernel *k, const run_request *request) {
  /* The emulator knows where each allocation ends, and reports reads as well as writes. */
  trial t = {s->gpu, k, request, s->is_emulator ? 0 : GUARD_BYTES};
  ts_error error = {0};
  ts_status status = station_try(s, a, run_trial, &t, &error);
  return status == TS_OK
             ? t.verdict
             : measurement_of(station_outcome(s, status), arena_format(a, "%s", error.message));
}
