/* Reads a caller's struct that starts with `struct_size`. */
#include "base/sized.h"

#include <string.h>

ts_status sized_read(void *to, uint32_t size, const void *from, const char *name, ts_error *error) {
  memset(to, 0, size);
  if (!from)
    return TS_OK;
  uint32_t given;
  memcpy(&given, from, sizeof given);
  if (given < size)
    return error_set(error, TS_ERROR_INVALID,
                     "%s has a struct_size of %u, which is less than %u; set it to the struct's "
                     "_SIZE macro",
                     name, given, size);
  for (uint32_t i = size; i < given; i++)
    if (((const uint8_t *)from)[i])
      return error_set(error, TS_ERROR_UNSUPPORTED,
                       "%s sets a field that tensorsched %s does not have; leave it zero, or use "
                       "a newer library",
                       name, TS_VERSION);
  memcpy(to, from, size);
  return TS_OK;
}
