/* The order of a tensor's elements in memory, as a permutation of its indices' digits. */
#pragma once

#include "base/bytes.h"
#include "base/type.h"

enum { MAX_DIGITS = 48 };

/* The digit (index[dimension] / divisor) % extent. */
typedef struct digit {
  int dimension;
  int64_t divisor, extent;
} digit;

/* Memory is row-major over the digits. Those of one dimension, sorted by divisor, form a mixed
 * radix: the first divisor is 1, each next one is the last divisor times its extent, and together
 * they cover the dimension, perhaps with room to spare. No digits at all means plain row-major. */
typedef struct layout {
  int count;
  const digit *digits;
} layout;

/* Elements in memory, the spare room included. */
int64_t layout_elements(const layout *l, const shape *s);

/* Copies a row-major tensor into the layout, with zeros in the spare room. */
void layout_pack(const layout *l, const shape *s, size_t element_size, const void *from, void *to);

void layout_write(writer *w, const layout *l);
layout layout_read(reader *r);
/* Whether the digits are such a mixed radix for this shape, within MAX_ELEMENTS. */
bool layout_fits(const layout *l, const shape *s);
bool layout_equal(const layout *x, const layout *y);
