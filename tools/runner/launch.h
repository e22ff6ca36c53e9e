/* A candidate that is ready to run. */
#pragma once

#include "measure/protocol.h"

typedef struct launch {
  const kernel_data *kernel;
  const image *image;
  const uint8_t *code;
  const fence **buffers; /* of each parameter */
  void **parameters;
  const fence *shared, *scratch;
  const ts_executor *executor;
} launch;

static inline void launch_run(const launch *l) {
  image_run(l->image, l->code, l->parameters, l->shared->data, l->scratch->data, l->executor);
}
