/* Carries a trace's decisions over to a space that it may not have come from. */
#pragma once

#include "search/space.h"

/* Each decision takes the choice nearest to the trace's value, or the start's if the trace has
 * none. Null if the trace, which may be any text, has none of them. */
uint32_t *nearest_point(arena *a, const ts_space *space, const char *trace);
