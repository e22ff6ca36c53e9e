/* Gives every kernel checked code before any search: a stored schedule, the analytic start, or
 * else no schedule. */
#include "schedule/trace.h"
#include "search/callbacks.h"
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

static void trace_start(arena *a, void *data) {
  task *k = data;
  k->start_trace = space_trace(a, k->space, k->space->start);
}

/* Tells whether the rules accept the start. */
static bool find_start(arena *a, tuning *t, task *k) {
  ts_error error = {0};
  k->start_trace = "";
  ts_status status = arena_try(t->scratch, trace_start, k, &error);
  if (stops_tuning(status))
    arena_raise(a, &error);
  k->start_trace = arena_format(a, "%s", k->start_trace);
  bool is_new;
  k->start = history_find(&k->history, k->start_trace, &is_new);
  if (status != TS_OK)
    reject_start(t, k, refusal(error.message), 0);
  return status == TS_OK;
}

static void take_start(tuning *t, task *k, const compilation *job) {
  k->spent_seconds = k->start_compile_seconds = job->seconds;
  if (job->outcome != TS_MEASURED) {
    reject_start(t, k, refusal(job->message), job->seconds);
    return;
  }
  history_add_code(t->scratch, &k->history, k->start, &job->image);
  podium_add_start(&k->podium, &(finalist){job->trace, job->image});
}

void compile_starts(arena *a, tuning *t) {
  compilation *jobs = NEW_ARRAY(t->scratch, compilation, t->task_count);
  task **owners = NEW_ARRAY(t->scratch, task *, t->task_count);
  int count = 0;
  for (task *k = t->tasks; k < t->tasks + t->task_count; k++)
    if (find_start(a, t, k)) {
      owners[count] = k;
      jobs[count++] = job_for(t, k, k->start_trace);
    }
  compile_all(t->scratch, t->compilers, jobs, count);
  for (int i = 0; i < count; i++)
    take_start(t, owners[i], &jobs[i]);
}

static candidate check(tuning *t, const task *k, const image *code, double timeout_seconds) {
  candidate c = {code, .timeout_seconds = timeout_seconds};
  judge_check(t->scratch, k->reference, &c, 1);
  if (!c.measurement.message)
    c.measurement.message = "the measurer gave no cause";
  return c;
}

void check_start(tuning *t, task *k) {
  const finalist *start = podium_start(&k->podium);
  if (!start->trace)
    return;
  candidate c = check(t, k, &start->image, 0);
  if (c.measurement.outcome != TS_MEASURED)
    reject_start(t, k, c.measurement, k->start_compile_seconds + c.trial_seconds);
}

static bool reject_stored(tuning *t, task *k, ts_measurement failure, double seconds) {
  failure.message = arena_format(t->scratch, "a stored schedule is skipped: %s", failure.message);
  budget_report(&t->budget, k->kernel->info.name, &failure, seconds);
  return false;
}

bool adopt_schedule(tuning *t, task *k, const char *trace) {
  if (trace_fingerprint(trace) == trace_fingerprint(k->start_trace))
    return podium_start(&k->podium)->trace != NULL;
  compilation job = job_for(t, k, trace);
  compile_all(t->scratch, t->compilers, &job, 1);
  if (job.outcome != TS_MEASURED)
    return reject_stored(t, k, refusal(job.message), job.seconds);
  if (t->runnable) {
    candidate c = check(t, k, &job.image, 0);
    if (c.measurement.outcome != TS_MEASURED)
      return reject_stored(t, k, c.measurement, job.seconds + c.trial_seconds);
  }
  bool is_new;
  record *r = history_find(&k->history, trace, &is_new);
  if (history_add_code(t->scratch, &k->history, r, &job.image)) {
    podium_add_winner(&k->podium, &(finalist){trace, job.image});
    k->past.adopted = r;
    k->state = TASK_UNTIMED;
  }
  return true;
}

void fall_back(tuning *t, task *k) {
  const char *name = k->kernel->info.name;
  compilation job = job_for(t, k, NULL);
  compile_all(t->scratch, t->compilers, &job, 1);
  if (job.outcome != TS_MEASURED)
    arena_fail(t->scratch, TS_ERROR_HELPER, "kernel \"%s\" does not compile, even unscheduled: %s",
               name, job.message);
  if (t->runnable) {
    ts_measurement verdict = check(t, k, &job.image, unscheduled_timeout(job.program)).measurement;
    if (verdict.outcome != TS_MEASURED)
      arena_fail(t->scratch, TS_ERROR_HELPER, "kernel \"%s\" fails its check, even unscheduled: %s",
                 name, verdict.message);
  }
  podium_add_start(&k->podium, &(finalist){"", job.image});
  ts_measurement notice = refusal("no schedule passed, so the kernel is left unscheduled and slow");
  budget_report(&t->budget, name, &notice, job.seconds);
}
