/* Lowers a program under a schedule to the explicit loop IR. */
#pragma once

#include "ir/program.h"
#include "lower/loops.h"
#include "target/target.h"

/* The loop nests alone, with their loops still marked and their buffers still allocated in place.
 * It is several times cheaper than lowering, and is what a cost model looks at. */
const loop_kernel *lower_outline(arena *a, const program *p, const char *trace, const target *t);

/* Replays the trace, which may be null for no schedule at all. With `dump`, prints the kernel there
 * after every pass. */
const loop_kernel *lower(arena *a, const program *p, const char *trace, const target *t,
                         writer *dump);

/* The lanes of a vector loop: as many as fit a register, of the widest data in its body. Indices do
 * not count. */
int vector_lanes(const statement *body, const target *t);
