/* Copies a corner of one tensor to the same corner of another, whose extents differ. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Copies the first `box` elements along each dimension between row-major tensors that hold them. */
void box_copy(int rank, const int64_t *box, size_t element_size, const void *from,
              const int64_t *from_extents, void *to, const int64_t *to_extents);

typedef struct copier {
  void (*copy)(void *data, void *to, const void *from, size_t bytes);
  void *data;
} copier;
/* The same, for memory that memcpy cannot reach. */
void box_copy_by(copier c, int rank, const int64_t *box, size_t element_size, const void *from,
                 const int64_t *from_extents, void *to, const int64_t *to_extents);
