/* The validator's rules for single tensors and operations, which the builder applies as it goes. */
#pragma once

#include "ir/program.h"

/* Checks the type and the shape. */
void validate_tensor(arena *a, const tensor *t);

/* What is wrong with the types of an operation and its operands, or null if nothing is. */
const char *operand_fault(arena *a, const expr *e);
