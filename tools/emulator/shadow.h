/* Remembers who last wrote and read each piece of memory, to find races in whatever order the
 * threads are run. Offsets count from the start of shared memory or of the region. */
#pragma once

#include "emulator/machine.h"

typedef struct stamp {
  uint32_t epoch; /* 0 for never */
  uint32_t line : 22, thread : 10;
} stamp;

/* Two readers are enough, since a writer can be only one of them. */
struct shadow_cell {
  stamp write, reads[2];
  uint32_t group; /* of the asynchronous copy that wrote it, from 1; or 0 */
};
/* The group of what the copy engine wrote, which proxy.h watches. */
#define BY_ENGINE UINT32_MAX

/* What two threads have read since the last barrier has passed every check, and is unchanged. */
static inline bool shadow_is_settled(const block *b, size_t offset, size_t bytes) {
  const shadow_cell *c = &b->shared_shadow[offset >> b->shared_shift];
  const shadow_cell *last = &b->shared_shadow[(offset + bytes - 1) >> b->shared_shift];
  while (c <= last && c->reads[1].epoch == b->epoch)
    c++;
  return c > last;
}

void shadow_read_shared(actor who, size_t offset, size_t bytes);
void shadow_write_shared(actor who, size_t offset, size_t bytes, uint32_t group);
/* Only for a region that has pages. */
void shadow_read_global(actor who, const watched_region *r, size_t offset, size_t bytes);
void shadow_write_global(actor who, watched_region *r, size_t offset, size_t bytes);
