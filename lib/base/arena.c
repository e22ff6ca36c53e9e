/* Memory that is freed all at once, and the way out of a computation that fails. */
#include "base/arena.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 64 * 1024, ALIGNMENT = _Alignof(max_align_t), FIRST_CAPACITY = 4 };

struct arena_block {
  arena_block *previous;
  _Alignas(max_align_t) char bytes[];
};

struct arena_cleanup {
  arena_cleanup *previous;
  void (*release)(void *object);
  void *object;
};

struct arena_handler {
  jmp_buf resume;
  ts_error *error;
  volatile ts_status status;
};

void arena_release(arena *a) {
  for (arena_cleanup *cleanup = a->cleanups; cleanup; cleanup = cleanup->previous)
    cleanup->release(cleanup->object);
  while (a->blocks) {
    arena_block *block = a->blocks;
    a->blocks = block->previous;
    free(block);
  }
  *a = (arena){.handler = a->handler};
}

ts_status arena_try(arena *a, void (*body)(arena *a, void *data), void *data, ts_error *error) {
  arena_handler *outer = a->handler;
  arena_handler handler = {.error = error, .status = TS_OK};
  a->handler = &handler;
  if (!setjmp(handler.resume))
    body(a, data);
  a->handler = outer;
  return handler.status;
}

ts_status arena_try_apart(void (*body)(arena *a, void *data), void *data, ts_error *error) {
  arena a = {0};
  ts_status status = arena_try(&a, body, data, error);
  arena_release(&a);
  return status;
}

void arena_fail(arena *a, ts_status status, const char *format, ...) {
  ts_error error = {0};
  va_list arguments;
  va_start(arguments, format);
  error_set_list(&error, status, format, arguments);
  va_end(arguments);
  arena_raise(a, &error);
}

void arena_raise(arena *a, const ts_error *error) {
  a->handler->status = error->status;
  if (a->handler->error != error)
    error_set(a->handler->error, error->status, "%s", error->message);
  longjmp(a->handler->resume, 1);
}

static void *try_alloc(arena *a, size_t bytes) {
  if (bytes > PTRDIFF_MAX - BLOCK_BYTES)
    return NULL;
  bytes = (bytes ? bytes + ALIGNMENT - 1 : ALIGNMENT) / ALIGNMENT * ALIGNMENT;
  if (a->next && bytes <= (size_t)(a->end - a->next)) {
    a->next += bytes;
    return a->next - bytes;
  }
  bool alone = bytes > BLOCK_BYTES / 4;
  arena_block *block = calloc(1, sizeof *block + (alone ? bytes : BLOCK_BYTES));
  if (!block)
    return NULL;
  block->previous = a->blocks;
  a->blocks = block;
  if (!alone) {
    a->next = block->bytes + bytes;
    a->end = block->bytes + BLOCK_BYTES;
  }
  return block->bytes;
}

void *arena_alloc(arena *a, size_t count, size_t size) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : try_alloc(a, bytes);
  if (!memory)
    arena_fail(a, TS_ERROR_MEMORY, "out of memory for %zu items of %zu bytes", count, size);
  a->taken += bytes;
  return memory;
}

void arena_defer(arena *a, void (*release)(void *object), void *object) {
  arena_cleanup *cleanup = try_alloc(a, sizeof *cleanup);
  if (!cleanup) {
    release(object);
    arena_fail(a, TS_ERROR_MEMORY, "out of memory");
  }
  *cleanup = (arena_cleanup){a->cleanups, release, object};
  a->cleanups = cleanup;
}

static void release_child(void *child) { arena_release(child); }

arena *arena_child(arena *parent) {
  arena *child = NEW(parent, arena);
  child->handler = parent->handler;
  arena_defer(parent, release_child, child);
  return child;
}

void *arena_copy(arena *a, const void *from, size_t count, size_t size) {
  void *copy = arena_alloc(a, count, size);
  return count && size ? memcpy(copy, from, count * size) : copy;
}

char *arena_format(arena *a, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = arena_alloc(a, size, 1);
  va_start(arguments, format);
  (void)vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

/* The capacity is not stored: it is the first power of two that holds `count` items. */
void *arena_grow(arena *a, void *items, size_t count, size_t size) {
  if (!items)
    return arena_alloc(a, FIRST_CAPACITY, size);
  if (count < FIRST_CAPACITY || (count & (count - 1)))
    return items;
  return memcpy(arena_alloc(a, 2 * count, size), items, count * size);
}
