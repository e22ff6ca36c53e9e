/* A module whose code and constants are on a GPU. All of this belongs inside a gpu_try. */
#pragma once

#include "runtime/cuda/kernel.h"
#include "runtime/loaded.h"

#include <pthread.h>

typedef struct prepared {
  const gpu *gpu;
  const ts_module *module;
  const gpu_kernel *kernels;  /* of each image */
  const cuda_pointer *stored; /* of each value that the module stores */
  /* overlap_check cannot work in the GPU's workspace, so runs take turns at this room. */
  void *room;
  pthread_mutex_t *turn;
} prepared;

/* Fails unless the GPU can run all of it. The module must outlive the arena. */
prepared prepared_create(arena *a, const gpu *g, const ts_module *module);

/* From one row of a VALUE_BY_SIZE to the next, on the GPU. */
int64_t prepared_row_bytes(const module_value *v);

typedef struct gpu_call {
  const prepared *prepared;
  const ts_module *sized; /* the prepared module, or another of its sizes */
  const void *const *inputs;
  void *const *outputs;
  void *workspace;
  const cuda_event *marks; /* null, or one to record before each launch and one after the last */
} gpu_call;

/* A gpu_work that runs a gpu_call. `a` is only for failing in. */
void prepared_enqueue(arena *a, cuda_stream stream, void *call);
