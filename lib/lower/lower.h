/* Lowers a program under a schedule to the explicit loop IR. */
#pragma once

#include "ir/program.h"
#include "lower/loops.h"
#include "target/target.h"

/* Replays the trace, which may be null for no schedule at all. With `dump`, prints the kernel there
 * after every pass. */
const loop_kernel *lower(arena *a, const program *p, const char *trace, const target *t,
                         writer *dump);
