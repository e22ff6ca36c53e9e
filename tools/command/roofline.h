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

/* The limit that binds a launch, and how near it comes to that. */
typedef struct roof {
  const char *limit;
  double share;
} roof;

roof roof_of(const profile *p, uint32_t launch);
void profile_print(const profile *p);
json_t *profile_json(arena *a, const profile *p);
