/* Buffers between guard pages, with canaries in the slack that alignment leaves. */
#include "measure/fence.h"

#include "base/integer.h"
#include "runtime/image.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A stray access is often a whole row away. This is a multiple of any page size. */
enum { GUARD_BYTES = 1 << 18 };

static void unmap(void *object) {
  fence *f = object;
  if (f->mapping)
    munmap(f->mapping, f->mapped_bytes);
  *f = (fence){0};
}

static _Noreturn void refuse(arena *a, size_t size, const char *cause) {
  arena_fail(a, TS_ERROR_MEMORY, "cannot map a buffer of %zu bytes: %s", size, cause);
}

static void protect(arena *a, const fence *f, int access) {
  /* qemu refuses an empty range. */
  if (f->guard > f->open && mprotect(f->open, (size_t)(f->guard - f->open), access) != 0)
    refuse(a, f->size, strerror(errno));
}

static void fill_slack(const fence *f, int byte) {
  memset(f->open, byte, (size_t)(f->data - f->open));
  memset(f->data + f->size, byte, (size_t)(f->guard - f->data) - f->size);
}

static void reserve(arena *a, fence *f, size_t bytes) {
  unmap(f);
  void *mapping = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    refuse(a, bytes, strerror(errno));
  /* As a module does for its weights. */
  (void)madvise(mapping, bytes, MADV_HUGEPAGE);
  f->mapping = mapping;
  f->mapped_bytes = bytes;
  f->open = f->guard = f->mapping + bytes - GUARD_BYTES;
}

void fence_resize(arena *a, fence *f, size_t size) {
  long page = sysconf(_SC_PAGESIZE);
  /* Every byte will be written, and the kernel may grant more than it can give. */
  if (size / (size_t)page > (size_t)sysconf(_SC_PHYS_PAGES) / 2)
    refuse(a, size, "that is over half of this machine's memory");
  size_t open_bytes = (size_t)round_up((int64_t)size, page);
  size_t mapped_bytes = GUARD_BYTES + open_bytes + GUARD_BYTES;
  if (mapped_bytes > f->mapped_bytes)
    reserve(a, f, mapped_bytes);
  else if (f->guard - open_bytes > f->open)
    protect(a, f, PROT_NONE);
  f->open = f->guard - open_bytes;
  f->data = f->guard - round_up((int64_t)size, BUFFER_ALIGNMENT);
  f->size = size;
  protect(a, f, PROT_READ | PROT_WRITE);
  fill_slack(f, CANARY_BYTE);
}

fence *fence_create(arena *a, size_t size) {
  fence *f = NEW(a, fence);
  arena_defer(a, unmap, f);
  fence_resize(a, f, size);
  return f;
}

void fence_seal(arena *a, fence *f) {
  fill_slack(f, POISON_BYTE);
  protect(a, f, PROT_READ);
}

static bool is_canary(const uint8_t *from, const uint8_t *end) {
  while (from < end && *from == CANARY_BYTE)
    from++;
  return from == end;
}

bool fence_intact(const fence *f) {
  return is_canary(f->open, f->data) && is_canary(f->data + f->size, f->guard);
}
