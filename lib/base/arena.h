/* Memory that is freed all at once, and the way out of a computation that fails.
 *
 * Code that owns nothing but arena memory needs no clean-up, so it does not check for failure:
 * arena_fail, which a failed allocation calls too, returns straight to the innermost arena_try.
 * A function that takes an arena and returns no status may fail in this way. Whatever else must be
 * released is either held outside the arena_try or handed to arena_defer. A caller's callback never
 * has a failure jump across it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct arena_block arena_block;
typedef struct arena_cleanup arena_cleanup;
typedef struct arena_handler arena_handler;

/* Starts as {0}. */
typedef struct arena {
  arena_block *blocks;
  char *next, *end;
  arena_cleanup *cleanups;
  arena_handler *handler;
  size_t taken; /* the bytes that were asked of it since it was last released */
} arena;

/* One that uses up these bytes before it allocates. They are zeros, aligned for any scalar. */
static inline arena arena_within(char *room, size_t size) {
  return (arena){.next = room, .end = room + size};
}

/* Runs the deferred calls, last first, and frees everything. The arena can then be used again. */
void arena_release(arena *a);

ts_status arena_try(arena *a, void (*body)(arena *a, void *data), void *data, ts_error *error);
/* The same in a new arena, which is released afterwards. */
ts_status arena_try_apart(void (*body)(arena *a, void *data), void *data, ts_error *error);
PRINTF_LIKE(3) _Noreturn void arena_fail(arena *a, ts_status status, const char *format, ...);
/* Fails with an error that a call returning a status has filled in. */
_Noreturn void arena_raise(arena *a, const ts_error *error);

/* Has arena_release call release(object). If that cannot be arranged, calls it now and fails. */
void arena_defer(arena *a, void (*release)(void *object), void *object);

/* An arena for what lives less long than `parent`: it may be released any number of times, and is
 * released with its parent. It fails to the parent's current arena_try, so use it only in there. */
arena *arena_child(arena *parent);

/* Zeroed, aligned for any scalar, and never null. */
__attribute__((returns_nonnull)) void *arena_alloc(arena *a, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(arena *a, const void *from, size_t count,
                                                  size_t size);
PRINTF_LIKE(2) char *arena_format(arena *a, const char *format, ...);
/* Makes room for item number `count` of an array that only ever grew through this call. */
__attribute__((returns_nonnull)) void *arena_grow(arena *a, void *items, size_t count, size_t size);

#define NEW(a, type) ((type *)arena_alloc(a, 1, sizeof(type)))
#define NEW_ARRAY(a, type, count) ((type *)arena_alloc(a, (size_t)(count), sizeof(type)))
#define COPY_ARRAY(a, type, from, count)                                                           \
  ((type *)arena_copy(a, from, (size_t)(count), sizeof(type)))
/* Appends to `items`, which starts as null with a `count` of 0. The item must not itself push to
 * the same array. */
#define PUSH(a, items, count, ...)                                                                 \
  do {                                                                                             \
    (items) = arena_grow(a, (void *)(items), (size_t)(count), sizeof(__typeof__(*(items))));       \
    (items)[count] = (__VA_ARGS__);                                                                \
    (count)++;                                                                                     \
  } while (0)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
