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
      .runners = request->runners,
      .stopped = request->stopped,
      .began = request->began,
      .seconds = request->seconds,
      .until_no_gain = request->seconds == 0 && request->trials == 0 && !request->exploration,
  };
  if (b.seconds == 0)
    b.seconds = b.until_no_gain ? DEFAULT_SECONDS : INFINITY;
  return b;
}

static void update(budget *b, ts_progress progress) {
  if (!b->monitor || b->stopped)
    return;
  b->last_update = clock_seconds();
  progress.seconds = b->last_update - b->began;
  b->stopped = b->monitor->update(b->monitor->user, &progress) != 0;
}

void budget_report(budget *b, const char *kernel_name, const ts_measurement *measurement,
                   double trial_seconds) {
  ts_progress progress = b->progress;
  progress.kernel_name = kernel_name;
  progress.measurement = measurement;
  progress.trial_seconds = trial_seconds;
  update(b, progress);
}

double budget_seconds_left(const budget *b) {
  return b->began + b->seconds - b->reserve - clock_seconds();
}

bool budget_interrupts(budget *b) {
  if (clock_seconds() - b->last_update >= UPDATE_SECONDS)
    budget_report(b, NULL, NULL, 0);
  return b->binding && (b->stopped || budget_seconds_left(b) <= 0 || pool_is_lost(b->runners));
}

static bool is_cancelled(void *b) { return budget_interrupts(b); }

static void tell(void *user, const char *notice) {
  budget *b = user;
  ts_progress progress = b->progress;
  progress.notice = notice;
  update(b, progress);
}

helper_options budget_helpers(budget *b, const char *directory) {
  return (helper_options){directory, is_cancelled, b, tell};
}
