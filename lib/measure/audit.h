/* Checks a reference against the interpreter, on a bounded amount of work. */
#pragma once

#include "ir/program.h"
#include "measure/expectation.h"

/* `buffers` and `expected` have an entry for each tensor. Fails with TS_ERROR_INTERNAL if the
 * interpreter gives an element that is not expected. */
void audit_reference(arena *a, const program *p, void *const *buffers, const expectation *expected,
                     uint64_t seed);
