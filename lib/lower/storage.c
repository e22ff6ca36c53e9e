/* Places the buffers that the kernel owns in its shared and scratch memory. */
#include "base/integer.h"
#include "lower/passes.h"
#include "lower/warps.h"
#include "runtime/image.h"

static int64_t end_of(arena *a, const buffer *b) {
  int64_t end = b->place + round_up(b->elements * (int64_t)ts_type_size(b->type), BUFFER_ALIGNMENT);
  if (end > MAX_AREA_BYTES)
    arena_fail(a, TS_ERROR_LIMIT, "the kernel would need over %lld bytes of workspace",
               (long long)MAX_AREA_BYTES);
  return end;
}

typedef struct stack {
  loop_kernel *kernel;
  int64_t top;
} stack;

/* Unrolling and separating copy an allocation, and promotion may thin out those around one copy, so
 * a buffer takes the highest place that any copy needs. */
static void find_places(arena *a, const statement *s, stack at, bool *moved) {
  if (s->kind == STATEMENT_ALLOCATE && at.kernel->buffers[s->id].storage == STORAGE_SCRATCH) {
    buffer *b = &at.kernel->buffers[s->id];
    at.top = round_up(at.top, b->swizzled ? SWIZZLE_ROWS * SWIZZLE_BYTES : 1);
    *moved |= b->place < at.top;
    b->place = max64(b->place, at.top);
    at.top = end_of(a, b);
    at.kernel->scratch_bytes = max64(at.kernel->scratch_bytes, at.top);
  }
  for (int i = 0; i < s->count; i++)
    find_places(a, s->children[i], at, moved);
}

static const statement *drop_allocations(arena *a, const statement *s, void *data) {
  s = statement_map_children(a, s, drop_allocations, data);
  return s->kind == STATEMENT_ALLOCATE ? s->children[0] : s;
}

const statement *plan_scratch(arena *a, const statement *s, const scope *at) {
  for (bool moved = true; moved;) {
    moved = false;
    find_places(a, s, (stack){at->kernel, 0}, &moved);
  }
  return drop_allocations(a, s, NULL);
}

void plan_shared(arena *a, loop_kernel *k) {
  for (buffer *b = k->buffers; b < k->buffers + k->buffer_count; b++) {
    if (b->storage == STORAGE_SHARED) {
      b->place = k->shared_bytes;
      k->shared_bytes = end_of(a, b);
    }
  }
}
