/* A GPU in one context, and what is made there and ends with an arena. */
#include "runtime/cuda/gpu.h"

#include <stdio.h>
#include <string.h>

/* ---- The context ---- */

ts_status gpu_try(const gpu *g, arena *a, void (*body)(arena *a, void *data), void *data,
                  ts_error *error) {
  cuda_context outer = NULL;
  cuda_result result = g->driver->context_get(&outer);
  bool switches = outer != g->context;
  if (result == CUDA_OK && switches)
    result = g->driver->context_set(g->context);
  if (result != CUDA_OK)
    return error_set(error, TS_ERROR_DEVICE, "cannot enter the GPU's context (CUDA error %u)",
                     result);
  ts_status status = arena_try(a, body, data, error);
  if (switches && (result = g->driver->context_set(outer)) != CUDA_OK && status == TS_OK)
    return error_set(error, TS_ERROR_DEVICE, "cannot restore the thread's context (CUDA error %u)",
                     result);
  return status;
}

typedef struct opening {
  gpu gpu;
  int primary; /* the device whose context is retained */
} opening;

static void release_primary(void *data) {
  const opening *o = data;
  o->gpu.driver->context_release(o->primary);
}

static void find_context(arena *a, opening *o) {
  gpu *g = &o->gpu;
  if (!g->context)
    GPU_CALL(a, g, "find the thread's context", context_get, &g->context);
  if (g->context)
    return;
  GPU_CALL(a, g, "find the first GPU", device_get, &o->primary, 0);
  GPU_CALL(a, g, "open the first GPU", context_retain, &g->context, o->primary);
  arena_defer(a, release_primary, o);
}

static int attribute(arena *a, const gpu *g, int number, unsigned which) {
  int value = 0;
  GPU_CALL(a, g, "read the GPU's limits", device_attribute, &value, which, number);
  return value;
}

static void describe(arena *a, void *data) {
  gpu *g = data;
  device *d = &g->device;
  int number = 0;
  GPU_CALL(a, g, "find the context's GPU", context_device, &number);
  GPU_CALL(a, g, "read the GPU's name", device_name, d->model, sizeof d->model - 1, number);
  int major = attribute(a, g, number, DEVICE_MAJOR), minor = attribute(a, g, number, DEVICE_MINOR);
  if (major < 8)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "the GPU (%s) has compute capability %d.%d, and 8.0 is the least; " WITHOUT_GPU,
               d->model, major, minor);
  d->architecture = ARCHITECTURE_CUDA;
  d->features =
      FEATURE_SM80 | (major >= 9 ? FEATURE_SM90 : 0) | (major == 9 && !minor ? FEATURE_SM90A : 0);
  d->cores = attribute(a, g, number, DEVICE_CORES);
  d->cache_bytes[BLOCK_MEMORY] = attribute(a, g, number, DEVICE_BLOCK_BYTES);
  d->cache_bytes[CORE_MEMORY] = attribute(a, g, number, DEVICE_CORE_BYTES);
  d->cache_bytes[2] = attribute(a, g, number, DEVICE_L2_BYTES);
  g->block_threads = attribute(a, g, number, DEVICE_BLOCK_THREADS);
  g->grid_blocks = attribute(a, g, number, DEVICE_GRID_BLOCKS);
}

const gpu *gpu_open(arena *a, const cuda_driver *driver, cuda_context context) {
  cuda_result started = driver->init(0);
  if (started == CUDA_NO_DEVICE || started == CUDA_STUB_LIBRARY)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "this machine has %s; " WITHOUT_GPU,
               started == CUDA_NO_DEVICE ? "a CUDA driver, but no GPU that this process may use"
                                         : "no CUDA driver, but only the toolkit's stub of one");
  cuda_check(a, driver, started, "start the CUDA driver");
  opening *o = NEW(a, opening);
  o->gpu = (gpu){driver, context};
  find_context(a, o);
  ts_error error = {0};
  if (gpu_try(&o->gpu, a, describe, &o->gpu, &error) != TS_OK)
    arena_raise(a, &error);
  return &o->gpu;
}

/* ---- Resources ---- */

/* At most one of the handles is set. */
typedef struct resource {
  const gpu *gpu;
  cuda_pointer memory;
  cuda_stream stream;
  cuda_event event;
  cuda_module module;
  cuda_graph graph;
  cuda_replay replay;
} resource;

/* These fail only in a context that is lost, which takes its resources with it. */
static void destroy_handle(arena *a, void *data) {
  (void)a;
  resource *r = data;
  const cuda_driver *driver = r->gpu->driver;
  if (r->memory)
    driver->memory_free(r->memory);
  if (r->stream)
    driver->stream_destroy(r->stream);
  if (r->event)
    driver->event_destroy(r->event);
  if (r->module)
    driver->module_unload(r->module);
  if (r->graph)
    driver->graph_destroy(r->graph);
  if (r->replay)
    driver->replay_destroy(r->replay);
  *r = (resource){r->gpu};
}

static void release(void *data) {
  resource *r = data;
  if (gpu_try(r->gpu, &(arena){0}, destroy_handle, r, NULL) != TS_OK)
    destroy_handle(NULL, r);
}

/* It is the arena's before its handle is made, so that no failure can come between the two. */
static resource *own(arena *a, const gpu *g) {
  resource *r = NEW(a, resource);
  r->gpu = g;
  arena_defer(a, release, r);
  return r;
}

cuda_pointer gpu_allocate(arena *a, const gpu *g, size_t bytes) {
  if (!bytes)
    return 0;
  char action[64];
  (void)snprintf(action, sizeof action, "allocate %zu bytes on the GPU", bytes);
  resource *r = own(a, g);
  GPU_CALL(a, g, action, memory_allocate, &r->memory, bytes);
  return r->memory;
}

cuda_stream gpu_stream(arena *a, const gpu *g) {
  resource *r = own(a, g);
  GPU_CALL(a, g, "create a stream", stream_create, &r->stream, STREAM_NON_BLOCKING);
  return r->stream;
}

cuda_event gpu_event(arena *a, const gpu *g) {
  resource *r = own(a, g);
  GPU_CALL(a, g, "create an event", event_create, &r->event, 0);
  return r->event;
}

cuda_module gpu_compile(arena *a, const gpu *g, const char *ptx) {
  char log[600] = "", action[sizeof log + 32];
  unsigned options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  resource *r = own(a, g);
  cuda_result result = g->driver->module_load(&r->module, ptx, COUNT_OF(options), options, values);
  for (char *end = log; (end = strchr(end, '\n'));)
    *end = end[1] ? ' ' : '\0';
  (void)snprintf(action, sizeof action, *log ? "compile PTX (%s)" : "compile PTX", log);
  cuda_check(a, g->driver, result, action);
  return r->module;
}

/* ---- Graphs ---- */

typedef struct capture {
  gpu_work enqueue;
  void *data;
  cuda_stream stream;
} capture;

static void record(arena *a, void *data) {
  const capture *c = data;
  c->enqueue(a, c->stream, c->data);
}

/* The stream is a new one, since the caller's may be the default, which cannot capture. */
cuda_replay gpu_capture(arena *a, const gpu *g, gpu_work enqueue, void *data) {
  arena *scratch = arena_child(a);
  resource *recorded = own(scratch, g), *r = own(a, g);
  capture c = {enqueue, data, gpu_stream(scratch, g)};
  GPU_CALL(a, g, "begin a graph", capture_begin, c.stream, CAPTURE_THREAD_LOCAL);
  ts_error error = {0};
  ts_status status = arena_try(a, record, &c, &error);
  cuda_result ended = g->driver->capture_end(c.stream, &recorded->graph);
  if (status != TS_OK)
    arena_raise(a, &error);
  cuda_check(a, g->driver, ended, "end a graph");
  GPU_CALL(a, g, "instantiate a graph", replay_create, &r->replay, recorded->graph, 0);
  arena_release(scratch);
  return r->replay;
}

/* ---- Work ---- */

void gpu_copy(arena *a, const gpu *g, cuda_pointer to, cuda_pointer from, size_t bytes,
              cuda_stream stream) {
  if (bytes)
    GPU_CALL(a, g, "copy memory", copy, to, from, bytes, stream);
}

void gpu_fill(arena *a, const gpu *g, cuda_pointer to, uint8_t byte, size_t bytes,
              cuda_stream stream) {
  if (bytes)
    GPU_CALL(a, g, "fill memory", fill, to, byte, bytes, stream);
}

void gpu_wait(arena *a, const gpu *g, cuda_stream stream) {
  GPU_CALL(a, g, "finish the GPU's work", stream_wait, stream);
}
