/* Makes the random inputs on which a kernel is checked. */
#pragma once

#include "ir/program.h"

/* The floats to try, in this order, until the outputs are finite. */
typedef enum input_range { RANGE_SIGNED, RANGE_POSITIVE, RANGE_SMALL, RANGE_COUNT } input_range;

/* `buffers` has one for each tensor, and those of inputs are filled. */
void inputs_fill(arena *a, const program *p, input_range range, uint64_t seed,
                 void *const *buffers);
