/* Plans the workspace by playing a run through an allocator. Free space is merged with its
 * neighbours and listed by size, latest first, since what was freed last is likeliest in cache. */
#include "graph/memory.h"

#include "base/integer.h"
#include "runtime/image.h"

#include <stdlib.h>
#include <sys/queue.h>

/* Class c holds the gaps of 2^c bytes and more, below 2^(c + 1). Looking only so far into a class
 * keeps each placement to constant time. */
enum { SIZE_CLASSES = 63, GAPS_CONSIDERED = 8 };

/* The workspace is a chain of spans without holes, in which no two free ones touch. */
typedef struct span {
  int64_t offset, bytes;
  bool is_free;
  struct span *below, *above;
  LIST_ENTRY(span) in_class;
  struct span *next_to_die; /* at the same launch */
} span;

typedef struct allocator {
  arena *arena;
  span *top;
  LIST_HEAD(, span) gaps[SIZE_CLASSES];
} allocator;

static int size_class(int64_t bytes) { return 63 - __builtin_clzll((uint64_t)bytes); }

static void list_gap(allocator *heap, span *s) {
  s->is_free = true;
  LIST_INSERT_HEAD(&heap->gaps[size_class(s->bytes)], s, in_class);
}

static span *unlist_gap(span *s) {
  s->is_free = false;
  LIST_REMOVE(s, in_class);
  return s;
}

static void link_spans(allocator *heap, span *below, span *above) {
  if (below)
    below->above = above;
  if (above)
    above->below = below;
  else
    heap->top = below;
}

static span *find_gap(allocator *heap, int64_t bytes) {
  for (int c = size_class(bytes); c < SIZE_CLASSES; c++) {
    span *s = LIST_FIRST(&heap->gaps[c]);
    for (int seen = 0; s && seen < GAPS_CONSIDERED; seen++, s = LIST_NEXT(s, in_class))
      if (s->bytes >= bytes)
        return unlist_gap(s);
  }
  return NULL;
}

/* A free span at the top is stretched rather than left behind. */
static span *grow(allocator *heap, int64_t bytes) {
  span *top = heap->top;
  if (top && top->is_free) {
    unlist_gap(top)->bytes = max64(top->bytes, bytes);
    return top;
  }
  span *s = NEW(heap->arena, span);
  *s = (span){top ? top->offset + top->bytes : 0, bytes};
  link_spans(heap, top, s);
  link_spans(heap, s, NULL);
  return s;
}

static span *take(allocator *heap, int64_t bytes) {
  span *s = find_gap(heap, bytes);
  if (!s)
    s = grow(heap, bytes);
  if (s->bytes > bytes) {
    span *rest = NEW(heap->arena, span);
    *rest = (span){s->offset + bytes, s->bytes - bytes};
    s->bytes = bytes;
    link_spans(heap, rest, s->above);
    link_spans(heap, s, rest);
    list_gap(heap, rest);
  }
  return s;
}

static span *merge(allocator *heap, span *below, const span *above) {
  below->bytes += above->bytes;
  link_spans(heap, below, above->above);
  return below;
}

static void give_back(allocator *heap, span *s) {
  if (s->above && s->above->is_free)
    merge(heap, s, unlist_gap(s->above));
  if (s->below && s->below->is_free)
    s = merge(heap, unlist_gap(s->below), s);
  list_gap(heap, s);
}

/* Earlier first, and within a launch larger first. */
static int by_birth(const void *left, const void *right) {
  const live_buffer *x = *(live_buffer *const *)left, *y = *(live_buffer *const *)right;
  if (x->first != y->first)
    return x->first < y->first ? -1 : 1;
  if (x->bytes != y->bytes)
    return x->bytes > y->bytes ? -1 : 1;
  return (x > y) - (x < y);
}

int64_t place_buffers(arena *a, live_buffer *buffers, int count) {
  live_buffer **order = NEW_ARRAY(a, live_buffer *, count);
  int64_t launches = 0;
  for (int i = 0; i < count; i++) {
    order[i] = &buffers[i];
    buffers[i].offset = 0;
    launches = max64(launches, buffers[i].last + 1);
  }
  qsort(order, (size_t)count, sizeof *order, by_birth);

  allocator heap = {a};
  span **dying = NEW_ARRAY(a, span *, launches);
  for (int i = 0, launch = 0; i < count; i++) {
    live_buffer *b = order[i];
    for (; launch < b->first; launch++)
      for (span *s = dying[launch]; s; s = s->next_to_die)
        give_back(&heap, s);
    if (!b->bytes)
      continue;
    span *s = take(&heap, round_up(b->bytes, BUFFER_ALIGNMENT));
    b->offset = s->offset;
    s->next_to_die = dying[b->last];
    dying[b->last] = s;
  }
  return heap.top ? heap.top->offset + heap.top->bytes : 0;
}
