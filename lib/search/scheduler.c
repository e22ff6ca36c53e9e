/* Shares the rounds among a program's kernels, by what each is expected to gain. */
#include "search/task.h"

/* Without a budget, a kernel's search ends after this many trials with no notable gain. */
enum { PATIENCE = 80 };
static const double NOTABLE_GAIN = 0.01;
/* The weight of the last round in the rate of gain. */
static const double RECENCY = 0.3;
static const double UNSCHEDULED_OPERATIONS_PER_SECOND = 1e9;

double task_weight(const task *k) {
  double seconds = task_best_seconds(k);
  if (seconds == 0)
    seconds = (double)k->kernel->info.operations / UNSCHEDULED_OPERATIONS_PER_SECOND;
  return seconds * k->kernel->uses;
}

/* Seconds off the whole per trial. The hope is the slope of a gap to the optimum that closes as one
 * over the trials. By itself it shares trials by the weights' square roots, so none starves. */
static double expected_gain(const task *k) {
  double age = 4 + (double)k->trials;
  double hope = 2 / (age * age);
  return task_weight(k) * (k->gain_rate + hope);
}

/* Every start is timed before any search, and every kernel has a round before any has a second. */
static bool comes_before(const task *x, const task *y) {
  return x->state != y->state ? x->state < y->state : expected_gain(x) > expected_gain(y);
}

task *next_task(const tuning *t) {
  task *next = NULL;
  for (task *k = t->tasks; k < t->tasks + t->task_count; k++)
    if (k->state != TASK_DONE && (!next || comes_before(k, next)))
      next = k;
  return next;
}

void assess_round(const tuning *t, task *k, uint64_t trials, double before) {
  if (!trials)
    return;
  double now = task_best_seconds(k);
  double gain = now > 0 && now < before ? 1 - now / before : 0;
  k->gain_rate += RECENCY * (gain / (double)trials - k->gain_rate);
  if (gain >= NOTABLE_GAIN)
    k->last_gain = k->trials;
  if (t->budget.until_no_gain && k->trials - k->last_gain >= PATIENCE)
    k->state = TASK_DONE;
}
