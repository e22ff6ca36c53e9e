/* Copies a corner of one tensor to the same corner of another, whose extents differ. */
#include "base/box.h"

#include <stdbool.h>
#include <string.h>

void box_copy_by(copier c, int rank, const int64_t *box, size_t element_size, const void *from,
                 const int64_t *from_extents, void *to, const int64_t *to_extents) {
  size_t from_step = element_size, to_step = element_size;
  bool is_whole = true; /* below the first dimension */
  for (int d = 1; d < rank; d++) {
    from_step *= (size_t)from_extents[d];
    to_step *= (size_t)to_extents[d];
    is_whole &= box[d] == from_extents[d] && box[d] == to_extents[d];
  }
  size_t count = rank ? (size_t)box[0] : 1;
  if (is_whole && count && from_step)
    c.copy(c.data, to, from, count * from_step);
  for (size_t i = 0; !is_whole && i < count; i++)
    box_copy_by(c, rank - 1, box + 1, element_size, (const char *)from + i * from_step,
                from_extents + 1, (char *)to + i * to_step, to_extents + 1);
}

static void copy_here(void *unused, void *to, const void *from, size_t bytes) {
  (void)unused;
  memcpy(to, from, bytes);
}

void box_copy(int rank, const int64_t *box, size_t element_size, const void *from,
              const int64_t *from_extents, void *to, const int64_t *to_extents) {
  box_copy_by((copier){copy_here}, rank, box, element_size, from, from_extents, to, to_extents);
}
