/* Times plans against each other, with each kernel at its analytic start. */
#pragma once

#include "graph/assemble.h"
#include "measure/helper.h"

typedef struct racetrack racetrack;

/* `all` has the distinct kernels of a menu, with one of them for each item. The helpers end with
 * the arena. */
racetrack *racetrack_create(arena *a, const tuning_request *request, const helper_options *helpers,
                            const kernel_set *all);

/* Runs the plans in turns, whole, so that each kernel finds the caches as it really will. Gives the
 * seconds of each distinct kernel, which are 0 if no plan has it. Gives null if a kernel fails or
 * the race is cancelled. */
const double *race(arena *a, racetrack *track, const plan *const *plans, int count);
