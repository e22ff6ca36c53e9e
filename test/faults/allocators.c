/* Stands between the library and its sources of memory, to make them fail and to find leaks. */
#include "faults/allocators.h"

#include "faults/sweep.h"

#include <errno.h>
#include <protobuf-c/protobuf-c.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The linker sends the library's calls of `name` to the function that this begins. */
#define WRAP(type, name, ...)                                                                      \
  type __real_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__)

/* ---- The system ---- */

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static void *held[1 << 14];
static int held_count;

static void *hold(void *object) {
  pthread_mutex_lock(&ledger);
  if (object && object != MAP_FAILED && sweep_is_armed()) {
    assert_true(held_count < COUNT_OF(held));
    held[held_count++] = object;
  }
  pthread_mutex_unlock(&ledger);
  return object;
}

static void *let_go(void *object) {
  pthread_mutex_lock(&ledger);
  int i = held_count - 1;
  while (i >= 0 && held[i] != object)
    i--;
  if (i >= 0)
    held[i] = held[--held_count];
  pthread_mutex_unlock(&ledger);
  return object;
}

static bool is_refused(void) {
  if (!sweep_strikes(SYSTEM_MEMORY))
    return false;
  errno = ENOMEM;
  return true;
}

WRAP(void *, malloc, size_t size) { return is_refused() ? NULL : hold(__real_malloc(size)); }

WRAP(void *, calloc, size_t count, size_t size) {
  return is_refused() ? NULL : hold(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
  return is_refused() ? NULL : hold(__real_aligned_alloc(alignment, size));
}

WRAP(int, posix_memalign, void **memory, size_t alignment, size_t size) {
  int failure = is_refused() ? ENOMEM : __real_posix_memalign(memory, alignment, size);
  hold(failure ? NULL : *memory);
  return failure;
}

WRAP(void, free, void *memory) { __real_free(let_go(memory)); }

WRAP(void *, mmap64, void *start, size_t size, int rights, int flags, int file, off_t offset) {
  return is_refused() ? MAP_FAILED : hold(__real_mmap64(start, size, rights, flags, file, offset));
}

WRAP(int, munmap, void *start, size_t size) { return __real_munmap(let_go(start), size); }

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*body)(void *data), void *data) {
  int failure = is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, body, data);
  hold(failure ? NULL : (void *)*thread);
  return failure;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
  let_go((void *)thread);
  return __real_pthread_join(thread, result);
}

/* ---- Arenas ---- */

static void request(arena *a) {
  if (sweep_strikes(ARENA_MEMORY))
    arena_fail(a, TS_ERROR_MEMORY, "out of memory");
}

WRAP(void *, arena_alloc, arena *a, size_t count, size_t size) {
  request(a);
  return __real_arena_alloc(a, count, size);
}

WRAP(void *, arena_copy, arena *a, const void *from, size_t count, size_t size) {
  request(a);
  return __real_arena_copy(a, from, count, size);
}

WRAP(void *, arena_grow, arena *a, void *items, size_t count, size_t size) {
  request(a);
  return __real_arena_grow(a, items, count, size);
}

WRAP(void, arena_defer, arena *a, void (*release)(void *object), void *object) {
  if (sweep_strikes(ARENA_MEMORY)) {
    release(object);
    arena_fail(a, TS_ERROR_MEMORY, "out of memory");
  }
  __real_arena_defer(a, release, object);
}

/* ---- protobuf-c, whose own calls of malloc are beyond the linker's reach ---- */

static void *allocate_field(void *unused, size_t size) {
  (void)unused;
  return __wrap_malloc(size);
}

static void free_field(void *unused, void *field) {
  (void)unused;
  __wrap_free(field);
}

static ProtobufCAllocator watched = {allocate_field, free_field};

WRAP(ProtobufCMessage *, protobuf_c_message_unpack, const ProtobufCMessageDescriptor *kind,
     ProtobufCAllocator *given, size_t size, const uint8_t *bytes) {
  return __real_protobuf_c_message_unpack(kind, given ? given : &watched, size, bytes);
}

WRAP(void, protobuf_c_message_free_unpacked, ProtobufCMessage *message, ProtobufCAllocator *given) {
  __real_protobuf_c_message_free_unpacked(message, given ? given : &watched);
}

/* ---- SQLite ---- */

static sqlite3_mem_methods usual;

static void *allocate(int size) {
  return sweep_strikes(SQLITE_MEMORY) ? NULL : usual.xMalloc(size);
}

static void *reallocate(void *memory, int size) {
  return sweep_strikes(SQLITE_MEMORY) ? NULL : usual.xRealloc(memory, size);
}

void allocators_install(void) {
  assert_int_equal(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual), SQLITE_OK);
  sqlite3_mem_methods failing = usual;
  failing.xMalloc = allocate;
  failing.xRealloc = reallocate;
  assert_int_equal(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing), SQLITE_OK);
  assert_int_equal(sqlite3_initialize(), SQLITE_OK);
}

long allocators_held(void) { return held_count + (long)sqlite3_memory_used(); }
