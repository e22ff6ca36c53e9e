/* A model at every size of its open dimensions, as a few programs that each serve many sizes.
 *
 * A variant's tensors are as large as its sizes ever need, and a size uses only the first elements
 * along each dimension. The others hold anything at all, so reductions mask them. Every number that
 * differs between the sizes is read from an input that has a `by_size` table. */
#pragma once

#include "ir/program.h"
#include "runtime/ranges.h"

typedef struct variant {
  const program *program;
  int rows;         /* its sizes, of which row 0 is the largest */
  bool slides_over; /* whether a window slides along an axis that changes */
} variant;

typedef struct family {
  module_ranges ranges; /* without the module's variants */
  const variant *variants;
  const program *largest; /* as it was made for the last size */
} family;

/* Makes the program for one size of each dimension, in the arena. Large constants should have the
 * same address every time. */
typedef const program *program_maker(arena *a, const int64_t *sizes, void *data);

/* It makes the program for every size, so nothing is assumed about how that depends on them. */
const family *family_create(arena *a, const ts_dim_info *dims, int dim_count, program_maker *make,
                            void *data);
