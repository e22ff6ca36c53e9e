/* Random inputs for a program, the outputs that they should give, and the comparison with those. */
#pragma once

#include "base/random.h"
#include "ir/program.h"

/* Floats lie between -1 and 1, with some ties. Integers are mostly small, but span their type. */
void *random_elements(arena *a, ts_type type, int64_t count, random_state *r);

/* A row-major buffer for each tensor: random for an input, a copy of its data for a constant, junk
 * for an output (NaN, if it is a float), and null for a temporary. */
void **random_buffers(arena *a, const program *p, random_state *r);

/* The same list, but with new buffers for the outputs, which the interpreter has filled. */
void **expected_buffers(arena *a, const program *p, void *const *buffers);

/* Describes the first element that differs, or gives null if none does. Floats may differ by as
 * much as the order of a well-conditioned program's roundings explains. */
const char *buffer_difference(arena *a, const tensor *t, const void *actual, const void *expected);
/* The same, over every output. */
const char *output_difference(arena *a, const program *p, void *const *actual,
                              void *const *expected);
