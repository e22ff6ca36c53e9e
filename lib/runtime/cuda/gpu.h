/* A GPU in one context, and what is made there and ends with an arena. */
#pragma once

#include "runtime/cuda/library.h"
#include "target/device.h"

typedef struct gpu {
  const cuda_driver *driver;
  cuda_context context;
  device device;
  int block_threads, grid_blocks; /* at most */
} gpu;

/* A null context means the thread's current one, or else the first GPU's primary one. Fails with
 * TS_ERROR_UNSUPPORTED if there is no GPU, or if it is too old for every target. */
const gpu *gpu_open(arena *a, const cuda_driver *driver, cuda_context context);

/* arena_try, with the GPU's context current until it returns. All that follows must be called in
 * here, and `a` may be released anywhere. */
ts_status gpu_try(const gpu *g, arena *a, void (*body)(arena *a, void *data), void *data,
                  ts_error *error);

#define GPU_CALL(a, g, action, call, ...)                                                          \
  cuda_check(a, (g)->driver, (g)->driver->call(__VA_ARGS__), action)

/* No bytes give a null pointer. */
cuda_pointer gpu_allocate(arena *a, const gpu *g, size_t bytes);
cuda_stream gpu_stream(arena *a, const gpu *g);
cuda_event gpu_event(arena *a, const gpu *g);
/* Compiles PTX that ends in a NUL. A failure has the compiler's log. */
cuda_module gpu_compile(arena *a, const gpu *g, const char *ptx);

/* Records the work that `enqueue` gives to a stream, as a graph to replay. */
typedef void (*gpu_work)(arena *a, cuda_stream stream, void *data);
cuda_replay gpu_capture(arena *a, const gpu *g, gpu_work enqueue, void *data);

/* ---- Work for a stream, in which `a` is only for failing in ---- */

static inline cuda_pointer gpu_address(const void *pointer) { return (uintptr_t)pointer; }
/* Either side may be the host's. */
void gpu_copy(arena *a, const gpu *g, cuda_pointer to, cuda_pointer from, size_t bytes,
              cuda_stream stream);
void gpu_fill(arena *a, const gpu *g, cuda_pointer to, uint8_t byte, size_t bytes,
              cuda_stream stream);
void gpu_wait(arena *a, const gpu *g, cuda_stream stream);
