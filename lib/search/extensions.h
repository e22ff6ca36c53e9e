/* What has been added to the search from outside the library. */
#pragma once

#include "schedule/intrinsic.h"

#include <tensorsched/extend.h>

struct ts_extensions {
  arena memory;
  const intrinsic *intrinsics;
  ts_cost_model cost_model; /* its `predict` is null if there is none */
  ts_rule *rules;
  ts_postprocessor *postprocessors;
  ts_mutator *mutators; /* their weights are above 0 */
  int rule_count, postprocessor_count, mutator_count;
};

/* Fails with `status` unless it is a name for a rule or a decision. `what` is what it names. */
void require_name(arena *a, ts_status status, const char *name, const char *what);
