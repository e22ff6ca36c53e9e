/* Interprets two programs on the same random inputs, small and large, and compares the outputs. */
#include "superopt/witness.h"

#include "ir/interpret.h"
#include "ir/scalar.h"
#include "measure/inputs.h"

#include <math.h>

/* Of an output's largest value: far more than another order of the same roundings explains. */
static const double SHARE = 1e-3, SHARE_OF_HALVES = 5e-2;

static const struct trial {
  input_range range;
  double scale;
} trials[] = {{RANGE_SIGNED, 1}, {RANGE_POSITIVE, 1}, {RANGE_SMALL, 1}, {RANGE_SIGNED, 100}};

static void **port_buffers(arena *a, const program *p) {
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    if (p->tensors[t].role == ROLE_INPUT || p->tensors[t].role == ROLE_OUTPUT)
      buffers[t] = arena_alloc(a, (size_t)tensor_bytes(&p->tensors[t]), 1);
  return buffers;
}

static double value_at(const tensor *t, const void *elements, int64_t offset) {
  return scalar_to_double(t->type, scalar_load(t->type, elements, offset));
}

static void draw_inputs(arena *a, const pairing *both, void **buffers[2], struct trial trial,
                        uint64_t seed) {
  inputs_fill(a, both->sides[0], trial.range, seed, buffers[0]);
  for (int i = 0; i < both->inputs.count; i++) {
    const tensor *t = port_tensor(both, &both->inputs, i);
    void *data = buffers[1][both->inputs.tensors[1][i]] = buffers[0][both->inputs.tensors[0][i]];
    for (int64_t n = type_is_float(t->type) ? shape_elements(&t->shape) : 0; n--;)
      scalar_store(t->type, data, n, (scalar){.real = trial.scale * value_at(t, data, n)});
  }
}

/* The first element that differs, or -1. */
static int64_t first_difference(const tensor *t, void *const sides[2], double share,
                                bool only_overflow) {
  int64_t count = shape_elements(&t->shape);
  double largest = 0;
  for (int64_t n = 0; n < count; n++)
    largest = isfinite(value_at(t, sides[0], n)) ? fmax(largest, fabs(value_at(t, sides[0], n)))
                                                 : largest;
  for (int64_t n = 0; n < count; n++) {
    double x = value_at(t, sides[0], n), y = value_at(t, sides[1], n);
    bool differs = type_is_float(t->type) ? fabs(x - y) > share * largest || !isnan(x) != !isnan(y)
                                          : scalar_load(t->type, sides[0], n).integer !=
                                                scalar_load(t->type, sides[1], n).integer;
    if (only_overflow ? !isfinite(x) != !isfinite(y) : differs)
      return n;
  }
  return -1;
}

static double share_for(const pairing *both) {
  for (int side = 0; side < 2; side++)
    for (int t = 0; t < both->sides[side]->tensor_count; t++)
      if (type_is_half(both->sides[side]->tensors[t].type))
        return SHARE_OF_HALVES;
  return SHARE;
}

static witness compare_outputs(const pairing *both, void **buffers[2], bool only_overflow) {
  double share = share_for(both);
  for (int i = 0; i < both->outputs.count; i++) {
    const tensor *t = port_tensor(both, &both->outputs, i);
    void *sides[] = {buffers[0][both->outputs.tensors[0][i]],
                     buffers[1][both->outputs.tensors[1][i]]};
    int64_t offset = first_difference(t, sides, share, only_overflow);
    if (offset >= 0)
      return (witness){i, offset, {value_at(t, sides[0], offset), value_at(t, sides[1], offset)}};
  }
  return (witness){-1};
}

witness find_witness(arena *a, const pairing *both, uint64_t seed, bool only_overflow) {
  void **buffers[] = {port_buffers(a, both->sides[0]), port_buffers(a, both->sides[1])};
  arena *scratch = arena_child(a);
  witness found = {-1};
  for (int i = 0; i < COUNT_OF(trials) && found.output < 0; i++) {
    if (trials[i].scale > 1 && !only_overflow) /* there, rounding alone may differ by any share */
      continue;
    draw_inputs(scratch, both, buffers, trials[i], seed + (uint64_t)i);
    for (int side = 0; side < 2; side++)
      interpret(scratch, both->sides[side], buffers[side]);
    found = compare_outputs(both, buffers, only_overflow);
    arena_release(scratch);
  }
  found.inputs = NEW_ARRAY(a, void *, both->inputs.count);
  for (int i = 0; i < both->inputs.count; i++)
    found.inputs[i] = buffers[0][both->inputs.tensors[0][i]];
  return found;
}
