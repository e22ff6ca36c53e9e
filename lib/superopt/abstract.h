/* Abstract expressions, which forget indices: a sum over a dim is just a factor that names it.
 *
 * The axioms are those of +, * and sums (commutativity, associativity, distributivity), and that a
 * divisor moves as a factor does. Nothing cancels. Under them an expression has a normal form, a
 * bag of monomials, and whether it is part of anything equal to a goal is decided exactly. */
#pragma once

#include "superopt/cone.h"

enum { MAX_MONOMIALS = 16 };
/* Where a monomial has the powers of the atoms, those of the atoms as divisors, and of the sums. */
enum { FACTORS_AT = 0, DIVISORS_AT = MAX_ATOMS, SUMS_AT = 2 * MAX_ATOMS, SYMBOLS = 32 };

typedef struct monomial {
  uint8_t powers[SYMBOLS];
} monomial;

typedef struct abstraction {
  int count;
  monomial terms[MAX_MONOMIALS];
} abstraction;

abstraction abstract_atom(int atom);
/* Gives false if the result is too large, or divides by more than a product of atoms. */
bool abstract_step(route_step s, const abstraction *places, abstraction *result);

/* False only if no expression that equals the goal has a part like this one, which has these dims.
 */
bool may_lead_to(const cone *c, const abstraction *goal, const abstraction *part, dim_set dims);
