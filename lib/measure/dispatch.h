/* Spreads trials over a pool of runners, and tries again what a runner's failure cut short. */
#pragma once

#include "measure/reference.h"

/* Sets the measurement and the trial_seconds of each candidate whose outcome is still TS_CANCELLED,
 * until it is cancelled or no runner is left. If `together`, all are run on one runner. */
void dispatch_trials(arena *a, const reference *r, candidate *candidates, int count, bool timed,
                     bool together);
