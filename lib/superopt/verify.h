/* Decides whether two programs are the same function of real numbers. */
#pragma once

#include "superopt/witness.h"

#include <tensorsched/tensorsched.h>

typedef struct finding {
  ts_verdict verdict;
  const char *reason; /* why it is undecided, and otherwise empty */
  witness witness;    /* of a difference, or of the instability of one of two equal programs */
} finding;

/* Fails with TS_ERROR_LIMIT if the programs are too large. */
finding verify_programs(arena *a, const pairing *both, uint64_t seed);
