/* Decides which of a kernel's schedules is the fastest, on a machine that is noisy and drifts.
 *
 * Only times taken together are compared. Each batch is timed beside the holder, a would-be winner
 * then meets the holder in a duel, and at the end the whole podium is timed in turns. */
#include "search/statistics.h"
#include "search/task.h"

enum { DUEL_ROUNDS = 2, FINAL_ROUNDS = 4 };
/* A schedule recorded as this much slower than the holder has no chance in the final. */
static const double FINAL_MARGIN = 1.1;

static summary summary_of(const candidate *c) {
  const ts_measurement *m = &c->measurement;
  return m->outcome == TS_MEASURED ? summarize(m->samples, m->sample_count) : (summary){0};
}

/* Other failures may be the machine's doing, and do not undo an earlier check. */
static bool is_unsound(const candidate *c) {
  return c->measurement.outcome == TS_WRONG_RESULT || c->measurement.outcome == TS_CRASHED;
}

static void expel_if_unsound(tuning *t, task *k, finalist *f, const candidate *again) {
  if (!is_unsound(again))
    return;
  save_trials(t, k, &(stored_record){f->trace, again->measurement}, 1);
  podium_expel(&k->podium, f);
  budget_report(&t->budget, k->kernel->info.name, &again->measurement, again->trial_seconds);
}

double time_start(tuning *t, task *k) {
  finalist *start = podium_start(&k->podium);
  candidate c = {.image = &start->image};
  judge_measure(t->scratch, k->reference, &c, 1);
  history_write(&k->history, k->start, &c.measurement, 1);
  start->seconds = summary_of(&c).mean;
  start->judging_seconds = c.trial_seconds;
  if (is_unsound(&c))
    podium_expel(&k->podium, start);
  return c.trial_seconds;
}

void time_adopted(tuning *t, task *k) {
  finalist *adopted = k->podium.holder, *start = podium_start(&k->podium);
  candidate pair[] = {{.image = &adopted->image}, {.image = &start->image}};
  judge_compare(t->scratch, k->reference, pair, start->seconds > 0 ? 2 : 1, DUEL_ROUNDS);
  summary own = summary_of(&pair[0]), rival = summary_of(&pair[1]);
  if (rival.count)
    k->pace = rival.mean / start->seconds;
  history_write(&k->history, k->past.adopted, &pair[0].measurement, 1 / k->pace);
  adopted->seconds = own.mean / k->pace;
  adopted->judging_seconds = pair[0].trial_seconds / DUEL_ROUNDS;
  if (pair[0].measurement.outcome != TS_CANCELLED && significantly_faster(rival, own))
    k->podium.holder = start;
  expel_if_unsound(t, k, adopted, &pair[0]);
  expel_if_unsound(t, k, start, &pair[1]);
}

/* ---- Batches ---- */

/* Null if none was timed. */
static candidate *fastest_of(candidate *candidates, int count) {
  candidate *fastest = NULL;
  for (candidate *c = candidates; c < candidates + count; c++)
    if (summary_of(c).count && (!fastest || summary_of(c).mean < summary_of(fastest).mean))
      fastest = c;
  return fastest;
}

/* Tells whether the challenger beats the holder when they are timed in turns. The pace is set so
 * that the challenger is recorded at its ratio in the duel, and the rest of its batch behind it. */
static bool wins_duel(tuning *t, task *k, candidate *challenger) {
  finalist *holder = k->podium.holder;
  candidate pair[] = {{.image = &holder->image}, {.image = challenger->image}};
  judge_compare(t->scratch, k->reference, pair, COUNT_OF(pair), DUEL_ROUNDS);
  summary old = summary_of(&pair[0]), new = summary_of(&pair[1]);
  if (is_unsound(&pair[1]))
    challenger->measurement = pair[1].measurement;
  else
    k->pace = summary_of(challenger).mean / holder->seconds *
              (old.count && new.count ? old.mean / new.mean : 1);
  expel_if_unsound(t, k, holder, &pair[0]);
  return old.count && significantly_faster(new, old);
}

/* The one that should become the holder, or null. `usual` is the holder's time beside them. */
static const candidate *find_winner(tuning *t, task *k, candidate *candidates, int count,
                                    summary usual) {
  for (;;) {
    const finalist *holder = k->podium.holder;
    candidate *fastest = fastest_of(candidates, count);
    if (!fastest || task_best_seconds(k) == 0)
      return fastest;
    if (!significantly_faster(summary_of(fastest), usual))
      return NULL;
    if (wins_duel(t, k, fastest))
      return fastest;
    /* A duel that showed either side to be unsound has settled nothing. */
    if (!is_unsound(fastest) && k->podium.holder == holder)
      return NULL;
  }
}

static void record_batch(task *k, attempt *attempts, const candidate *candidates, int count,
                         const candidate *winner) {
  for (int i = 0; i < count; i++) {
    const candidate *c = &candidates[i];
    history_write(&k->history, attempts[i].record, &c->measurement, 1 / k->pace);
    attempts[i].judging_seconds = c->trial_seconds;
    finalist f = {attempts[i].job->trace, *c->image, summary_of(c).mean / k->pace,
                  c->trial_seconds};
    if (c == winner)
      podium_add_winner(&k->podium, &f);
    else
      podium_add_runner_up(&k->podium, &f);
  }
}

void time_attempts(tuning *t, task *k, attempt *attempts, int count) {
  finalist *holder = task_best_seconds(k) > 0 ? k->podium.holder : NULL;
  candidate *candidates = NEW_ARRAY(t->scratch, candidate, count + 1);
  for (int i = 0; i < count; i++)
    candidates[i] = (candidate){&attempts[i].job->image, task_best_seconds(k) * k->pace};
  if (holder)
    candidates[count].image = &holder->image;
  judge_measure(t->scratch, k->reference, candidates, count + (holder != NULL));

  summary usual = {0};
  if (holder) {
    usual = summary_of(&candidates[count]);
    if (usual.count)
      k->pace = usual.mean / holder->seconds;
    expel_if_unsound(t, k, holder, &candidates[count]);
  }
  record_batch(k, attempts, candidates, count, find_winner(t, k, candidates, count, usual));
}

/* ---- The final ---- */

/* The start comes first, if it was timed. One alone makes no final, and gives a count of 0. */
static int list_finalists(task *k, finalist *finalists[PODIUM_PLACES]) {
  int count = 0;
  for (finalist *f = k->podium.places; f < k->podium.places + PODIUM_PLACES; f++)
    if (f->seconds > 0 &&
        (f == podium_start(&k->podium) || f->seconds <= FINAL_MARGIN * task_best_seconds(k)))
      finalists[count++] = f;
  return count > 1 ? count : 0;
}

double final_seconds(task *k) {
  finalist *finalists[PODIUM_PLACES];
  double seconds = 0;
  for (int i = list_finalists(k, finalists) - 1; i >= 0; i--)
    seconds += FINAL_ROUNDS * finalists[i]->judging_seconds;
  return seconds;
}

void hold_final(tuning *t, task *k) {
  finalist *finalists[PODIUM_PLACES];
  int count = list_finalists(k, finalists);
  if (!count)
    return;
  candidate again[PODIUM_PLACES];
  for (int i = 0; i < count; i++)
    again[i] = (candidate){.image = &finalists[i]->image};
  judge_compare(t->scratch, k->reference, again, count, FINAL_ROUNDS);

  bool complete = true;
  for (int i = 0; i < count; i++) {
    expel_if_unsound(t, k, finalists[i], &again[i]);
    complete &= summary_of(&again[i]).count || is_unsound(&again[i]);
  }
  const candidate *winner = fastest_of(again, count);
  if (!complete || !winner)
    return;
  if (finalists[0] == podium_start(&k->podium) &&
      !significantly_faster(summary_of(winner), summary_of(&again[0])))
    winner = &again[0];
  for (int i = 0; i < count; i++)
    finalists[i]->seconds = summary_of(&again[i]).mean;
  k->podium.holder = finalists[winner - again];
}
