/* Interprets two programs on the same random inputs, plain and extreme, and compares the outputs.
 */
#include "superopt/witness.h"

#include "ir/interpret.h"
#include "ir/scalar.h"
#include "measure/inputs.h"
#include "superopt/evaluate.h"

#include <math.h>

/* Of an output's largest value: far more than another order of the same roundings explains. Halves
 * need the second, and so do extreme inputs, which magnify the rounding of constants. */
static const double SHARE = 1e-3, COARSE_SHARE = 5e-2;

typedef struct trial {
  input_range range;
  double scale;
  bool has_ties; /* its values are -1, 0 and 1 */
} trial;

/* Extreme inputs meet clips, finite masks and epsilons. An f16 holds them all. */
enum { PLAIN_TRIALS = 3 };
static const trial trials[] = {
    {RANGE_SIGNED, 1},     {RANGE_POSITIVE, 1},  {RANGE_SMALL, 1},         {RANGE_SIGNED, 100},
    {RANGE_SIGNED, 30000}, {RANGE_SIGNED, 1e-5}, {RANGE_SIGNED, 1.5, true}};

typedef struct hunt {
  const pairing *both;
  bool are_equal; /* as functions of real numbers */
  void **buffers[2];
  double share;
} hunt;

static void **port_buffers(arena *a, const program *p) {
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    if (p->tensors[t].role == ROLE_INPUT || p->tensors[t].role == ROLE_OUTPUT)
      buffers[t] = arena_alloc(a, (size_t)tensor_bytes(&p->tensors[t]), 1);
  return buffers;
}

static scalar for_trial(const trial *how, ts_type type, scalar x) {
  if (!type_is_float(type))
    return (scalar){how->has_ties ? x.integer % 2 : x.integer};
  return (scalar){.real = how->has_ties ? round(how->scale * x.real) : how->scale * x.real};
}

static void draw_inputs(arena *a, const hunt *h, const trial *how, uint64_t seed) {
  const ports *inputs = &h->both->inputs;
  inputs_fill(a, h->both->sides[0], how->range, seed, h->buffers[0]);
  for (int i = 0; i < inputs->count; i++) {
    const tensor *t = port_tensor(h->both, inputs, i);
    void *data = h->buffers[1][inputs->tensors[1][i]] = h->buffers[0][inputs->tensors[0][i]];
    for (int64_t n = shape_elements(&t->shape); n--;)
      scalar_store(t->type, data, n, for_trial(how, t->type, scalar_load(t->type, data, n)));
  }
}

/* ---- Outcomes ---- */

/* For each side, the elements of its tensors. */
typedef struct outcome {
  element **sides[2];
  bool overflowed;
} outcome;

static outcome read_ports(arena *a, const hunt *h, const ports *list) {
  outcome o = {0};
  for (int side = 0; side < 2; side++) {
    o.sides[side] = NEW_ARRAY(a, element *, h->both->sides[side]->tensor_count);
    for (int i = 0; i < list->count; i++) {
      const tensor *t = port_tensor(h->both, list, i);
      int number = list->tensors[side][i];
      int64_t count = shape_elements(&t->shape);
      element *elements = o.sides[side][number] = NEW_ARRAY(a, element, count);
      for (int64_t n = 0; n < count; n++)
        elements[n] = element_known(scalar_load(t->type, h->buffers[side][number], n));
    }
  }
  return o;
}

static outcome in_own_types(arena *a, const hunt *h) {
  for (int side = 0; side < 2; side++)
    interpret(a, h->both->sides[side], h->buffers[side]);
  return read_ports(a, h, &h->both->outputs);
}

static outcome in_doubles(arena *a, const hunt *h) {
  field *f = NEW(a, field);
  f->in_doubles = true;
  outcome o = read_ports(a, h, &h->both->inputs);
  for (int side = 0; side < 2; side++)
    field_evaluate(a, f, h->both->sides[side], o.sides[side]);
  o.overflowed = f->overflowed;
  return o;
}

/* ---- Comparing ---- */

typedef struct comparison {
  const element *x, *y;
  bool is_float;
  double allowed;
} comparison;

static comparison compare_output(const hunt *h, const outcome *o, int output) {
  const ports *outputs = &h->both->outputs;
  const tensor *t = port_tensor(h->both, outputs, output);
  comparison c = {o->sides[0][outputs->tensors[0][output]],
                  o->sides[1][outputs->tensors[1][output]], type_is_float(t->type)};
  for (int64_t n = c.is_float ? shape_elements(&t->shape) : 0; n--;)
    if (isfinite(c.x[n].known.real))
      c.allowed = fmax(c.allowed, h->share * fabs(c.x[n].known.real));
  return c;
}

static bool differs(const comparison *c, int64_t n, bool only_overflow) {
  if (!c->is_float)
    return !only_overflow && c->x[n].known.integer != c->y[n].known.integer;
  double x = c->x[n].known.real, y = c->y[n].known.real;
  return only_overflow ? !isfinite(x) != !isfinite(y)
                       : fabs(x - y) > c->allowed || !isnan(x) != !isnan(y);
}

/* The first element that differs in both outcomes. */
static witness common_difference(const hunt *h, const outcome *own, const outcome *other,
                                 bool only_overflow) {
  for (int i = 0; i < h->both->outputs.count; i++) {
    const tensor *t = port_tensor(h->both, &h->both->outputs, i);
    comparison c = compare_output(h, own, i), d = compare_output(h, other, i);
    for (int64_t n = 0, count = shape_elements(&t->shape); n < count; n++)
      if (differs(&c, n, only_overflow) && differs(&d, n, only_overflow))
        return (witness){
            i,
            n,
            {scalar_to_double(t->type, c.x[n].known), scalar_to_double(t->type, c.y[n].known)}};
  }
  return (witness){-1};
}

/* On extreme inputs, rounding alone may part equal programs by any share, and f64 may overflow. */
static witness try_inputs(arena *a, const hunt *h, bool are_extreme) {
  outcome own = in_own_types(a, h);
  witness found = common_difference(h, &own, &own, h->are_equal && are_extreme);
  if (h->are_equal || found.output < 0)
    return found;
  outcome wide = in_doubles(a, h);
  return are_extreme && wide.overflowed ? (witness){-1} : common_difference(h, &own, &wide, false);
}

static bool has_halves(const pairing *both) {
  for (int side = 0; side < 2; side++)
    for (int t = 0; t < both->sides[side]->tensor_count; t++)
      if (type_is_half(both->sides[side]->tensors[t].type))
        return true;
  return false;
}

static witness find_witness(arena *a, const pairing *both, uint64_t seed, bool are_equal) {
  hunt h = {both, are_equal, {port_buffers(a, both->sides[0]), port_buffers(a, both->sides[1])}};
  arena *scratch = arena_child(a);
  witness found = {-1};
  for (int i = 0; i < (are_equal ? PLAIN_TRIALS + 1 : COUNT_OF(trials)) && found.output < 0; i++) {
    h.share = i >= PLAIN_TRIALS || has_halves(both) ? COARSE_SHARE : SHARE;
    draw_inputs(scratch, &h, &trials[i], seed + (uint64_t)i);
    found = try_inputs(scratch, &h, i >= PLAIN_TRIALS);
    arena_release(scratch);
  }
  found.inputs = NEW_ARRAY(a, void *, both->inputs.count);
  for (int i = 0; i < both->inputs.count; i++)
    found.inputs[i] = h.buffers[0][both->inputs.tensors[0][i]];
  return found;
}

witness find_instability(arena *a, const pairing *both, uint64_t seed) {
  return find_witness(a, both, seed, true);
}

witness find_difference(arena *a, const pairing *both, uint64_t seed) {
  return find_witness(a, both, seed, false);
}
