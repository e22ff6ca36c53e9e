/* How the public calls on a ts_schedule keep failures from the caller's frames. */
#pragma once

#include "search/outside.h"

/* The body of a public call. It fails through the sketch's arena. */
typedef void schedule_step(ts_schedule *s, void *arguments);

/* Runs the step unless the schedule is null or has latched an error, and latches its failure under
 * the name of the call. Tells whether it ran to its end. */
bool schedule_run(ts_schedule *s, const char *call, schedule_step *step, void *arguments);
