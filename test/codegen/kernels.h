/* Builds small kernels straight in the loop IR, and runs them. */
#pragma once

#include "codegen/codegen.h"
#include "support/cpu.h"
#include "support/testing.h"

/* A target, and how many lanes to use on it. */
typedef struct setting {
  target target;
  int lanes;
} setting;

/* Scalars, and vectors that are narrower than, as wide as and wider than the registers, on each
 * target that this CPU runs. No setting has over MAX_LANES. */
const setting *runnable_settings(arena *a, int *count);
enum { MAX_LANES = 64 };
/* The one of those with the fewest features. */
target plainest_target(arena *a);

/* One phase, whose variable is 0, with a buffer of each of these types as its parameters. */
loop_kernel kernel_of(arena *a, int count, const ts_type *types, int64_t tasks,
                      const statement *body);
/* Each parameter ends where a page begins that cannot be touched. */
void run_kernel(arena *a, const loop_kernel *k, const target *t, const span *parameters);

const statement *serial_loop(arena *a, int variable, int64_t extent, const statement *body);
/* In task i of an elementwise kernel: the offset of vector i, and that vector of a buffer. */
const expr *task_offset(arena *a, int lanes);
const expr *task_read(arena *a, ts_type type, int lanes, int buffer);
