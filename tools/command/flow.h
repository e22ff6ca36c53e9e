/* What passes between the launches of a module. Both results have an entry for each value. */
#pragma once

#include "runtime/module.h"

/* The input or output that a value stands in for at some of the module's sizes, or else itself. */
const int *find_originals(arena *a, const module_parts *parts);

enum { NOT_MADE = -2, GIVEN = -1 };
/* The launch that writes it. That is the first to use it, unless it is an input or is stored. */
const int *find_makers(arena *a, const module_parts *parts);
