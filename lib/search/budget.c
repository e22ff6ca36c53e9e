/* Keeps the limits of one tuning, and talks to its monitor. */
#include "search/budget.h"

#include "base/clock.h"
#include "base/integer.h"

#include <math.h>

/* It leaves room, within two minutes, for the caller to read the model and write the module. */
static const double DEFAULT_SECONDS = 115;
static const double UPDATE_SECONDS = 0.05;

budget budget_of(const tuning_request *request) {
  budget b = {
      .monitor = request->monitor,
      .progress = {TS_PROGRESS_SIZE, .kernel_count = (uint32_t)request->kernel_count},
      .trial_limit = request->trials == 0 ? UINT64_MAX : (uint64_t)max64(request->trials, 0),
      .stopped = request->stopped,
      .began = request->began,
      .seconds = request->seconds,
      .until_no_gain = request->seconds == 0 && request->trials == 0 && !request->exploration,
  };
  if (b.seconds == 0)
    b.seconds = b.until_no_gain ? DEFAULT_SECONDS : INFINITY;
  return b;
}

void budget_report(budget *b, const char *kernel_name, const ts_measurement *measurement,
                   double trial_seconds) {
  if (!b->monitor || b->stopped)
    return;
  b->last_update = clock_seconds();
  ts_progress progress = b->progress;
  progress.seconds = b->last_update - b->began;
  progress.kernel_name = kernel_name;
  progress.measurement = measurement;
  progress.trial_seconds = trial_seconds;
  b->stopped = b->monitor->update(b->monitor->user, &progress) != 0;
}

double budget_seconds_left(const budget *b) {
  return b->began + b->seconds - b->reserve - clock_seconds();
}

bool budget_interrupts(budget *b) {
  if (clock_seconds() - b->last_update >= UPDATE_SECONDS)
    budget_report(b, NULL, NULL, 0);
  return b->binding && (b->stopped || budget_seconds_left(b) <= 0);
}
