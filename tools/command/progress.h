/* Watches a tuning: prints its progress, keeps its trials, and stops it on Ctrl-C or SIGTERM. */
#pragma once

#include "base/arena.h"

#include <tensorsched/tensorsched.h>

enum { OUTCOME_COUNT = TS_CANCELLED + 1 };

typedef struct trial_note {
  const char *kernel;
  ts_outcome outcome;
  double ended;        /* in seconds since the command began */
  double run_seconds;  /* the median of its samples, or 0 */
  double cost_seconds; /* what the trial took */
} trial_note;

/* Starts as {.began = the command's first clock_seconds}. */
typedef struct progress {
  double began;
  trial_note *trials;
  int trial_count;
  uint64_t trials_seen;
  double printed_at;
  arena *arena;
} progress;

/* From here on, Ctrl-C and SIGTERM no longer end the process. */
ts_monitor progress_watch(arena *a, progress *p);
