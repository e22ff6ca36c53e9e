/* The order of a tensor's elements in memory, as a permutation of its indices' digits. */
#include "base/layout.h"

#include "base/integer.h"

#include <string.h>

int64_t layout_elements(const layout *l, const shape *s) {
  if (!l->count)
    return shape_elements(s);
  int64_t product = 1;
  for (int i = 0; i < l->count; i++)
    product *= l->digits[i].extent;
  return product;
}

/* A digit of extent 1 is always 0, so it may stand anywhere in the radix. */
static bool covers_dimension(const layout *l, int dimension, int64_t extent) {
  int unplaced = 0;
  for (int i = 0; i < l->count; i++)
    unplaced += l->digits[i].dimension == dimension && l->digits[i].extent != 1;
  int64_t covered = 1;
  for (; unplaced; unplaced--) {
    const digit *next = l->digits, *end = l->digits + l->count;
    while (next < end &&
           (next->dimension != dimension || next->extent == 1 || next->divisor != covered))
      next++;
    if (next == end)
      return false;
    covered *= next->extent;
  }
  return covered >= extent;
}

bool layout_fits(const layout *l, const shape *s) {
  if (l->count < 0 || l->count > MAX_DIGITS || shape_elements(s) < 0)
    return false;
  int64_t product = 1;
  for (int i = 0; i < l->count; i++) {
    const digit *d = &l->digits[i];
    if (d->dimension < 0 || d->dimension >= s->rank || d->divisor < 1 || d->extent < 0 ||
        d->extent > MAX_ELEMENTS / product)
      return false;
    product *= max64(d->extent, 1);
  }
  for (int d = 0; l->count && d < s->rank; d++)
    if (!covers_dimension(l, d, s->extents[d]))
      return false;
  return true;
}

bool layout_equal(const layout *x, const layout *y) {
  if (x->count != y->count)
    return false;
  for (int i = 0; i < x->count; i++) {
    const digit *p = &x->digits[i], *q = &y->digits[i];
    if (p->dimension != q->dimension || p->divisor != q->divisor || p->extent != q->extent)
      return false;
  }
  return true;
}

void layout_write(writer *w, const layout *l) {
  write_u32(w, (uint32_t)l->count);
  for (int i = 0; i < l->count; i++) {
    write_u32(w, (uint32_t)l->digits[i].dimension);
    write_u64(w, (uint64_t)l->digits[i].divisor);
    write_u64(w, (uint64_t)l->digits[i].extent);
  }
}

layout layout_read(reader *r) {
  uint32_t count = read_u32(r);
  if (count > MAX_DIGITS)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has a layout of %u digits, and the limit is %d",
               r->what, count, MAX_DIGITS);
  digit *digits = NEW_ARRAY(r->arena, digit, count);
  for (uint32_t i = 0; i < count; i++) {
    digits[i].dimension = (int)read_u32(r);
    digits[i].divisor = (int64_t)read_u64(r);
    digits[i].extent = (int64_t)read_u64(r);
  }
  return (layout){(int)count, digits};
}

/* ---- Packing ----
 *
 * The innermost loop runs over the last digit, and so writes consecutive elements. The others are
 * nested in the source's order, and the last digit is cut into strips of one cache line. A strip
 * thus reads a few rows from end to end, and no line on either side is fetched twice. */

enum { STRIP_BYTES = 64 };

typedef struct pack_loop {
  digit digit;
  int64_t from_stride, to_stride; /* in bytes */
} pack_loop;

typedef struct packing {
  pack_loop loops[MAX_DIGITS];
  int count;
  size_t element_size;
  int64_t room[MAX_RANK]; /* each extent, less what the enclosing loops have added to its index */
} packing;

static inline void gather(char *to, const char *from, int64_t stride, int64_t count, size_t size) {
  for (int64_t i = 0; i < count; i++)
    memcpy(to + i * (int64_t)size, from + i * stride, size);
}

/* With its size known, each copy is one move. */
static void copy_run(char *to, const char *from, int64_t stride, int64_t count, size_t size) {
  if (stride == (int64_t)size) {
    memcpy(to, from, (size_t)count * size);
    return;
  }
  switch (size) {
  case 1: gather(to, from, stride, count, 1); break;
  case 2: gather(to, from, stride, count, 2); break;
  case 4: gather(to, from, stride, count, 4); break;
  case 8: gather(to, from, stride, count, 8); break;
  default: gather(to, from, stride, count, size);
  }
}

static void pack_nest(packing *p, int depth, const char *from, char *to) {
  const pack_loop *loop = &p->loops[depth];
  int64_t *room = &p->room[loop->digit.dimension], whole = *room, divisor = loop->digit.divisor;
  int64_t count = loop->digit.extent;
  if ((count - 1) * divisor >= whole)
    count = ceil_div(whole, divisor);
  if (depth == p->count - 1) {
    copy_run(to, from, loop->from_stride, count, p->element_size);
    return;
  }
  for (int64_t i = 0; i < count; i++, *room -= divisor)
    pack_nest(p, depth + 1, from + i * loop->from_stride, to + i * loop->to_stride);
  *room = whole;
}

static void sort_by_source(pack_loop *loops, int count) {
  for (int i = 1; i < count; i++) {
    pack_loop moved = loops[i];
    int j = i;
    for (; j && loops[j - 1].from_stride < moved.from_stride; j--)
      loops[j] = loops[j - 1];
    loops[j] = moved;
  }
}

static void plan_packing(packing *p, const layout *l, const shape *s) {
  int64_t strides[MAX_RANK], stride = (int64_t)p->element_size;
  for (int d = s->rank - 1; d >= 0; d--) {
    p->room[d] = s->extents[d];
    strides[d] = stride;
    stride *= s->extents[d];
  }
  int64_t to_stride = layout_elements(l, s) * (int64_t)p->element_size;
  for (const digit *d = l->digits; d < l->digits + l->count; d++) {
    to_stride /= d->extent;
    if (d->extent > 1)
      p->loops[p->count++] = (pack_loop){*d, strides[d->dimension] * d->divisor, to_stride};
  }
  sort_by_source(p->loops, p->count - 1);
}

static void pack_strips(packing *p, const char *from, char *to) {
  pack_loop *last = &p->loops[p->count - 1];
  int64_t extent = last->digit.extent, *room = &p->room[last->digit.dimension];
  int64_t strip =
      last->from_stride == last->to_stride ? extent : ceil_div(STRIP_BYTES, last->to_stride);
  for (int64_t first = 0; first < extent && 0 < *room; first += strip) {
    last->digit.extent = min64(strip, extent - first);
    pack_nest(p, 0, from + first * last->from_stride, to + first * last->to_stride);
    *room -= strip * last->digit.divisor;
  }
}

void layout_pack(const layout *l, const shape *s, size_t element_size, const void *from, void *to) {
  int64_t elements = shape_elements(s), places = layout_elements(l, s);
  if (places > elements)
    memset(to, 0, (size_t)places * element_size);
  if (!elements)
    return;
  if (!l->count || elements == 1) {
    memcpy(to, from, (size_t)elements * element_size);
    return;
  }
  packing p = {.element_size = element_size};
  plan_packing(&p, l, s);
  pack_strips(&p, from, to);
}
