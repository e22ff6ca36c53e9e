/* Frames a .tsm file: a header, the sections that it checksums, and the constants. */
#include "runtime/format.h"

#include "base/integer.h"
#include "base/pages.h"
#include "runtime/parts.h"
#include "runtime/sections.h"

#include <inttypes.h>
#include <string.h>

/* The analyzer would follow xxHash's path for a null input, which only an assertion closes. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

enum { FORMAT_VERSION = 1 };

/* As in PNG, the odd bytes catch a transfer that treats the file as text. */
static const uint8_t magic[8] = {0x89, 'T', 'S', 'M', '\r', '\n', 0x1a, '\n'};

typedef struct header {
  uint8_t magic[sizeof magic];
  uint32_t version, reserved;
  uint64_t checksum; /* from the next field up to the constants */
  uint64_t constants_offset, size;
} header;

uint64_t checksum_of(const void *bytes, size_t size) { return XXH64(bytes, size, 0); }

static uint64_t checksum(const uint8_t *bytes, size_t constants_offset) {
  size_t start = offsetof(header, constants_offset);
  return checksum_of(bytes + start, constants_offset - start);
}

static size_t padded_bytes(const module_value *v) {
  return (size_t)round_up(value_bytes(v), BUFFER_ALIGNMENT);
}

/* Gives each constant its offset, and returns their size in all. */
static size_t place_constants(arena *a, module_parts *parts) {
  module_value *values = COPY_ARRAY(a, module_value, parts->values, parts->value_count);
  size_t size = 0;
  for (module_value *v = values; v < values + parts->value_count; v++) {
    if (!value_is_stored(v))
      continue;
    if (!v->data && shape_elements(&v->shape))
      arena_fail(a, TS_ERROR_INVALID, "cannot make the module: value %td has no data", v - values);
    v->offset = (int64_t)size;
    size += padded_bytes(v);
    if (size > MAX_AREA_BYTES)
      arena_fail(a, TS_ERROR_LIMIT, "a module may have %" PRId64 " bytes of constants",
                 MAX_AREA_BYTES);
  }
  parts->values = values;
  return size;
}

static void pack_constants(const module_parts *parts, uint8_t *constants) {
  for (int i = 0; i < parts->value_count; i++) {
    const module_value *v = &parts->values[i];
    if (!value_is_stored(v))
      continue;
    size_t bytes = (size_t)value_bytes(v);
    layout_pack(&v->layout, &v->shape, ts_type_size(v->type), v->data, constants + v->offset);
    memset(constants + v->offset + bytes, 0, padded_bytes(v) - bytes);
  }
}

const uint8_t *format_write(arena *a, const module_parts *parts, size_t *size) {
  const char *fault = parts_fault(a, parts);
  if (fault)
    arena_fail(a, TS_ERROR_INVALID, "cannot make the module: %s", fault);
  module_parts placed = *parts;
  size_t constants_size = place_constants(a, &placed);
  writer sections = {.arena = a};
  sections_write(&sections, &placed);

  header h = {.version = FORMAT_VERSION};
  memcpy(h.magic, magic, sizeof magic);
  h.constants_offset = (uint64_t)round_up((int64_t)(sizeof h + sections.size), BUFFER_ALIGNMENT);
  h.size = *size = h.constants_offset + constants_size;
  uint8_t *bytes = memset(pages_alloc(a, h.size), 0, h.constants_offset);
  memcpy(bytes, &h, sizeof h);
  memcpy(bytes + sizeof h, sections.data, sections.size);
  h.checksum = checksum(bytes, h.constants_offset);
  memcpy(bytes, &h, sizeof h);
  pack_constants(&placed, bytes + h.constants_offset);
  return bytes;
}

static header read_header(reader *r) {
  arena *a = r->arena;
  if (!r->size)
    arena_fail(a, TS_ERROR_FORMAT, "the module is empty");
  if (memcmp(r->data, magic, r->size < sizeof magic ? r->size : sizeof magic) != 0)
    arena_fail(a, TS_ERROR_FORMAT,
               "this is not a tensorsched module; `tensorsched tune` makes one");
  header h;
  memcpy(&h, read_bytes(r, sizeof h), sizeof h);
  if (h.version > FORMAT_VERSION)
    arena_fail(a, TS_ERROR_FORMAT,
               "the module has format version %u, and this tensorsched reads up to version %d; "
               "upgrade it, or tune the model again",
               h.version, FORMAT_VERSION);
  if (h.size > r->size)
    arena_fail(a, TS_ERROR_FORMAT, "the module is truncated: it has %zu of its %" PRIu64 " bytes",
               r->size, h.size);
  if (h.size < r->size)
    arena_fail(a, TS_ERROR_FORMAT, "the module is damaged: it has %zu bytes, and not %" PRIu64,
               r->size, h.size);
  if (!h.version || h.reserved || h.constants_offset < sizeof h || h.constants_offset > h.size ||
      h.constants_offset % BUFFER_ALIGNMENT)
    arena_fail(a, TS_ERROR_FORMAT, "the module is damaged: its header is impossible");
  if (h.checksum != checksum(r->data, h.constants_offset))
    arena_fail(a, TS_ERROR_FORMAT, "the module is damaged: its checksum does not match");
  return h;
}

static const char *constants_fault(arena *a, const module_parts *parts, size_t size) {
  for (int i = 0; i < parts->value_count; i++) {
    const module_value *v = &parts->values[i];
    if (value_is_stored(v) && (size_t)(v->offset + value_bytes(v)) > size)
      return arena_format(a, "value %d lies past its end", i);
  }
  return NULL;
}

module_parts format_read(arena *a, const uint8_t *bytes, size_t size, size_t *constants_offset) {
  reader r = {.arena = a, .what = "module", .data = bytes, .size = size};
  *constants_offset = read_header(&r).constants_offset;
  r.size = *constants_offset;
  module_parts parts = sections_read(&r);
  const char *fault = parts_fault(a, &parts);
  if (!fault)
    fault = constants_fault(a, &parts, size - *constants_offset);
  if (fault)
    arena_fail(a, TS_ERROR_FORMAT, "the module is damaged: %s", fault);
  return parts;
}
