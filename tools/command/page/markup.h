/* Turns names and numbers into HTML. */
#pragma once

#include "base/arena.h"

/* Stays text in an element or in a quoted attribute, and is UTF-8 whatever its bytes were. */
const char *escaped(arena *a, const char *text);
/* To three digits, with no exponent. */
const char *rounded(arena *a, double value);
/* With a prefix such as M, for a power of 1000. */
const char *with_prefix(arena *a, double value, const char *unit);
