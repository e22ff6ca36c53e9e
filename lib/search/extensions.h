/* What has been added to the search from outside the library. */
#pragma once

#include "schedule/intrinsic.h"

#include <tensorsched/extend.h>

struct ts_extensions {
  arena memory;
  const intrinsic *intrinsics;
  ts_cost_model cost_model; /* its `predict` is null if there is none */
};
