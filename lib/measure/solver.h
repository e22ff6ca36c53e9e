/* Hands problems of covering to the solver program. */
#pragma once

#include "measure/cover.h"
#include "measure/helper.h"

typedef struct solver solver;

/* Whether this build has one. */
bool solver_exists(void);

/* The program starts when it is first needed, and ends with the arena. */
solver *solver_create(arena *a, const helper_options *options);

/* Whether each item is chosen. It is the start unless the solver finds better in its time. A
 * problem that comes again soon is solved once. The answer lives in the solver's arena, and it is
 * that which fails, with TS_ERROR_HELPER, if the program cannot be started. */
const bool *solver_cover(solver *s, const cover_problem *p);
