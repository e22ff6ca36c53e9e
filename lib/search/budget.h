/* Says when tuning must stop: on the clock, on the count of trials, or at the monitor's word. */
#pragma once

#include "search/tuner.h"

typedef struct budget {
  const ts_monitor *monitor; /* or null */
  ts_progress progress;
  uint64_t trial_limit;
  double began, seconds;
  bool until_no_gain; /* the caller set no limit */
  /* The time kept back for the steps after the present one. */
  double reserve;
  /* Until this is set, the work is what every module needs, and nothing cuts it short. */
  bool binding;
  const runner_pool *runners; /* or null; the loss of them all ends the search */
  bool stopped;               /* by the monitor, which is then not called again */
  double last_update;
} budget;

budget budget_of(const tuning_request *request);

static inline uint64_t budget_trials_left(const budget *b) {
  return b->trial_limit - b->progress.trials;
}

/* Of the present step. It is infinite if there is no limit. */
double budget_seconds_left(const budget *b);

/* Gives the monitor its regular chance to stop, and tells whether the present step must end. */
bool budget_interrupts(budget *b);

/* Helpers that the budget cancels, and whose notices go to its monitor. */
helper_options budget_helpers(budget *b, const char *directory);

/* Tells the monitor what became of one of a kernel's schedules. */
void budget_report(budget *b, const char *kernel_name, const ts_measurement *measurement,
                   double trial_seconds);
