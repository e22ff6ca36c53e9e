/* Reads a caller's struct that starts with `struct_size`. */
#pragma once

#include "base/error.h"

/* Copies the `size` bytes that this version knows, which is the struct's _SIZE macro, or zeroes
 * them if `from` is null. A smaller struct is refused, and so is a larger one that sets a field
 * beyond them. `name` is the struct's, for the message. */
ts_status sized_read(void *to, uint32_t size, const void *from, const char *name, ts_error *error);

typedef struct destructor {
  void (*destroy)(void *user);
  void *user;
} destructor;

/* A struct that is refused for any other reason than being too short still has its destructor. */
#define DESTRUCTOR_OF(object, size)                                                                \
  ((object) && (object)->struct_size >= (size) ? (destructor){(object)->destroy, (object)->user}   \
                                               : (destructor){0})
