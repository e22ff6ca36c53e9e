/* The part of a module that lets its dimensions change from run to run. */
#pragma once

#include "base/bytes.h"

/* Of all the dimensions together. */
enum { MAX_SIZES = 1 << 14, MAX_VARIANTS = 64 };

/* The launches for several sizes. They keep each tensor in the shape that holds the largest. */
typedef struct module_variant {
  int first_launch, launch_count;
  /* For each input and then each output, the workspace tensor that stands in for it; or -1 if the
   * launches use the caller's. */
  const int *stand_ins;
} module_variant;

/* One choice of a size for each dimension. */
typedef struct module_size {
  int variant;
  int row;                /* of the values by size */
  const int64_t *extents; /* of the inputs and then the outputs, end to end */
} module_size;

/* With no dimensions, it has nothing else either. */
typedef struct module_ranges {
  const ts_dim_info *dims;
  int dim_count;
  const module_variant *variants;
  int variant_count;
  const module_size *sizes; /* row-major over the dimensions, so the largest is last */
  int size_count;
  int port_count, extent_count; /* the lengths of `stand_ins` and of `extents` */
} module_ranges;

/* The number of sizes, or -1 if a range is empty or negative, or if there are over MAX_SIZES. */
int count_sizes(const ts_dim_info *dims, int dim_count);
/* Writes the value of each dimension at size number `index`. */
void size_values(const ts_dim_info *dims, int dim_count, int index, int64_t *values);

void ranges_write(writer *w, const module_ranges *ranges);
module_ranges ranges_read(reader *r);
