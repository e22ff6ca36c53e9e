/* The emulated device's memory, its fault, and the work that it does. All may be called from any
 * thread, and work is done one piece at a time. */
#pragma once

#include "emulator/launch.h"
#include "runtime/cuda/driver.h"

typedef struct work {
  enum { WORK_LAUNCH, WORK_COPY, WORK_FILL } kind;
  launch launch; /* without its regions */
  cuda_pointer to, from;
  size_t bytes;
  unsigned char byte;
} work;

/* The last release frees all memory and forgets the fault. */
void device_retain(void);
cuda_result device_release(void);
/* CUDA_OK, or else that it is not retained or has had a fault. */
cuda_result device_status(void);

cuda_result device_allocate(cuda_pointer *pointer, size_t bytes);
cuda_result device_free(cuda_pointer pointer);
cuda_result device_perform(const work *w);
