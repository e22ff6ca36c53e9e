/* The schedules of one kernel: the rules, run again for each choice of the decisions they draw. */
#pragma once

#include "ir/program.h"
#include "target/target.h"

#include <tensorsched/tensorsched.h>

typedef struct decision {
  const char *name;
  const int64_t *values; /* ascending */
  int count;             /* at least 2 */
} decision;

/* Where the kernel will run. */
typedef struct setting {
  target target;
  int threads;
  bool cold_weights; /* other kernels evict its constants from the core's caches between its runs */
} setting;

struct ts_space {
  const program *program;
  setting setting;
  const decision *decisions; /* there may be none */
  int decision_count;
  const uint32_t *start;
};

/* Every valid program has a space, and its start is a valid schedule. */
const ts_space *space_create(arena *a, const program *p, const setting *where);

/* The trace of a point. It fails with TS_ERROR_INVALID if the rules reject the point. Different
 * points may give the same schedule: see trace_fingerprint. */
const char *space_trace(arena *a, const ts_space *space, const uint32_t *point);
