/* A candidate that is ready to run on the GPU. */
#pragma once

#include "measure/protocol.h"
#include "runtime/cuda/kernel.h"

typedef struct gpu_launch {
  const kernel_data *data;
  gpu_kernel kernel;
  cuda_pointer *pointers; /* of each parameter, and then `shared` */
  cuda_stream stream;
} gpu_launch;
