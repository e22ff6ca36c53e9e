/* The arithmetic of abstract expressions, and the test of a part against the goal. */
#include "superopt/abstract.h"

#include <string.h>

/* Twice this still fits. */
enum { MAX_POWER = 100 };

abstraction abstract_atom(int atom) {
  abstraction result = {1};
  result.terms[0].powers[FACTORS_AT + atom] = 1;
  return result;
}

static monomial times(monomial x, const monomial *y) {
  for (int i = 0; i < SYMBOLS; i++)
    x.powers[i] += y->powers[i];
  return x;
}

static bool divides(const monomial *x, const monomial *whole) {
  uint8_t exceeds = 0;
  for (int i = 0; i < SYMBOLS; i++)
    exceeds |= x->powers[i] > whole->powers[i];
  return !exceeds;
}

static bool invert(const abstraction *x, monomial *inverse) {
  static const monomial one;
  *inverse = one;
  memcpy(inverse->powers + DIVISORS_AT, x->terms[0].powers + FACTORS_AT, MAX_ATOMS);
  return x->count == 1 && !memcmp(x->terms[0].powers + DIVISORS_AT, &one, SYMBOLS - DIVISORS_AT);
}

static bool multiply(const abstraction *x, const monomial *y, int count, abstraction *result) {
  monomial most;
  memset(&most, MAX_POWER, sizeof most);
  for (int i = 0; i < x->count; i++)
    for (int j = 0; j < count; j++) {
      monomial product = times(x->terms[i], &y[j]);
      if (result->count == MAX_MONOMIALS || !divides(&product, &most))
        return false;
      result->terms[result->count++] = product;
    }
  return true;
}

bool abstract_step(route_step s, const abstraction *places, abstraction *result) {
  const abstraction *x = &places[s.left], *y = &places[s.right];
  monomial factor = {0};
  result->count = 0;
  for (dim_set rest = s.over; rest; rest &= rest - 1)
    factor.powers[SUMS_AT + __builtin_ctz(rest)] = 1;
  switch (s.kind) {
  case NODE_SUM: return multiply(x, &factor, 1, result);
  case NODE_ADD: return multiply(x, &factor, 1, result) && multiply(y, &factor, 1, result);
  case NODE_DIV: return invert(y, &factor) && multiply(x, &factor, 1, result);
  default: {
    monomial summed[MAX_MONOMIALS];
    for (int j = 0; j < y->count; j++)
      summed[j] = times(y->terms[j], &factor);
    return multiply(x, summed, y->count, result);
  }
  }
}

/* The part's dims, and those of the factors still to come, must be summed later or be the goal's.
 */
static bool leaves_no_dim(const cone *c, const monomial *rest, dim_set dims) {
  for (int atom = 0; atom < c->atom_count; atom++)
    if (rest->powers[FACTORS_AT + atom] || rest->powers[DIVISORS_AT + atom])
      dims |= c->dims[atom];
  for (dims &= ~cone_dims(c); dims; dims &= dims - 1)
    if (!rest->powers[SUMS_AT + __builtin_ctz(dims)])
      return false;
  return true;
}

static bool has_multiple(const abstraction *goal, const abstraction *part, const monomial *rest) {
  uint32_t taken = 0;
  for (int i = 0; i < part->count; i++) {
    monomial wanted = times(part->terms[i], rest);
    int j = 0;
    while (j < goal->count &&
           (taken >> j & 1 || memcmp(&goal->terms[j], &wanted, sizeof wanted) != 0))
      j++;
    if (j == goal->count)
      return false;
    taken |= 1U << j;
  }
  return true;
}

/* Whatever is done to a part multiplies it and adds to it, unless it becomes a divisor. */
bool may_lead_to(const cone *c, const abstraction *goal, const abstraction *part, dim_set dims) {
  monomial inverse;
  bool may_divide = invert(part, &inverse);
  for (const monomial *term = goal->terms; term < goal->terms + goal->count; term++) {
    if (may_divide && divides(&inverse, term))
      return true;
    if (!divides(&part->terms[0], term))
      continue;
    monomial rest = *term;
    for (int i = 0; i < SYMBOLS; i++)
      rest.powers[i] -= part->terms[0].powers[i];
    if (leaves_no_dim(c, &rest, dims) && has_multiple(goal, part, &rest))
      return true;
  }
  return false;
}
