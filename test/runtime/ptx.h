/* Images of hand-written PTX. */
#pragma once

#include "runtime/image.h"

/* One phase for each body, which end with null, each of so many blocks and threads. A body finds
 * parameter p, and then `shared`, in %rd<p>, moved on by `stride` bytes for each thread of the grid
 * before its own. It may use %f0 to %f7. */
image *ptx_image(arena *a, int parameter_count, int64_t blocks, uint32_t threads, int stride,
                 const char *const *bodies);
