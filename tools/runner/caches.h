/* Leaves the caches as the rest of a model would have left them. */
#pragma once

#include "runner/launch.h"

/* Pushes the constants out as far as `t` says, and then reads the inputs back in. `filler` is
 * resized and read, to crowd them out. `a` is only for failing in. */
void caches_prepare(arena *a, const launch *l, const timing *t, fence *filler);
/* Pushes the bytes out of every cache, if the CPU can do that quickly. */
void caches_evict(const void *start, size_t size);
