/* Stores an image, reads it back, and makes its code executable. */
#include "runtime/image.h"

#include <string.h>
#include <sys/mman.h>

static void map_write(writer *w, const tensor_map *m) {
  write_u32(w, m->source);
  write_u32(w, m->element_bytes);
  write_u64(w, m->offset);
  for (int d = 0; d < MAP_RANK; d++) {
    write_u64(w, m->extents[d]);
    write_u64(w, m->strides[d]);
    write_u32(w, m->box[d]);
  }
}

void image_write(writer *w, const image *i) {
  write_blob(w, i->code, i->code_size);
  write_u64(w, i->text_size);
  write_u64(w, (uint64_t)i->shared_bytes);
  write_u64(w, (uint64_t)i->scratch_bytes);
  write_u32(w, (uint32_t)i->phase_count);
  for (int p = 0; p < i->phase_count; p++) {
    write_u64(w, i->phases[p].entry);
    write_u64(w, (uint64_t)i->phases[p].tasks);
    write_u32(w, i->phases[p].threads);
    write_u32(w, i->phases[p].block_bytes);
  }
  write_u32(w, (uint32_t)i->parameter_count);
  for (int p = 0; p < i->parameter_count; p++)
    layout_write(w, &i->layouts[p]);
  write_u32(w, (uint32_t)i->map_count);
  for (int m = 0; m < i->map_count; m++)
    map_write(w, &i->maps[m]);
}

static int64_t read_below(reader *r, uint64_t limit, const char *field) {
  uint64_t value = read_u64(r);
  if (value >= limit)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has a kernel whose %s is out of range", r->what,
               field);
  return (int64_t)value;
}

static tensor_map map_read(reader *r, int parameter_count) {
  tensor_map m = {read_u32(r)};
  m.element_bytes = read_u32(r);
  m.offset = (uint64_t)read_below(r, MAX_AREA_BYTES + 1, "tensor map");
  for (int d = 0; d < MAP_RANK; d++) {
    m.extents[d] = read_u64(r);
    m.strides[d] = read_u64(r);
    m.box[d] = read_u32(r);
  }
  if (m.source > (uint32_t)parameter_count || (m.element_bytes != 2 && m.element_bytes != 4))
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has a kernel whose tensor map is out of range",
               r->what);
  return m;
}

image image_read(reader *r) {
  image i = {0};
  i.code = read_blob(r, &i.code_size);
  i.text_size = (size_t)read_below(r, i.code_size + 1, "length of instructions");
  i.shared_bytes = read_below(r, MAX_AREA_BYTES + 1, "shared memory");
  i.scratch_bytes = read_below(r, MAX_AREA_BYTES + 1, "scratch memory");

  i.phase_count = read_count(r, sizeof(image_phase));
  image_phase *phases = NEW_ARRAY(r->arena, image_phase, i.phase_count);
  for (int p = 0; p < i.phase_count; p++) {
    phases[p].entry = (uint64_t)read_below(r, i.text_size, "entry point");
    phases[p].tasks = read_below(r, INT64_MAX, "count of tasks");
    phases[p].threads = read_u32(r);
    phases[p].block_bytes = read_u32(r);
  }
  i.phases = phases;

  i.parameter_count = read_count(r, sizeof(uint32_t));
  layout *layouts = NEW_ARRAY(r->arena, layout, i.parameter_count);
  for (int p = 0; p < i.parameter_count; p++)
    layouts[p] = layout_read(r);
  i.layouts = layouts;

  i.map_count = read_count(r, offsetof(tensor_map, box));
  tensor_map *maps = NEW_ARRAY(r->arena, tensor_map, i.map_count);
  for (int m = 0; m < i.map_count; m++)
    maps[m] = map_read(r, i.parameter_count);
  i.maps = maps;
  return i;
}

typedef struct mapping {
  void *start;
  size_t size;
} mapping;

static void unmap(void *object) {
  mapping *m = object;
  munmap(m->start, m->size);
}

const uint8_t *code_map(arena *a, const uint8_t *code, size_t size) {
  mapping *m = NEW(a, mapping);
  m->size = size ? size : 1;
  m->start = mmap(NULL, m->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (m->start == MAP_FAILED)
    arena_fail(a, TS_ERROR_MEMORY, "cannot map %zu bytes of code: %m", size);
  arena_defer(a, unmap, m);
  if (size)
    memcpy(m->start, code, size);
  __builtin___clear_cache(m->start, (char *)m->start + size);
  if (mprotect(m->start, m->size, PROT_READ | PROT_EXEC))
    arena_fail(a, TS_ERROR_UNSUPPORTED, "this process may not make code executable: %m");
  return m->start;
}
