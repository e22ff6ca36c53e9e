/* Shares the rounds among a program's kernels, by what each is expected to gain. */
#include "search/task.h"

#include <math.h>

enum {
  /* Without a budget, this many trials with no notable gain end a kernel's exploration, and as many
   * again its search. */
  PATIENCE = 80,
  MAX_EXPLORATION = 300,
};
/* The share of the budget that is left for descents, however the kernels have shared the rest. */
static const double DESCENT_SHARE = 0.4;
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

/* ---- Exploration ---- */

static bool has_stalled(const tuning *t, const task *k) {
  return t->budget.until_no_gain && k->trials - k->last_gain >= PATIENCE;
}

/* Its trials so far, and those that hope alone would give it. */
static double expected_trials(const tuning *t, const task *k) {
  double all_shares = 0, seconds_for_shares = 0;
  for (const task *other = t->tasks; other < t->tasks + t->task_count; other++)
    if (other->state != TASK_DONE) {
      double share = sqrt(task_weight(other));
      all_shares += share;
      seconds_for_shares += share * other->spent_seconds / fmax((double)other->trials, 1);
    }
  double trials_per_share = fmin((double)budget_trials_left(&t->budget) / all_shares,
                                 budget_seconds_left(&t->budget) / seconds_for_shares);
  return (double)k->trials + fmax(sqrt(task_weight(k)) * trials_per_share, 0);
}

static bool only_descents_fit(const tuning *t) {
  const budget *b = &t->budget;
  return (double)budget_trials_left(b) < DESCENT_SHARE * (double)b->trial_limit ||
         budget_seconds_left(b) < DESCENT_SHARE * t->search_seconds;
}

void plan_exploration(const tuning *t, task *k) {
  if (t->request->exploration || k->explored)
    return;
  uint64_t planned = (uint64_t)fmin(ceil(expected_trials(t, k) / 2), MAX_EXPLORATION);
  k->explored = planned <= k->trials || has_stalled(t, k) || only_descents_fit(t);
  k->space->guidance.exploration = k->explored && k->trials < planned ? k->trials : planned;
  if (k->explored)
    k->last_gain = k->trials;
}

/* ---- Prospects ---- */

void assess_round(const tuning *t, task *k, uint64_t trials, double before) {
  if (!trials)
    return;
  double now = task_best_seconds(k);
  double gain = now > 0 && now < before ? 1 - now / before : 0;
  k->gain_rate += RECENCY * (gain / (double)trials - k->gain_rate);
  if (gain >= NOTABLE_GAIN)
    k->last_gain = k->trials;
  if (k->explored && has_stalled(t, k))
    k->state = TASK_DONE;
}
