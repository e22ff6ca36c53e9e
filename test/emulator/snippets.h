/* Wraps a few lines of PTX in a kernel, and runs that. */
#pragma once

#include "emulator/emulator.h"
#include "support/testing.h"

/* The body starts at line 10. It finds the addresses of two buffers in %in and %out, the thread
 * in %t, the block in %b, and the address of shared memory in %s. %in4, %out4 and %s4 are 4 %t
 * bytes further. It may use %p<8>, %h<8>, %r<32> and %d<8>, and the 16 bytes of `own`. */
const char *snippet_text(arena *a, const char *body);

typedef struct snippet {
  const char *body;
  int blocks, threads, block_bytes;
  host_buffer in, out;
  const tensor_map *map; /* null, or what the parameter `map` is made of */
} snippet;
#define BUFFER_OF(object) ((host_buffer){&(object), sizeof(object)})

/* Gives the description of its fault, or "". */
const char *snippet_run(arena *a, snippet s);
