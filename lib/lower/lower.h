/* Lowers a program under a schedule to the explicit loop IR. */
#pragma once

#include "ir/program.h"
#include "lower/loops.h"
#include "target/target.h"

/* The loop nests alone, with their loops still marked and their buffers still allocated in place.
 * It is several times cheaper than lowering, and is what a cost model looks at. A GPU's are not
 * even simplified. */
const loop_kernel *lower_outline(arena *a, const program *p, const char *trace, const target *t);

/* Replays the trace, which may be null for no schedule at all. With `dump`, prints the kernel there
 * after every pass. */
const loop_kernel *lower(arena *a, const program *p, const char *trace, const target *t,
                         writer *dump);

/* A space axis of one of a schedule's stages. */
typedef struct trimmed_axis {
  int stage, axis;
  int twin; /* the first of the axes whose limit is always the same, which may be this one */
} trimmed_axis;

/* If there are any axes, the kernel gets a last parameter with an i64 limit for each. Elements at
 * or past a limit may be left with any value. */
typedef struct trimming {
  trimmed_axis *axes;
  int count;
} trimming;

/* As `lower`, for a program that reads its sizes from its inputs. Its loops end early by those,
 * unless `trimmed` is null. */
const loop_kernel *lower_trimmed(arena *a, const program *p, const char *trace, const target *t,
                                 const trimming *trimmed);

/* The lanes of a vector loop: as many as fit a register, of the widest data in its body. Indices do
 * not count. */
int vector_lanes(const statement *body, const target *t);
