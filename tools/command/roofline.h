/* `run --profile`: each kernel's time, beside the least that this machine's limits allow. */
#pragma once

#include "measure/execution.h"

#include <jansson.h>

typedef struct profile {
  const ts_module *module;
  const double *seconds; /* of each launch */
  double operations_per_second, bytes_per_second;
} profile;

profile profile_measure(arena *a, const execution *e);
void profile_print(const profile *p);
json_t *profile_json(arena *a, const profile *p);
