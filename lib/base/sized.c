/* Reads and writes a caller's struct that starts with `struct_size`. */
#include "base/sized.h"

#include <string.h>

static uint32_t size_of(const void *object) {
  uint32_t size;
  memcpy(&size, object, sizeof size);
  return size;
}

static ts_status refuse_short(sized_type type, uint32_t given, ts_error *error) {
  return error_set(error, TS_ERROR_INVALID,
                   "%s has a struct_size of %u, which is less than %u; set it to the struct's "
                   "_SIZE macro",
                   type.name, given, type.least);
}

ts_status sized_read(void *to, sized_type type, const void *from, ts_error *error) {
  memset(to, 0, type.size);
  if (!from)
    return TS_OK;
  uint32_t given = size_of(from);
  if (given < type.least)
    return refuse_short(type, given, error);
  for (uint32_t i = type.size; i < given; i++)
    if (((const uint8_t *)from)[i])
      return error_set(error, TS_ERROR_UNSUPPORTED,
                       "%s sets a field that tensorsched %s does not have; leave it zero, or use "
                       "a newer library",
                       type.name, TS_VERSION);
  memcpy(to, from, given < type.size ? given : type.size);
  memcpy(to, &type.size, sizeof type.size); /* the copy may be read as a caller's in its turn */
  return TS_OK;
}

ts_status sized_write(void *to, sized_type type, const void *from, ts_error *error) {
  uint32_t given = size_of(to), filled = given < type.size ? given : type.size;
  if (given < type.least)
    return refuse_short(type, given, error);
  memcpy(to, from, filled);
  memcpy(to, &filled, sizeof filled);
  return TS_OK;
}
