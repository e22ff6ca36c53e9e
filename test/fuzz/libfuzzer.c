/* libFuzzer's way into the harness that TENSORSCHED_HARNESS names. tools/fuzz builds and runs it.
 */
#include "base/file.h"
#include "fuzz/harness.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(const int *argc, char **const *argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static const harness *chosen;

static void write_seeds(arena *a, void *folder) {
  corpus seeds = {0};
  chosen->seed(a, &seeds);
  ts_error error = {0};
  for (int i = 0; i < seeds.count; i++)
    if (file_replace(arena_format(a, "%s/seed-%d", (char *)folder, i),
                     &(file_piece){seeds.items[i].data, seeds.items[i].size}, 1, &error) != TS_OK)
      arena_raise(a, &error);
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv) {
  (void)argc, (void)argv;
  char *name = getenv("TENSORSCHED_HARNESS"), *folder = getenv("TENSORSCHED_CORPUS");
  for (int i = 0; name && harness_at(i); i++)
    chosen = strcmp(name, harness_at(i)->name) ? chosen : harness_at(i);
  require_that(chosen, "TENSORSCHED_HARNESS names a harness");
  ts_error error = {0};
  require_that(!folder || arena_try_apart(write_seeds, folder, &error) == TS_OK, error.message);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  harness_try(chosen, bytes, size);
  return 0;
}

typedef struct mutation {
  uint8_t *bytes;
  size_t size, room;
  random_state random;
} mutation;

static void mutate(arena *a, void *data) {
  mutation *m = data;
  writer changed = {a};
  chosen->mutate(&changed, (reader){a, "input", m->bytes, m->size}, &m->random);
  if (changed.size && changed.size <= m->room)
    memcpy(m->bytes, changed.data, m->size = changed.size);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
  mutation m = {bytes, size, room, {seed}};
  if (!random_below(&m.random, 3))
    return LLVMFuzzerMutate(bytes, size, room);
  arena_try_apart(mutate, &m, NULL);
  return m.size;
}

/* ---- ASan takes an arena's block for one object, so each allocation gets a fence behind it ----
 */

void __asan_poison_memory_region(const volatile void *start, size_t size);
void *__real_arena_alloc(arena *a, size_t count, size_t size);
void *__wrap_arena_alloc(arena *a, size_t count, size_t size);
void *__wrap_arena_copy(arena *a, const void *from, size_t count, size_t size);

void *__wrap_arena_alloc(arena *a, size_t count, size_t size) {
  enum { FENCE_BYTES = 16 };
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
    return __real_arena_alloc(a, count, size);
  char *memory = __real_arena_alloc(a, bytes + FENCE_BYTES, 1);
  __asan_poison_memory_region(memory + bytes, FENCE_BYTES);
  return memory;
}

void *__wrap_arena_copy(arena *a, const void *from, size_t count, size_t size) {
  void *copy = __wrap_arena_alloc(a, count, size);
  return count && size ? memcpy(copy, from, count * size) : copy;
}
