/* The arithmetic of the two fields, and the hashes that stand for other functions. */
#include "superopt/field.h"

#include "base/integer.h"

#include <math.h>

static uint32_t power(uint64_t base, uint64_t exponent, uint64_t modulus) {
  uint64_t result = 1;
  for (; exponent; exponent /= 2, base = base * base % modulus)
    result = exponent % 2 ? result * base % modulus : result;
  return (uint32_t)result;
}

field *field_create(arena *a, int pair, random_state *r) {
  /* Each is twice a prime, plus 1. */
  static const uint64_t primes[FIELD_PAIRS] = {FIELD_P, 2147480927, 2147480327};
  field *f = NEW(a, field);
  f->p = primes[pair];
  f->q = f->p / 2;
  f->key = random_bits(r);
  f->root = power(2 + (uint64_t)random_below(r, (int64_t)f->p - 3), 2, f->p);
  const uint64_t moduli[] = {f->p, f->q};
  for (int which = 0; which < 2; which++) {
    uint64_t modulus = moduli[which], value = power((modulus + 1) / 2, -LEAST_EXPONENT, modulus);
    for (int i = 0; i < EXPONENTS; i++, value = 2 * value % modulus)
      f->twos[i][which] = (uint32_t)value;
  }
  return f;
}

static element from_bits(const field *f, uint64_t bits) {
  return (element){.p = (uint32_t)(bits % f->p), (uint32_t)(mix64(bits) % f->q), .has_q = true};
}

element element_random(const field *f, random_state *r) { return from_bits(f, random_bits(r)); }

static bool is_special(ts_type type, element x) {
  return x.is_known && type_is_float(type) && !isfinite(x.known.real);
}

/* A finite float is a whole number times a power of two, which both fields hold exactly. */
static element in_fields(const field *f, ts_type type, element x) {
  enum { DIGITS = 53 };
  if (!x.is_known)
    return x;
  if (is_special(type, x))
    return from_bits(f, mix64(f->key + (isnan(x.known.real) ? 0 : x.known.real > 0 ? 1 : 2)));
  int exponent = DIGITS;
  int64_t whole = type_is_float(type) ? (int64_t)ldexp(frexp(x.known.real, &exponent), DIGITS)
                                      : x.known.integer;
  const uint32_t *two = f->twos[exponent - DIGITS - LEAST_EXPONENT];
  return (element){.p = (uint32_t)((uint64_t)floor_mod(whole, (int64_t)f->p) * two[0] % f->p),
                   (uint32_t)((uint64_t)floor_mod(whole, (int64_t)f->q) * two[1] % f->q),
                   .has_q = true};
}

/* ---- Operations ---- */

static scalar scalar_result(const field *f, const expr *e, const element *x) {
  bool widens = f->in_doubles && e->op < OP_REINTERPRET;
  ts_type from = widens && type_is_float(e->args[0]->type) ? TS_F64 : e->args[0]->type,
          to = widens && type_is_float(e->type) ? TS_F64 : e->type;
  if (e->count == 2)
    return scalar_binary(e->op, from, x[0].known, x[1].known);
  if (e->op == OP_REINTERPRET)
    return scalar_reinterpret(to, from, x[0].known);
  return e->op == OP_CAST ? scalar_cast(to, from, x[0].known)
                          : scalar_unary(e->op, from, x[0].known);
}

static element computed(field *f, const expr *e, const element *x) {
  element result = element_known(scalar_result(f, e, x));
  ts_type from = e->args[0]->type;
  f->overflowed |=
      is_special(e->type, result) && !is_special(from, x[0]) && !is_special(from, x[e->count - 1]);
  return result;
}

static uint32_t combine(opcode op, uint64_t x, uint64_t y, uint64_t modulus) {
  switch (op) {
  case OP_ADD: return (uint32_t)((x + y) % modulus);
  case OP_SUB: return (uint32_t)((x + modulus - y) % modulus);
  case OP_MUL: return (uint32_t)(x * y % modulus);
  default: return (uint32_t)(x * power(y, modulus - 2, modulus) % modulus);
  }
}

static element arithmetic(field *f, opcode op, element x, element y) {
  bool has_q = x.has_q && y.has_q;
  f->divided_by_zero |= op == OP_DIV && (!y.p || (has_q && !y.q));
  return (element){
      .p = combine(op, x.p, y.p, f->p), has_q ? combine(op, x.q, y.q, f->q) : 0, .has_q = has_q};
}

/* Floats of all widths are the same real numbers, but each type of integer wraps in its own way. */
static uint64_t name_of(const field *f, const expr *e) {
  ts_type to = type_is_float(e->type) && e->op != OP_REINTERPRET ? 0 : e->type;
  ts_type from = type_is_float(e->args[0]->type) && e->op != OP_REINTERPRET ? 0 : e->args[0]->type;
  return mix64(f->key + ((uint64_t)e->op << 16 | (uint64_t)to << 8 | (uint64_t)from));
}

static element hashed(const field *f, const expr *e, const element *x) {
  uint64_t hash = name_of(f, e);
  for (int i = 0; i < e->count; i++)
    hash = mix64(hash + in_fields(f, e->args[i]->type, x[i]).p);
  return from_bits(f, hash);
}

/* The result depends on the terms, and neither on their order nor on their grouping. */
static element folded(const field *f, const expr *e, const element *x) {
  uint64_t bag = 0;
  for (int i = 0; i < 2; i++) {
    bool is_extreme = e->op == OP_MAX || e->op == OP_MIN;
    scalar least = scalar_lowest(e->type), most = scalar_highest(e->type);
    scalar identity = e->op == OP_MAX ? least : e->op == OP_MIN ? most : (scalar){e->op == OP_AND};
    if (x[i].is_known && (is_extreme || e->type == TS_BOOL) &&
        x[i].known.integer == identity.integer)
      return x[1 - i];
    if (x[i].is_known && e->type == TS_BOOL && e->op != OP_XOR)
      return x[i];
    bag += !x[i].is_known && x[i].fold == e->op
               ? x[i].bag
               : mix64(name_of(f, e) + in_fields(f, e->type, x[i]).p);
  }
  element result = from_bits(f, mix64(bag));
  result.bag = bag;
  result.fold = (uint8_t)e->op;
  return result;
}

/* An infinite term outweighs any input, as a mask's does. */
static element with_special(field *f, const expr *e, const element *x) {
  if (e->op != OP_ADD && e->op != OP_SUB)
    return hashed(f, e, x);
  element zero = element_known((scalar){0});
  return computed(f, e, (element[]){x[0].is_known ? x[0] : zero, x[1].is_known ? x[1] : zero});
}

element field_apply(field *f, const expr *e, const element *operands) {
  const element *x = operands;
  ts_type type = e->args[0]->type;
  bool is_real = type_is_float(type) && type_is_float(e->type);
  if (x[0].is_known && (e->count == 1 || x[1].is_known))
    return computed(f, e, x);
  switch (e->op) {
  case OP_CAST:
  case OP_TF32: return is_real || type == e->type ? x[0] : hashed(f, e, x);
  case OP_NEG: return arithmetic(f, OP_SUB, (element){.has_q = true}, x[0]);
  case OP_EXP: return x[0].has_q ? (element){.p = power(f->root, x[0].q, f->p)} : hashed(f, e, x);
  case OP_MIN:
  case OP_MAX:
  case OP_AND:
  case OP_OR:
  case OP_XOR: return folded(f, e, x);
  case OP_DIV:
    if (!is_real || (x[1].is_known && x[1].known.real == 0))
      return hashed(f, e, x);
    __attribute__((fallthrough));
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
    if (is_special(type, x[0]) || is_special(type, x[1]))
      return with_special(f, e, x);
    return arithmetic(f, e->op, in_fields(f, type, x[0]), in_fields(f, type, x[1]));
  default: return hashed(f, e, x);
  }
}

bool elements_agree(const field *f, ts_type type, element x, element y) {
  if (x.is_known && y.is_known && !is_special(type, x))
    return scalar_binary(OP_EQ, type, x.known, y.known).integer;
  return in_fields(f, type, x).p == in_fields(f, type, y).p;
}
