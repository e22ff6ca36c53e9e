/* Stores a target, and reads it back. */
#include "target/target.h"

#include <string.h>

void target_write(writer *w, const target *t) {
  write_string(w, t->name);
  write_u32(w, t->architecture);
  write_u64(w, t->features);
  write_u32(w, (uint32_t)t->vector_bytes);
  write_u32(w, (uint32_t)t->vector_registers);
  write_u32(w, (uint32_t)t->cores);
  for (int level = 0; level < COUNT_OF(t->cache_bytes); level++)
    write_u64(w, (uint64_t)t->cache_bytes[level]);
}

target target_read(reader *r) {
  target t = {0};
  const char *name = read_string(r);
  size_t length = strlen(name);
  if (length >= sizeof t.name)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has a target whose name is too long", r->what);
  memcpy(t.name, name, length + 1);
  t.architecture = (architecture)read_u32(r);
  t.features = read_u64(r);
  t.vector_bytes = (int)read_u32(r);
  t.vector_registers = (int)read_u32(r);
  t.cores = (int)read_u32(r);
  for (int level = 0; level < COUNT_OF(t.cache_bytes); level++)
    t.cache_bytes[level] = (int64_t)read_u64(r);
  return t;
}
