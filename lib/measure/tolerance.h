/* Works out which values a right kernel may give for each element. See docs/measuring.md. */
#pragma once

#include "ir/program.h"
#include "measure/expectation.h"
#include "measure/slack.h"

typedef struct tolerance {
  /* The original's tensors, which keep their numbers and values, and then those of their slack. */
  const program *program;
  const tensor_slack *tensors; /* for each of the original's; null if the slack is not known */
} tolerance;

/* A program whose slack is past the limits of an expression is left as it is. */
tolerance tolerance_derive(arena *a, const program *p);

/* Sets the expectation of an output, given a buffer for each parameter among the tensors of
 * t->program, after a run. Gives the number of elements that are not held to finite values. */
int64_t tolerance_apply(const tolerance *t, int output, void *const *buffers, const expectation *e);
