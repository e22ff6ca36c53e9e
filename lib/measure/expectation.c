/* Poisons outputs, and tests their elements against arcs of accepted values. */
#include "measure/expectation.h"

#include "base/pages.h"

#include <inttypes.h>
#include <string.h>

/* The loops over a whole output are compiled once for each width, with these inlined. */
#define INLINE static inline __attribute__((always_inline))

/* How a type's bit patterns map to places on the circle. */
typedef struct circle {
  size_t width;
  bool is_float;
} circle;

static circle circle_of(ts_type type) { return (circle){ts_type_size(type), type_is_float(type)}; }

INLINE uint64_t last_place(circle c) { return UINT64_MAX >> (64 - 8 * c.width); }

INLINE uint64_t get(circle c, const void *array, int64_t index) {
  uint64_t bits = 0;
  memcpy(&bits, (const char *)array + (size_t)index * c.width, c.width);
  return bits;
}

INLINE void put(circle c, void *array, int64_t index, uint64_t bits) {
  memcpy((char *)array + (size_t)index * c.width, &bits, c.width);
}

/* Negative floats are stored in descending order, so theirs is reversed. To do that twice changes
 * nothing, so this also turns a place into its bits. */
INLINE uint64_t place_of(circle c, uint64_t bits) {
  uint64_t negative = c.is_float ? bits >> (8 * c.width - 1) : 0;
  return bits ^ (-negative & (last_place(c) >> 1));
}

INLINE bool on_arc(circle c, const expectation *e, int64_t index, uint64_t bits) {
  return ((place_of(c, bits) - get(c, e->starts, index)) & last_place(c)) <=
         get(c, e->spans, index);
}

INLINE uint64_t poison_of(circle c, const expectation *e, int64_t index) {
  if (!on_arc(c, e, index, last_place(c)))
    return last_place(c);
  return place_of(c, (get(c, e->starts, index) - 1) & last_place(c));
}

expectation expectation_create(arena *a, ts_type type, int64_t count) {
  size_t bytes = (size_t)count * ts_type_size(type);
  return (expectation){type, count, pages_alloc(a, bytes), pages_alloc(a, bytes)};
}

static void set_arc(circle c, const expectation *e, int64_t index, uint64_t first, uint64_t last) {
  put(c, e->starts, index, first);
  put(c, e->spans, index, last - first);
}

void expect_between(const expectation *e, int64_t index, const void *low, const void *high) {
  circle c = circle_of(e->type);
  set_arc(c, e, index, place_of(c, get(c, low, 0)), place_of(c, get(c, high, 0)));
}

void expect_outside(const expectation *e, int64_t index, const void *low, const void *high) {
  circle c = circle_of(e->type);
  set_arc(c, e, index, place_of(c, get(c, high, 0)) + 1, place_of(c, get(c, low, 0)) - 1);
}

void expect_anything(const expectation *e, int64_t index) {
  set_arc(circle_of(e->type), e, index, 0, UINT64_MAX);
}

void expect_integers(const expectation *e, const void *elements) {
  size_t bytes = (size_t)e->count * ts_type_size(e->type);
  memcpy(e->starts, elements, bytes);
  memset(e->spans, 0, bytes);
}

bool expectation_accepts(const expectation *e, int64_t index, const void *element) {
  circle c = circle_of(e->type);
  return on_arc(c, e, index, get(c, element, 0));
}

INLINE void poison_all(circle c, expectation e, void *elements) {
  for (int64_t i = 0; i < e.count; i++)
    put(c, elements, i, poison_of(c, &e, i));
}

void expectation_poison(const expectation *e, void *elements) {
  circle c = circle_of(e->type);
  switch (c.width) {
  case 1: poison_all((circle){1, false}, *e, elements); break;
  case 2: poison_all((circle){2, c.is_float}, *e, elements); break;
  case 4: poison_all((circle){4, c.is_float}, *e, elements); break;
  default: poison_all((circle){8, c.is_float}, *e, elements); break;
  }
}

INLINE int64_t count_accepted(circle c, const expectation *e, const void *elements) {
  int64_t accepted = 0;
  for (int64_t i = 0; i < e->count; i++)
    accepted += on_arc(c, e, i, get(c, elements, i));
  return accepted;
}

static int64_t count_wrong(circle c, const expectation *e, const void *elements) {
  switch (c.width) {
  case 1: return e->count - count_accepted((circle){1, false}, e, elements);
  case 2: return e->count - count_accepted((circle){2, c.is_float}, e, elements);
  case 4: return e->count - count_accepted((circle){4, c.is_float}, e, elements);
  default: return e->count - count_accepted((circle){8, c.is_float}, e, elements);
  }
}

const char *expectation_check(arena *a, const expectation *e, const char *name,
                              const fence *output) {
  if (!fence_intact(output))
    return arena_format(a, "the kernel wrote outside its output \"%s\"", name);
  circle c = circle_of(e->type);
  int64_t wrong = count_wrong(c, e, output->data), first = 0;
  if (!wrong)
    return NULL;
  while (first < e->count - 1 && on_arc(c, e, first, get(c, output->data, first)))
    first++;
  bool poisoned = get(c, output->data, first) == poison_of(c, e, first);
  return arena_format(a,
                      "%" PRId64 " of the %" PRId64 " elements of \"%s\" are wrong, first at "
                      "offset %" PRId64 "%s",
                      wrong, e->count, name, first, poisoned ? ", which holds poison" : "");
}
