/* Holds a µGraph against the program that it came from. */
#pragma once

#include "superopt/micrograph.h"

/* Null if, on a corner of their axes and with their constants as inputs, the two are equal over the
 * fields and agree in floating point, on large inputs too. Otherwise the reason. */
const char *micrograph_fault(arena *a, const micrograph *m, uint64_t seed);
