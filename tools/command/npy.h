/* Reads and writes NumPy's .npy files. */
#pragma once

#include "base/arena.h"

typedef struct npy_file {
  const char *path;
  const void *bytes;
  size_t size;
  const int64_t *shape;
  uint32_t rank;
} npy_file;

npy_file npy_open(arena *a, const char *path);
/* The same, for a file whose bytes are at hand. */
npy_file npy_parse(arena *a, const char *path, const void *bytes, size_t size);
/* Fills `to` in row-major order, or fails unless the file has the input's type and shape. */
void npy_read(arena *a, const npy_file *file, const ts_tensor_info *input, void *to);
void npy_write(arena *a, const char *path, const ts_tensor_info *tensor, const void *from);
