/* Writes a tensor's extents as the command line and exported headers show them. */
#pragma once

#include "base/bytes.h"

#include <inttypes.h>

/* Such as "[1,3,224,224]". The rank may pass MAX_RANK, as that of a .npy file may. */
static inline const char *extents_text(arena *a, uint32_t rank, const int64_t *extents) {
  writer w = {.arena = a};
  write_format(&w, "[");
  for (uint32_t d = 0; d < rank; d++)
    write_format(&w, "%s%" PRId64, d ? "," : "", extents[d]);
  write_format(&w, "]");
  return w.data;
}
