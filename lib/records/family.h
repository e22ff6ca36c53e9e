/* Tells which programs differ only in extents and index constants, and by how much. */
#pragma once

#include "ir/program.h"

/* Equal for such programs. */
uint64_t family_hash(const program *p);
/* The sum of the logarithms of the loops' extents. Two sizes differ by at most the distance. */
double family_size(const program *p);
/* The sum of the differences between those logarithms, or infinity if the loops do not pair up. */
double family_distance(const program *x, const program *y);
