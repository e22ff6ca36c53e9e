/* A schedule as text that people can read and the library can replay. */
#pragma once

#include "base/arena.h"

/* Equal for traces that apply the same primitives, whatever decisions led to them. */
uint64_t trace_fingerprint(const char *trace);
