/* Places the tensors that pass between launches in one small workspace. */
#pragma once

#include "base/arena.h"

typedef struct live_buffer {
  int64_t bytes;
  int first, last; /* the launches that it is alive from and to, both included */
  int64_t offset;
} live_buffer;

/* Gives each buffer an offset, a multiple of BUFFER_ALIGNMENT, such that none overlaps another that
 * is alive at the same launch. Returns the size of the workspace. */
int64_t place_buffers(arena *a, live_buffer *buffers, int count);
