/* Looks for inputs on which two programs differ in floating point. */
#pragma once

#include "superopt/pairing.h"

typedef struct witness {
  int output; /* or -1 if none was found */
  int64_t offset;
  double values[2];
  void **inputs;
} witness;

/* For programs that are equal as functions of real numbers: an element that rounding or overflow
 * spoils on one side. */
witness find_instability(arena *a, const pairing *both, uint64_t seed);
/* For others: an element that differs in their own types and in f64 too, so not by rounding. */
witness find_difference(arena *a, const pairing *both, uint64_t seed);
