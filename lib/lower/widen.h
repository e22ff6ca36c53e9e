/* Turns the scalar body of a loop into the vector code of several of its iterations. */
#pragma once

#include "lower/passes.h"

/* Runs the body for `variable` from 0 to `active` - 1, which is from 1 to `lanes`. The body has
 * only blocks, tests, writes and sets, and its iterations are independent but for a fold. */
const statement *widen_body(arena *a, const statement *body, const scope *at, int variable,
                            int lanes, const expr *active);

/* The expression's values for `variable` from 0 to `lanes` - 1, as one vector. */
const expr *widen_value(arena *a, const expr *e, const scope *at, int variable, int lanes);
