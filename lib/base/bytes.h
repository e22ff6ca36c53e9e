/* Writes text and little-endian binary data into an arena, and reads binary data back. */
#pragma once

#include "base/arena.h"

/* Starts as {.arena = a}. After any write, `data` has a NUL after its `size` bytes. */
typedef struct writer {
  arena *arena;
  char *data;
  size_t size, capacity;
} writer;

void write_bytes(writer *w, const void *bytes, size_t size);
PRINTF_LIKE(2) void write_format(writer *w, const char *format, ...);
void write_u32(writer *w, uint32_t value);
void write_u64(writer *w, uint64_t value);
void write_f64(writer *w, double value);
/* A 64-bit length, then the bytes. A string is a blob that includes its NUL. */
void write_blob(writer *w, const void *bytes, size_t size);
void write_string(writer *w, const char *text);

/* Reading past the end fails with TS_ERROR_FORMAT and "the <what> is truncated". */
typedef struct reader {
  arena *arena;
  const char *what;
  const uint8_t *data;
  size_t size, position;
} reader;

/* Bytes, blobs and strings point into the reader's data. */
const void *read_bytes(reader *r, size_t size);
uint32_t read_u32(reader *r);
uint64_t read_u64(reader *r);
double read_f64(reader *r);
const void *read_blob(reader *r, size_t *size);
const char *read_string(reader *r);
/* A u32 that counts items of at least `item_bytes` each, refused if they cannot all follow. */
int read_count(reader *r, size_t item_bytes);
