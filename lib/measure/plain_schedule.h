/* The schedule that a reference is computed under. */
#pragma once

#include "ir/program.h"

/* No schedule at all, but for long reductions, which run in vectors and on threads. Each result
 * still folds its terms one by one in the written order, so it is the unscheduled result. */
const char *plain_trace(arena *a, const program *p);
