/* Buffers between guard pages, with canaries in the slack that alignment leaves. */
#pragma once

#include "base/arena.h"

/* As any float type, a run of these bytes is NaN. */
enum { POISON_BYTE = 0xff };
/* It lies around what may be written. It is not the poison, which a stray vector store could well
 * carry there from an input's slack. */
enum { CANARY_BYTE = 0xa5 };

typedef struct fence {
  uint8_t *data; /* aligned to BUFFER_ALIGNMENT, and as close to the last guard as that allows */
  size_t size;
  uint8_t *open, *guard; /* the pages that may be touched */
  uint8_t *mapping;
  size_t mapped_bytes;
} fence;

/* It lasts until the arena is released. */
fence *fence_create(arena *a, size_t size);
/* Makes it writable and of another size, with unspecified contents. It keeps its pages where it
 * can, since fresh ones cost a fault each. `a` is only for failing in. */
void fence_resize(arena *a, fence *f, size_t size);
/* Makes it read-only. Its slack becomes poison, so that a read past its end shows in the result. */
void fence_seal(arena *a, fence *f);
/* Whether the canaries of a fence that is not sealed are untouched. */
bool fence_intact(const fence *f);
