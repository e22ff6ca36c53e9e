/* Runs PTX on the CPU, and reports what a GPU would let pass: races, divergent barriers and stray
 * accesses. docs/emulation.md lists them. */
#pragma once

#include "runtime/cuda/driver.h"
#include "runtime/image.h"

/* One device for the whole process, with an H100's limits. Its pointers are the host's, but kernels
 * may touch only what it has allocated. Work is done before the call that asks for it returns. A
 * fault makes that call and all later ones fail, until the context is released for the last time.
 */
const cuda_driver *emulated_driver(void);
/* The description of that fault, or null. */
const char *emulator_fault(void);

typedef struct host_buffer {
  void *data;
  size_t bytes;
} host_buffer;

/* Runs a GPU's image on copies of its parameters, which it then copies back. It does not involve
 * the device above. Fails with the description of a fault, or of what it cannot read. */
void emulate_image(arena *a, const image *code, const host_buffer *parameters);
