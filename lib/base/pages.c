/* Memory for weights and tensors, which kernels stream through. */
#include "base/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 * 1024 * 1024 };

void *pages_alloc(arena *a, size_t size) {
  bool huge = size >= HUGE_PAGE_BYTES;
  void *memory;
  if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : PAGE_BYTES, size ? size : 1))
    arena_fail(a, TS_ERROR_MEMORY, "out of memory for %zu bytes", size);
  arena_defer(a, free, memory);
  if (huge)
    (void)madvise(memory, size - size % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  return memory;
}
