/* Gives every kernel checked code before any search: the analytic start, or else no schedule. */
#include "search/task.h"

static compilation job_for(const tuning *t, const task *k, const char *trace) {
  return (compilation){
      .program = k->kernel->program, .trace = trace, .target = &t->request->target};
}

/* The strategy will observe the failure, and the monitor hears of it now. */
static void reject_start(tuning *t, task *k, ts_measurement failure, double seconds) {
  failure.message = arena_format(t->scratch, "the analytic start failed: %s", failure.message);
  history_write(&k->history, k->start, &failure, 1);
  podium_expel(&k->podium, podium_start(&k->podium));
  k->state = TASK_UNSEARCHED;
  budget_report(&t->budget, k->kernel->info.name, &failure, seconds);
}

static void take_start(tuning *t, task *k, const compilation *job) {
  bool is_new;
  k->start = history_find(&k->history, job->trace, &is_new);
  k->start_compile_seconds = job->seconds;
  if (job->outcome != TS_MEASURED) {
    reject_start(t, k, refusal(job->message), job->seconds);
    return;
  }
  history_add_code(t->scratch, &k->history, k->start, &job->image);
  podium_add_start(&k->podium, &(finalist){job->trace, job->image});
}

void compile_starts(tuning *t) {
  compilation *jobs = NEW_ARRAY(t->scratch, compilation, t->task_count);
  for (int i = 0; i < t->task_count; i++) {
    const task *k = &t->tasks[i];
    jobs[i] = job_for(t, k, space_trace(t->scratch, k->space, k->space->start));
  }
  compile_all(t->scratch, t->compilers, jobs, t->task_count);
  for (int i = 0; i < t->task_count; i++)
    take_start(t, &t->tasks[i], &jobs[i]);
}

static candidate check(tuning *t, const task *k, const image *code) {
  candidate c = {.image = code};
  judge_check(t->scratch, k->reference, &c, 1);
  if (!c.measurement.message)
    c.measurement.message = "the measurer gave no cause";
  return c;
}

void check_start(tuning *t, task *k) {
  const finalist *start = podium_start(&k->podium);
  if (!start->trace)
    return;
  candidate c = check(t, k, &start->image);
  if (c.measurement.outcome != TS_MEASURED)
    reject_start(t, k, c.measurement, k->start_compile_seconds + c.trial_seconds);
}

void fall_back(tuning *t, task *k) {
  const char *name = k->kernel->info.name;
  compilation job = job_for(t, k, NULL);
  compile_all(t->scratch, t->compilers, &job, 1);
  if (job.outcome != TS_MEASURED)
    arena_fail(t->scratch, TS_ERROR_HELPER, "kernel \"%s\" does not compile, even unscheduled: %s",
               name, job.message);
  if (t->runnable) {
    ts_measurement verdict = check(t, k, &job.image).measurement;
    if (verdict.outcome != TS_MEASURED)
      arena_fail(t->scratch, TS_ERROR_HELPER, "kernel \"%s\" fails its check, even unscheduled: %s",
                 name, verdict.message);
  }
  podium_add_start(&k->podium, &(finalist){"", job.image});
  ts_measurement notice = refusal("no schedule passed, so the kernel is left unscheduled and slow");
  budget_report(&t->budget, name, &notice, job.seconds);
}
