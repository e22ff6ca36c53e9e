/* Looks for inputs on which two programs differ in floating point. */
#pragma once

#include "superopt/pairing.h"

typedef struct witness {
  int output; /* or -1 if none was found */
  int64_t offset;
  double values[2];
  void **inputs;
} witness;

/* With `only_overflow`, just a value that is finite on one side alone counts. */
witness find_witness(arena *a, const pairing *both, uint64_t seed, bool only_overflow);
