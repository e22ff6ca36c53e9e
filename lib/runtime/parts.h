/* Checks that a module's parts agree with each other. */
#pragma once

#include "runtime/module.h"

/* What is wrong with the parts, or null. Where the constants lie is left to the format. */
const char *parts_fault(arena *a, const module_parts *parts);

/* What is wrong with one value, as the rest of a sentence about it; or null. */
const char *value_fault(const module_value *v);

/* Of a value with no fault, the spare room of its layout included. */
int64_t value_bytes(const module_value *v);
