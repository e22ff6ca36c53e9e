/* Turns a reference's values and their slack into the ranges that a candidate's must lie in. */
#include "measure/tolerance.h"

#include "ir/scalar.h"

#include <math.h>

/* A slack this large came from dividing by a zero that is in doubt. */
#define BOUNDLESS 1e290
/* How far below the greatest finite value a result may be when the reference has overflowed. */
#define OVERFLOW_MARGIN 0.01

typedef struct range {
  uint64_t low, high; /* as elements of their type */
} range;

static range range_of(ts_type type, scalar low, scalar high) {
  range r = {0};
  scalar_store(type, &r.low, 0, low);
  scalar_store(type, &r.high, 0, high);
  return r;
}

/* Rounding either end to the nearest leaves out no value of the type that lay between them. */
static range float_range(ts_type type, double low, double high) {
  /* Either zero will do for the other. */
  return range_of(type, (scalar){.real = low == 0 ? -0.0 : low},
                  (scalar){.real = high == 0 ? 0.0 : high});
}

static void expect_float(const expectation *e, int64_t index, double value, double width) {
  double low = value - width, high = value + width;
  if (isnan(value)) {
    range numbers = float_range(e->type, -INFINITY, INFINITY);
    expect_outside(e, index, &numbers.low, &numbers.high);
    return;
  }
  if (isinf(value) && width > 0)
    *(value > 0 ? &low : &high) = copysign(type_greatest(e->type) * (1 - OVERFLOW_MARGIN), value);
  range r = float_range(e->type, low, high);
  expect_between(e, index, &r.low, &r.high);
}

/* Returns false if the range would take in every value. */
static bool expect_integer(const expectation *e, int64_t index, scalar value, double width) {
  bool is_bool = e->type == TS_BOOL;
  if (width >= (is_bool ? 1 : INT8_MAX))
    return false;
  uint64_t steps = (uint64_t)width, bits = (uint64_t)value.integer;
  range r = range_of(e->type, scalar_from_int(e->type, (int64_t)(bits - steps)),
                     scalar_from_int(e->type, (int64_t)(bits + steps)));
  expect_between(e, index, &r.low, &r.high);
  return true;
}

/* Returns whether the element is held to finite values. */
static bool expect(const expectation *e, int64_t index, scalar value, double absolute,
                   double relative) {
  bool bounded = absolute < BOUNDLESS;
  if (bounded && type_is_float(e->type)) {
    double width = absolute + (isfinite(value.real) ? relative * fabs(value.real) : 0);
    bool rounded = absolute > 0 || relative > 0;
    expect_float(e, index, value.real, rounded ? width + type_underflow(e->type) : 0);
    return isfinite(value.real);
  }
  if (bounded && expect_integer(e, index, value, absolute))
    return true;
  expect_anything(e, index);
  return false;
}

static double typical_magnitude(const expectation *e, const void *values) {
  double mean = 0;
  for (int64_t i = 0; i < e->count; i++) {
    double value = scalar_to_double(e->type, scalar_load(e->type, values, i));
    mean += isfinite(value) ? fabs(value) / (double)e->count : 0;
  }
  return mean;
}

static void note_epsilon(const expr *node, void *data) {
  double *coarsest = data;
  if (node->op != OP_LOAD)
    *coarsest = fmax(*coarsest, type_epsilon(node->type));
}

/* An output is no more precise than the narrowest float that was computed on the way. */
static double coarsest_epsilon(const program *p, ts_type output) {
  double coarsest = type_epsilon(output);
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    for (int i = 0; i < s->width; i++)
      expr_visit(s->values[i], note_epsilon, &coarsest);
  return coarsest;
}

int64_t tolerance_apply(const tolerance *t, int output, void *const *buffers,
                        const expectation *e) {
  double epsilon = t->tensors ? 0 : coarsest_epsilon(t->program, e->type);
  bool may_step = t->tensors ? t->tensors[output].absolute : epsilon > 0 && e->type != TS_BOOL;
  if (e->count && !type_is_float(e->type) && !may_step) {
    expect_integers(e, buffers[output]);
    return 0;
  }
  /* With nothing known, half of the digits must agree, and an integer may be a step further off. */
  tensor_slack s = t->tensors ? t->tensors[output] : (tensor_slack){0, sqrt(epsilon)};
  double step = type_is_float(e->type) ? 0 : 1;
  double common = t->tensors ? 0 : step + s.relative * typical_magnitude(e, buffers[output]);
  const double *absolute = s.absolute ? buffers[s.absolute] : NULL;
  int64_t loose = 0;
  for (int64_t i = 0; i < e->count; i++)
    loose += !expect(e, i, scalar_load(e->type, buffers[output], i),
                     absolute ? absolute[i] : common, s.relative);
  return loose;
}
