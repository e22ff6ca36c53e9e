/* What a program's operations do over a pair of finite fields, Z_P and Z_Q, where Q divides P - 1.
 *
 * Sums, products and quotients are those of both fields. exp(x) is a Q-th root of unity to the
 * power of x's part in Z_Q, so that exp(x + y) is exp(x) * exp(y); its result has no part in Z_Q.
 * Every other operation, a second exp included, is a keyed hash of its operands, and so stands for
 * any function at all. What depends on no input is computed as the interpreter does. */
#pragma once

#include "base/random.h"
#include "ir/scalar.h"

#define FIELD_P UINT64_C(2147481143) /* of the first pair */
enum { FIELD_PAIRS = 3 };

typedef struct element {
  union {
    scalar known;
    uint64_t bag; /* the sum of the hashes of what `fold` has merged */
  };
  uint32_t p, q;
  bool is_known, has_q;
  uint8_t fold; /* the operation, such as a maximum, that gave it; or 0 */
} element;

enum { LEAST_EXPONENT = -1126, EXPONENTS = 2100 };

/* One round's choice of the functions. */
typedef struct field {
  uint64_t p, q, key, root;
  uint32_t twos[EXPONENTS][2]; /* from LEAST_EXPONENT on, in each field */
  bool divided_by_zero;        /* then its results are void */
  /* Whether what is known is computed in f64, whatever its type, and whether that left the reals.
   */
  bool in_doubles, overflowed;
} field;

/* Constants that differ by a multiple of one pair's P are told apart by the other pairs. */
field *field_create(arena *a, int pair, random_state *r);
static inline element element_known(scalar x) { return (element){.known = x, .is_known = true}; }
element element_random(const field *f, random_state *r);

/* `e` is neither a leaf nor a load. A select comes here only if its condition is not known. */
element field_apply(field *f, const expr *e, const element *operands);
bool elements_agree(const field *f, ts_type type, element x, element y);
