/* The reference interpreter, which defines what a program means. It shares no code with lowering
 * or with the simplifier, so that it can judge them. */
#pragma once

#include "ir/program.h"

/* `buffers` has a row-major buffer for each tensor. A constant's may be null, for its own data, and
 * a temporary's may be null, for one from the arena. */
void interpret(arena *a, const program *p, void *const *buffers);

/* Evaluates single elements, and only what they depend on. It needs only the buffers of inputs and
 * constants, and writes to none. */
typedef struct sampler sampler;
sampler *sampler_create(arena *a, const program *p, void *const *buffers);
/* Stores the element at a row-major offset of the tensor, in the tensor's type. */
void sampler_evaluate(sampler *s, int tensor, int64_t offset, void *element);
