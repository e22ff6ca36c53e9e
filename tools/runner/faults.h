/* Tells the library what a candidate did when it crashes, or writes what it may only read. */
#pragma once

#include "runner/launch.h"

/* Until the arena is released, a write to one of the launch's sealed buffers ends the program with
 * WROTE_INPUT, and any other fault with CRASHED. Sealing costs a trial nothing, where comparing the
 * weights would take milliseconds. */
void faults_watch(arena *a, const launch *l);
