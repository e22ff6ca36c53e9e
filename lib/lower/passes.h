/* The passes of lowering. Each rewrites the body of one phase. */
#pragma once

#include "ir/simplify.h"
#include "lower/lower.h"
#include "schedule/schedule.h"
#include "target/target.h"

/* Where a pass stands. */
typedef struct scope {
  loop_kernel *kernel;
  const target *target;
  const facts *known;
  int variable; /* the innermost that is bound */
  int threads;  /* as the phase has it */
} scope;

typedef const statement *pass_function(arena *a, const statement *s, const scope *at);

/* The scope of one of the statement's children. */
scope scope_inside(arena *a, const scope *at, const statement *s, int child);
/* Applies a pass to each child, in its own scope. */
const statement *map_in_scope(arena *a, const statement *s, const scope *at, pass_function *pass);
/* Iteration `value` of a loop, under a test if the loop may end before it. Not yet simplified. */
const statement *loop_iteration(arena *a, const statement *loop, int64_t value);

/* `trimmed` may be null. */
loop_kernel *build_loop_nests(arena *a, const schedule *s, const trimming *trimmed, bool on_gpu);
const facts *assume_bindings(arena *a, const loop_kernel *k);
pass_function simplify_statement, separate_branches, separate_full_tiles, unroll_loops,
    call_intrinsics, vectorize_loops, promote_accumulators, plan_scratch;
void plan_shared(arena *a, loop_kernel *k);

/* ---- For a GPU ---- */

pass_function map_threads, settle_barriers, narrow_indices;
/* `lanes` are the last two bound loops around the mma's loops, or nulls. */
const statement *lower_mma(arena *a, const statement *s, const scope *at,
                           const statement *const lanes[2]);
/* Likewise, with the last three. */
const statement *lower_wgmma(arena *a, const statement *s, const scope *at,
                             const statement *const bound[3]);
/* Writes each lane of a tensor core's step to where its last operands were read from. */
const statement *store_sums(arena *a, const scope *at, const expr *step);

/* Fails with TS_ERROR_INTERNAL unless the kernel keeps the rules of loops.h. */
void loop_kernel_validate(arena *a, const loop_kernel *k);
