/* An image that is compiled for a GPU, and known to fit it. */
#pragma once

#include "runtime/cuda/gpu.h"
#include "runtime/image.h"

/* Every GPU gives a kernel's arguments so much room, in which one pointer is `shared`. */
enum { ARGUMENT_BYTES = 4096, MAX_GPU_PARAMETERS = ARGUMENT_BYTES / sizeof(cuda_pointer) - 1 };

typedef struct gpu_kernel {
  const gpu *gpu;
  const image *image;
  const cuda_function *phases;
} gpu_kernel;

/* Fails with TS_ERROR_LIMIT if a phase needs more blocks, threads, registers or shared memory than
 * the GPU has. The image must outlive the arena. */
gpu_kernel gpu_kernel_load(arena *a, const gpu *g, const image *i);

/* `pointers` has each parameter's, and then `shared`. `a` is only for failing in. */
void gpu_kernel_launch(arena *a, const gpu_kernel *k, cuda_pointer *pointers, cuda_stream stream);
/* For the same `pointers`. This is work for the host alone, and a launch copies the result. */
cuda_result gpu_map_encode(const cuda_driver *driver, const tensor_map *m,
                           const cuda_pointer *pointers, void *to);
