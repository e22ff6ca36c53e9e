/* Random inputs for a program, the outputs that they should give, and the comparison with those. */
#include "support/buffers.h"

#include "ir/interpret.h"
#include "ir/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* As a share of the largest expected magnitude, or of 1 if that is more. */
static const double tolerances[] = {
    [TS_F32] = 1e-4, [TS_F64] = 1e-11, [TS_F16] = 1e-2, [TS_BF16] = 6e-2};

static scalar random_scalar(ts_type type, random_state *r) {
  int64_t kind = random_below(r, 16);
  if (type == TS_BOOL)
    return scalar_from_int(type, kind % 2);
  if (type_is_float(type))
    return scalar_from_double(type, kind < 2 ? (double)random_below(r, 5) / 2 - 1
                                             : 2 * random_unit(r) - 1);
  if (kind == 0)
    return random_below(r, 2) ? scalar_lowest(type) : scalar_highest(type);
  return scalar_from_int(type, kind == 1 ? (int64_t)random_bits(r) : random_below(r, 16) - 3);
}

void *random_elements(arena *a, ts_type type, int64_t count, random_state *r) {
  void *elements = arena_alloc(a, (size_t)count, ts_type_size(type));
  for (int64_t i = 0; i < count; i++)
    scalar_store(type, elements, i, random_scalar(type, r));
  return elements;
}

static void *junk_for(arena *a, const tensor *t) {
  size_t bytes = (size_t)tensor_bytes(t);
  return memset(arena_alloc(a, bytes, 1), type_is_float(t->type) ? 0xff : 0xa5, bytes);
}

void **random_buffers(arena *a, const program *p, random_state *r) {
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count);
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (t->role == ROLE_OUTPUT)
      buffers[i] = junk_for(a, t);
    else if (t->data)
      buffers[i] = arena_copy(a, t->data, (size_t)tensor_bytes(t), 1);
    else if (t->role != ROLE_TEMPORARY)
      buffers[i] = random_elements(a, t->type, shape_elements(&t->shape), r);
  }
  return buffers;
}

void **expected_buffers(arena *a, const program *p, void *const *buffers) {
  void **expected = COPY_ARRAY(a, void *, buffers, p->tensor_count);
  for (int i = 0; i < p->output_count; i++)
    expected[p->outputs[i]] = junk_for(a, &p->tensors[p->outputs[i]]);
  interpret(a, p, expected);
  return expected;
}

static double allowance(const tensor *t, const void *expected) {
  double largest = 1;
  for (int64_t i = 0, count = shape_elements(&t->shape); i < count; i++) {
    double x = scalar_load(t->type, expected, i).real;
    largest = isfinite(x) ? fmax(largest, fabs(x)) : largest;
  }
  return largest * tolerances[t->type];
}

static bool is_close(double x, double y, double slack) {
  return x == y || fabs(x - y) <= slack || (isnan(x) && isnan(y));
}

const char *buffer_difference(arena *a, const tensor *t, const void *actual, const void *expected) {
  double slack = type_is_float(t->type) ? allowance(t, expected) : 0;
  /* A bool must be written as exactly 0 or 1. */
  ts_type type = t->type == TS_BOOL ? TS_U8 : t->type;
  for (int64_t i = 0, count = shape_elements(&t->shape); i < count; i++) {
    scalar x = scalar_load(type, actual, i), y = scalar_load(type, expected, i);
    if (type_is_float(type) ? !is_close(x.real, y.real, slack) : x.integer != y.integer)
      return arena_format(a, "element %" PRId64 " of %s%s is %s, but should be %s", i, t->name,
                          shape_text(a, &t->shape), expr_text(a, expr_scalar(a, type, x), NULL),
                          expr_text(a, expr_scalar(a, type, y), NULL));
  }
  return NULL;
}

const char *output_difference(arena *a, const program *p, void *const *actual,
                              void *const *expected) {
  const char *difference = NULL;
  for (int i = 0; !difference && i < p->output_count; i++) {
    int id = p->outputs[i];
    difference = buffer_difference(a, &p->tensors[id], actual[id], expected[id]);
  }
  return difference;
}
