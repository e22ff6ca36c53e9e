/* Finds how much of each stage one size needs, backwards from the outputs. */
#pragma once

#include "schedule/schedule.h"

/* `needed` has, for each of the schedule's tensors, the first elements along each dimension that
 * are needed. Those of the outputs are given, and the others are filled in. */
void trace_demand(arena *a, const schedule *s, int row, shape *needed);

/* Makes the box hold the other too. */
void box_include(shape *box, const shape *other);
