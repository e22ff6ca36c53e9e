/* Programs, judges and hand-assembled kernels for the tests of this folder. */
#pragma once

#include "measure/judge.h"
#include "support/building.h"
#include "support/holdings.h"
#include "support/testing.h"

/* Not a multiple of the alignment, so that its buffers have slack. */
enum { COPY_ELEMENTS = 1001 };

/* y = x, on f32. */
const program *copy_program(arena *a);
/* y = x w, with a constant w, on f32. Only the first `used` of the `depth` terms are summed. */
const program *matmul_program(arena *a, int64_t depth, int64_t used);

/* The compilers and the target are filled in if they are missing. */
judge *make_judge(arena *a, judge_options options);
const image *compile_plainly(arena *a, const program *p);

typedef enum behaviour {
  COPIES,
  COPIES_HALF,
  WRITES_INTO_SLACK,
  WRITES_FAR_PAST_END,
  WRITES_BEFORE_START,
  WRITES_INPUT,
  COPIES_WORKSPACE,
  OVERRUNS_WORKSPACE,
  TRAPS,
  SPINS,
} behaviour;

/* A candidate for copy_program. */
image *assemble(arena *a, behaviour what);

void assert_outcome(const candidate *c, ts_outcome outcome, const char *words);
