/* Makes the random inputs on which a kernel is checked. */
#include "measure/inputs.h"

#include "base/integer.h"
#include "base/random.h"
#include "ir/scalar.h"

/* Logarithms and roots need the second, and the exponential of a long sum needs the third. */
static const struct {
  double low, high;
} ranges[RANGE_COUNT] = {
    [RANGE_SIGNED] = {-1, 1}, [RANGE_POSITIVE] = {0.25, 1.75}, [RANGE_SMALL] = {0.001, 0.03}};

/* Enough to fill the narrowest type, and few enough that wider ones meet in comparisons. */
enum { INTEGER_VALUES = 256 };

/* `extent` is that of the dimension which the expression helps to index, or 0. */
static void find_indices(const expr *e, int64_t extent, const program *p, int64_t *extents) {
  if (!e->reads)
    return;
  bool load = e->op == OP_LOAD;
  if (load)
    extents[e->id] = max64(extents[e->id], extent);
  for (int i = 0; i < e->count; i++)
    find_indices(e->args[i], load ? p->tensors[e->id].shape.extents[i] : extent, p, extents);
}

/* For each tensor, the largest extent that its elements help to index, or 0. */
static const int64_t *indexed_extents(arena *a, const program *p) {
  int64_t *extents = NEW_ARRAY(a, int64_t, p->tensor_count);
  for (int n = p->stage_count - 1; n >= 0; n--)
    for (int i = 0; i < p->stages[n].width; i++)
      find_indices(p->stages[n].values[i], extents[p->stages[n].results[i]], p, extents);
  return extents;
}

static void find_pairs(const expr *e, bool is_pair, bool *pairs) {
  if (e->op == OP_LOAD)
    pairs[e->id] |= is_pair;
  for (int i = 0; e->reads && i < e->count; i++)
    find_pairs(e->args[i], e->op == OP_BF16_DOT || (is_pair && e->op == OP_SELECT && i), pairs);
}

/* For each tensor, whether each f32 stands for two bf16, which must both be sensible. */
static const bool *paired_tensors(arena *a, const program *p) {
  bool *pairs = NEW_ARRAY(a, bool, p->tensor_count);
  for (int n = p->stage_count - 1; n >= 0; n--)
    for (int i = 0; i < p->stages[n].width; i++)
      find_pairs(p->stages[n].values[i], pairs[p->stages[n].results[i]], pairs);
  return pairs;
}

static scalar draw(random_state *r, ts_type type, input_range range, int64_t indexed_extent) {
  double low = ranges[range].low, high = ranges[range].high;
  if (type_is_float(type))
    return (scalar){.real = low + (high - low) * random_unit(r)};
  if (type == TS_BOOL)
    return scalar_from_int(type, random_below(r, 2));
  if (indexed_extent)
    return scalar_from_int(type, random_below(r, indexed_extent));
  if (range != RANGE_SIGNED)
    return scalar_from_int(type, 1 + random_below(r, range == RANGE_SMALL ? 3 : INT8_MAX));
  return scalar_from_int(type,
                         random_below(r, INTEGER_VALUES) + (type_is_signed(type) ? INT8_MIN : 0));
}

void inputs_fill(arena *a, const program *p, input_range range, uint64_t seed,
                 void *const *buffers) {
  const int64_t *extents = indexed_extents(a, p);
  const bool *pairs = paired_tensors(a, p);
  random_state r = {seed};
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    int64_t count = t->role == ROLE_INPUT ? shape_elements(&t->shape) : 0;
    for (int64_t offset = 0; offset < count; offset++) {
      scalar x = draw(&r, t->type, range, extents[i]);
      if (pairs[i])
        x = scalar_binary(OP_BF16_PAIR, t->type, x, draw(&r, t->type, range, 0));
      scalar_store(t->type, buffers[i], offset, x);
    }
  }
}
