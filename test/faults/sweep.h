/* Makes the Nth event of some kind fail, for one N after another. */
#pragma once

#include "support/testing.h"

#define SWEEP_VARIABLE "TENSORSCHED_FAULTS"

typedef void sweep_step(arena *a, const void *data);

/* Calls `attempt` in an arena of its own: once with no fault, to count the events of the kind, and
 * then with a fault at each of up to `most` of them, evenly spread. SWEEP_VARIABLE overrides
 * `most`. No attempt may leave a descriptor or a child behind. */
void sweep(const char *kind, int most, sweep_step *attempt, const void *data);

/* An attempt's events count only between these two. The second tells whether the fault came. */
void sweep_arm(void);
bool sweep_disarm(void);
bool sweep_is_armed(void);

/* Notes an event, on any thread, and tells whether it is the one to fail. */
bool sweep_strikes(const char *kind);
