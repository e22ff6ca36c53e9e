/* One round of a kernel's search: the strategy proposes a batch, and observes what became of it. */
#include "base/integer.h"
#include "base/random.h"
#include "search/callbacks.h"
#include "search/statistics.h"
#include "search/task.h"

#include <math.h>

enum {
  /* It is the same on every machine, so that a seed means the same search. */
  BATCH_CAPACITY = 8,
  /* A strategy that proposes this many points in a row that need no trial has run dry. */
  MAX_IDLE_PROPOSALS = 4096,
};
/* A schedule that compiles this much more slowly than the start is not worth the wait. */
static const double COMPILE_TIME_RATIO = 20, MIN_COMPILE_TIMEOUT = 10;

typedef struct proposal {
  const ts_space *space;
  const uint32_t *point;
  const char *trace;
  record *record;         /* null if the point makes no schedule */
  ts_measurement refusal; /* and then, why not */
  compilation *job;       /* null unless the schedule is new */
} proposal;

/* ---- The strategy's callbacks ---- */

static void observe(const tuning *t, task *k, const uint32_t *point, const ts_measurement *m) {
  ts_error error = {TS_ERROR_SIZE};
  require_success(t->scratch, t->request->strategy->observe(k->search, point, m, &error),
                  "the strategy's observe", &error);
}

static void begin_search(const tuning *t, task *k) {
  const ts_strategy *strategy = t->request->strategy;
  uint64_t seed = mix64(t->request->seed) + (uint64_t)(k - t->tasks);
  ts_error error = {TS_ERROR_SIZE};
  ts_status status = strategy->begin(strategy->user, k->space, mix64(seed), &k->search, &error);
  require_success(t->scratch, status, "the strategy's begin", &error);
  k->begun = true;
  k->state = TASK_SEARCHING;
  observe(t, k, k->space->start, record_answer(k->start));
}

void end_search(const tuning *t, task *k) {
  if (k->begun && t->request->strategy->end)
    t->request->strategy->end(k->search);
  k->begun = false;
}

static proposal *propose(const tuning *t, task *k, int *count) {
  uint32_t capacity = (uint32_t)max64(BATCH_CAPACITY, judge_capacity(t->judge)), proposed = 0;
  if (capacity > budget_trials_left(&t->budget))
    capacity = (uint32_t)budget_trials_left(&t->budget);
  size_t width = (size_t)k->space->decision_count;
  uint32_t *points = NEW_ARRAY(t->scratch, uint32_t, capacity * width);
  ts_error error = {TS_ERROR_SIZE};
  ts_status status = t->request->strategy->propose(k->search, points, capacity, &proposed, &error);
  guide_settle(t->scratch, t->guide);
  require_success(t->scratch, status, "the strategy's propose", &error);
  if (proposed > capacity)
    arena_fail(t->scratch, TS_ERROR_CALLBACK,
               "the strategy proposed %u points, where it was given room for %u", proposed,
               capacity);

  proposal *proposals = NEW_ARRAY(t->scratch, proposal, proposed);
  for (size_t i = 0; i < proposed; i++)
    proposals[i] = (proposal){k->space, points + i * width};
  *count = (int)proposed;
  return proposals;
}

/* ---- From points to trials ---- */

static void trace_proposal(arena *a, void *data) {
  proposal *p = data;
  p->trace = proposed_trace(a, p->space, p->point);
}

/* Finds the proposal's record or its refusal, and tells whether its schedule is new. */
static bool resolve(const tuning *t, task *k, proposal *p) {
  ts_error error = {0};
  bool is_new = false;
  ts_status status = arena_try(t->scratch, trace_proposal, p, &error);
  if (stops_tuning(status))
    arena_raise(t->scratch, &error);
  if (status == TS_OK)
    p->record = history_find(&k->history, p->trace, &is_new);
  else
    p->refusal = refusal(arena_format(t->scratch, "%s", error.message));
  return is_new;
}

static void compile_new(const tuning *t, task *k, proposal *proposals, int count) {
  compilation *jobs = NEW_ARRAY(t->scratch, compilation, count);
  int job_count = 0;
  double timeout = fmax(MIN_COMPILE_TIMEOUT, COMPILE_TIME_RATIO * k->start_compile_seconds);
  for (proposal *p = proposals; p < proposals + count; p++)
    if (resolve(t, k, p) && !recall(k, p->record, p->trace)) {
      p->job = &jobs[job_count++];
      *p->job = (compilation){k->kernel->program, p->trace, &t->request->target, timeout};
    }
  if (job_count)
    compile_all(t->scratch, t->compilers, jobs, job_count);
}

double whole_seconds(const tuning *t) {
  double sum = 0;
  for (const task *k = t->tasks; k < t->tasks + t->task_count; k++) {
    if (task_best_seconds(k) == 0)
      return 0;
    sum += task_weight(k);
  }
  return sum;
}

static void count_trial(tuning *t, task *k, const record *r, const char *trace, double seconds) {
  const ts_measurement *m = record_answer(r);
  if (m->outcome == TS_CANCELLED)
    return;
  if (m->outcome == TS_MEASURED)
    guide_note(t->guide, k->space, trace, summarize(m->samples, m->sample_count).mean);
  k->trials++;
  k->idle_proposals = 0;
  t->budget.progress.trials++;
  t->budget.progress.best_seconds = whole_seconds(t);
  budget_report(&t->budget, k->kernel->info.name, m, seconds);
}

/* A new schedule costs a trial unless it compiled to code that was seen before. */
static void try_new(tuning *t, task *k, const proposal *proposals, int count) {
  attempt *attempts = NEW_ARRAY(t->scratch, attempt, count);
  int attempt_count = 0;
  for (const proposal *p = proposals; p < proposals + count; p++) {
    if (!p->job || p->job->outcome == TS_CANCELLED)
      continue;
    if (p->job->outcome != TS_MEASURED) {
      ts_measurement failure = refusal(p->job->message);
      failure.outcome = p->job->outcome;
      history_write(&k->history, p->record, &failure, 1);
      count_trial(t, k, p->record, p->trace, p->job->seconds);
    } else if (history_add_code(t->scratch, &k->history, p->record, &p->job->image)) {
      attempts[attempt_count++] = (attempt){p->job, p->record};
    }
  }
  if (!attempt_count || budget_interrupts(&t->budget))
    return;
  time_attempts(t, k, attempts, attempt_count);
  for (const attempt *done = attempts; done < attempts + attempt_count; done++)
    count_trial(t, k, done->record, done->job->trace, done->job->seconds + done->judging_seconds);
}

/* Schedules that compiled to another's code are saved too, so that none is compiled again. */
static void save_new(tuning *t, const task *k, const proposal *proposals, int count) {
  stored_record *trials = NULL;
  int new_count = 0;
  for (const proposal *p = proposals; p < proposals + count; p++)
    if (p->job)
      PUSH(t->scratch, trials, new_count, (stored_record){p->trace, *record_answer(p->record)});
  save_trials(t, k, trials, new_count);
}

static void try_batch(tuning *t, task *k) {
  int count;
  proposal *proposals = propose(t, k, &count);
  if (budget_interrupts(&t->budget))
    return;
  k->idle_proposals += count;
  compile_new(t, k, proposals, count);
  try_new(t, k, proposals, count);
  save_new(t, k, proposals, count);
  if (budget_interrupts(&t->budget))
    return;
  for (const proposal *p = proposals; p < proposals + count; p++)
    observe(t, k, p->point, p->record ? record_answer(p->record) : &p->refusal);
  if (!count || k->idle_proposals >= MAX_IDLE_PROPOSALS)
    k->state = TASK_DONE;
}

/* The start is a trial, and an adopted schedule is an earlier one that is timed again. */
static void time_first(tuning *t, task *k) {
  bool has_start = podium_start(&k->podium)->trace != NULL;
  double seconds = has_start ? k->start_compile_seconds + time_start(t, k) : 0;
  if (k->past.adopted)
    time_adopted(t, k);
  align_past(t, k);
  if (has_start) {
    count_trial(t, k, k->start, k->start_trace, seconds);
    save_trials(t, k, &(stored_record){k->start_trace, *record_answer(k->start)}, 1);
  }
}

void run_round(tuning *t, task *k) {
  if (k->state == TASK_UNTIMED) {
    time_first(t, k);
    k->state = TASK_UNSEARCHED;
  } else if (!k->space->decision_count) {
    k->state = TASK_DONE;
  } else {
    plan_exploration(t, k);
    if (!k->begun)
      begin_search(t, k);
    try_batch(t, k);
  }
  guide_settle(t->scratch, t->guide);
}
