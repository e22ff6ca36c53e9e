/* One run of a kernel over a grid. */
#pragma once

#include "emulator/ptx.h"

enum { MOST_BLOCK_BYTES = 227 << 10 };

typedef struct launch {
  const ptx_module *module;
  const ptx_kernel *kernel;
  uint32_t blocks, threads, block_bytes;
  const void *arguments; /* laid out as the kernel's parameters say */
  const region *regions; /* all that it may touch, besides the module's tables */
  int region_count;
} launch;

/* `values` points to each parameter's. `arguments` has room for MOST_PARAMETER_BYTES. */
void launch_pack(const ptx_kernel *k, void *const *values, char *arguments);
/* Whether an H100 would start it. */
bool launch_fits(const launch *l);
/* Fails at the first fault, with TS_ERROR_INVALID. */
void launch_run(arena *a, const launch *l);
