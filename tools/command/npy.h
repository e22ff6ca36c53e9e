/* Reads and writes NumPy's .npy files. */
#pragma once

#include "base/arena.h"

/* Fills `to` in row-major order, or fails unless the file has the input's type and shape. */
void npy_read(arena *a, const char *path, const ts_tensor_info *input, void *to);
void npy_write(arena *a, const char *path, const ts_tensor_info *tensor, const void *from);
