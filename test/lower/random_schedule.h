/* Random sequences of primitives, with no regard for speed. */
#pragma once

#include "base/random.h"
#include "search/space.h"

/* The trace of the primitives that were not refused. */
const char *random_trace(arena *a, const program *p, const target *t, random_state *r);

const uint32_t *random_point(arena *a, const ts_space *space, random_state *r);
