/* Judges candidates through the caller's measurer. */
#pragma once

#include "measure/reference.h"

/* Sets the measurement and the trial_seconds of each candidate whose outcome is still TS_CANCELLED,
 * until it is cancelled. When it returns or fails, no trial is in flight. */
void measurer_run(arena *a, const reference *r, candidate *candidates, int count);
