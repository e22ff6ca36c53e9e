/* The schedules of one kernel: the rules, run again for each choice of the decisions they draw. */
#pragma once

#include "ir/program.h"
#include "target/target.h"

#include <tensorsched/tensorsched.h>

typedef struct decision {
  const char *name;
  const int64_t *values; /* ascending */
  int count;             /* at least 2 */
  int stage;
  /* What the rules call it. Branches may draw one name with different choices, which makes several
   * decisions, and the later ones have a suffix to their `name`. */
  const char *drawn_as;
} decision;

/* Where the kernel will run. */
typedef struct setting {
  target target;
  int threads;
  bool cold_weights; /* other kernels evict its constants from the core's caches between its runs */
  const ts_extensions *extensions; /* or null */
  bool shares_weights; /* with its like at other sizes, so all must pack them the same way */
} setting;

/* What a tuning tells strategies beyond the decisions themselves. It starts as {0}. */
typedef struct guidance {
  /* As ts_space_predict. If it is null, every point has the same estimate. */
  ts_status (*predict)(void *data, const uint32_t *points, uint32_t count, double *seconds,
                       ts_error *error);
  void *data;
  const uint32_t *const *hints;
  int hint_count;
  uint64_t exploration;
} guidance;

struct ts_space {
  const program *program;
  setting setting;
  const decision *decisions; /* there may be none */
  int decision_count;
  const uint32_t *start;
  guidance guidance;
  uint32_t template_count;
};

/* Every valid program has a space, and its start is a valid schedule. Only extensions make it fail:
 * as in space_trace, or with TS_ERROR_INVALID if they refuse every point that it tries. */
ts_space *space_create(arena *a, const program *p, const setting *where);

/* The trace of a point. It fails with TS_ERROR_INVALID if the rules reject the point, and with
 * TS_ERROR_CALLBACK, which should end the tuning, if an outside one is at fault. Different points
 * may give the same schedule: see trace_fingerprint. */
const char *space_trace(arena *a, const ts_space *space, const uint32_t *point);
/* The trace of the space's start, for less than it costs to make the space. */
const char *analytic_trace(arena *a, const program *p, const setting *where);
