/* Memory for weights and tensors, which kernels stream through. */
#pragma once

#include "base/arena.h"

/* Not zeroed, aligned to a page, never null, and alive until the arena is released. A large block
 * asks for huge pages, which are quicker to fill and spare the TLB. */
__attribute__((returns_nonnull)) void *pages_alloc(arena *a, size_t size);
