/* Watches a tuning: prints its progress, keeps its statistics, and stops it on Ctrl-C. */
#pragma once

#include "base/arena.h"

#include <tensorsched/tensorsched.h>

enum { OUTCOME_COUNT = TS_CANCELLED + 1 };

/* Starts as {0}. */
typedef struct progress {
  int64_t outcomes[OUTCOME_COUNT];
  double *trial_seconds;
  int trial_count;
  double printed_at;
  arena *arena;
} progress;

/* From here on, Ctrl-C no longer ends the process. */
ts_monitor progress_watch(arena *a, progress *p);
bool progress_interrupted(void);
