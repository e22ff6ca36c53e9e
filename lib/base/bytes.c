/* Writes text and little-endian binary data into an arena, and reads binary data back. */
#include "base/bytes.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "every supported host is little-endian");

static char *extend(writer *w, size_t size) {
  if (w->size + size >= w->capacity) {
    size_t capacity = w->size + size + w->capacity + 64;
    char *data = arena_alloc(w->arena, capacity, 1);
    w->data = w->size ? memcpy(data, w->data, w->size) : data;
    w->capacity = capacity;
  }
  w->size += size;
  return w->data + w->size - size;
}

void write_bytes(writer *w, const void *bytes, size_t size) {
  char *to = extend(w, size);
  if (size)
    memcpy(to, bytes, size);
}

void write_format(writer *w, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *to = extend(w, size);
  va_start(arguments, format);
  (void)vsnprintf(to, size + 1, format, arguments);
  va_end(arguments);
}

void write_u32(writer *w, uint32_t value) { write_bytes(w, &value, sizeof value); }
void write_u64(writer *w, uint64_t value) { write_bytes(w, &value, sizeof value); }
void write_f64(writer *w, double value) { write_bytes(w, &value, sizeof value); }
void write_string(writer *w, const char *text) { write_blob(w, text, strlen(text) + 1); }

void write_blob(writer *w, const void *bytes, size_t size) {
  write_u64(w, size);
  write_bytes(w, bytes, size);
}

static void require(const reader *r, size_t size) {
  if (size > r->size - r->position)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s is truncated", r->what);
}

const void *read_bytes(reader *r, size_t size) {
  require(r, size);
  r->position += size;
  return r->data + r->position - size;
}

uint32_t read_u32(reader *r) {
  uint32_t value;
  memcpy(&value, read_bytes(r, sizeof value), sizeof value);
  return value;
}

uint64_t read_u64(reader *r) {
  uint64_t value;
  memcpy(&value, read_bytes(r, sizeof value), sizeof value);
  return value;
}

double read_f64(reader *r) {
  double value;
  memcpy(&value, read_bytes(r, sizeof value), sizeof value);
  return value;
}

const void *read_blob(reader *r, size_t *size) {
  *size = read_u64(r);
  return read_bytes(r, *size);
}

const char *read_string(reader *r) {
  size_t size;
  const char *text = read_blob(r, &size);
  if (!size || text[size - 1])
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has a string with no end", r->what);
  return text;
}

int read_count(reader *r, size_t item_bytes) {
  uint32_t count = read_u32(r);
  require(r, count > INT_MAX ? SIZE_MAX : count * item_bytes);
  return (int)count;
}
