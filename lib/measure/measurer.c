/* Judges candidates through the caller's measurer. */
#include "measure/measurer.h"

#include "base/clock.h"
#include "base/sized.h"
#include "measure/operands.h"
#include "measure/trial.h"

/* A measurer may have a device to reach, and buffers to send there. */
enum { TRAVEL_SECONDS = 10 };

typedef struct session session;

typedef struct flight {
  ts_trial trial; /* first, so that ts_trial_finish finds the rest */
  session *session;
  candidate *candidate;
  arena memory;    /* of the module and the buffers */
  fence **buffers; /* of each parameter but the constants */
  double start;
  bool submitted, finished, settled;
} flight;

struct session {
  arena *arena;
  const reference *reference;
  const ts_measurer *measurer;
  flight *flights;
  int count;
  int oldest, next; /* all the flights that are under way lie from the one up to the other */
  int under_way;
  ts_error fault; /* the first failure inside ts_trial_finish, which cannot jump out */
};

/* ---- One trial ---- */

static void prepare(arena *a, void *data) {
  flight *f = data;
  const reference *r = f->session->reference;
  const kernel_data *k = &r->kernel;
  module_parts parts = trial_parts(a, r, f->candidate->image);
  ts_module *module;
  ts_error error = {0};
  if (module_make(&parts, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  const void **inputs = NEW_ARRAY(a, const void *, k->count);
  void **outputs = NEW_ARRAY(a, void *, k->count);
  double timeout = trial_timeout(r, f->candidate, 1);
  f->trial = (ts_trial){TS_TRIAL_SIZE,
                        (uint32_t)parts.threads,
                        module,
                        inputs,
                        outputs,
                        f->candidate->timeout_seconds > 0 ? timeout : timeout + TRAVEL_SECONDS,
                        f->candidate->best_seconds};
  f->buffers = operands_create(a, k, false);
  for (int i = 0; i < k->count; i++) {
    if (k->values[i].kind == VALUE_INPUT)
      *inputs++ = f->buffers[i]->data;
    else if (k->values[i].kind == VALUE_OUTPUT)
      *outputs++ = f->buffers[i]->data;
  }
}

typedef struct report {
  flight *flight;
  const ts_measurement *measurement;
} report;

/* To write it and read it back both copies it and checks it. */
static void take_report(arena *a, void *data) {
  const report *given = data;
  if (given->flight->finished)
    arena_fail(a, TS_ERROR_CALLBACK, "it finished a trial twice");
  given->flight->finished = true;
  ts_measurement whole = {0};
  ts_error error = {0};
  if (!given->measurement)
    arena_fail(a, TS_ERROR_CALLBACK, "it finished a trial with a null measurement");
  if (sized_read(&whole, SIZED(ts_measurement), given->measurement, &error))
    arena_raise(a, &error);
  writer w = {.arena = a};
  measurement_write(&w, &whole);
  ts_measurement copy = measurement_read(&(reader){a, "measurement", (uint8_t *)w.data, w.size});
  if (copy.outcome == TS_MEASURED && !copy.sample_count)
    arena_fail(a, TS_ERROR_CALLBACK, "it finished a trial as measured, but with no samples");
  given->flight->candidate->measurement = copy;
}

void ts_trial_finish(const ts_trial *trial, const ts_measurement *measurement) {
  flight *f = (flight *)trial;
  /* One that was cancelled has its outcome already. */
  if (!f || (f->settled && !f->finished))
    return;
  session *s = f->session;
  if (s->fault.status == TS_OK)
    arena_try(s->arena, take_report, &(report){f, measurement}, &s->fault);
  f->finished = true;
}

/* Takes the trial back from the measurer, if it still has it. */
static void settle(flight *f) {
  const ts_measurer *m = f->session->measurer;
  f->settled = true;
  if (f->submitted && !f->finished && m->cancel)
    m->cancel(m->user, &f->trial);
  arena_release(&f->memory);
}

/* ---- All of them ---- */

static void check_callback(session *s, const char *name, ts_status status, ts_error *error) {
  error->message[sizeof error->message - 1] = '\0';
  if (status != TS_OK)
    arena_fail(s->arena, TS_ERROR_CALLBACK, "the measurer's %s failed: %s", name,
               *error->message ? error->message : "it gave no reason");
  if (s->fault.status != TS_OK)
    arena_fail(s->arena, s->fault.status == TS_ERROR_MEMORY ? TS_ERROR_MEMORY : TS_ERROR_CALLBACK,
               "the measurer is at fault: %s", s->fault.message);
}

static void submit(session *s, flight *f) {
  const ts_measurer *m = s->measurer;
  ts_error error = {TS_ERROR_SIZE};
  double start = clock_seconds();
  if (arena_try(&f->memory, prepare, f, &error) != TS_OK)
    arena_raise(s->arena, &error);
  f->start = clock_seconds();
  f->candidate->trial_seconds = f->start - start;
  ts_status status = m->submit(m->user, &f->trial, &error);
  f->submitted = status == TS_OK;
  s->under_way++;
  check_callback(s, "submit", status, &error);
  if (!f->finished && !m->poll)
    arena_fail(s->arena, TS_ERROR_CALLBACK,
               "the measurer has no poll, so its submit must call ts_trial_finish, and did not");
}

static void settle_if_over(session *s, flight *f) {
  if (!f->submitted || f->settled)
    return;
  ts_measurement *result = &f->candidate->measurement;
  if (!f->finished && clock_seconds() - f->start <= f->trial.timeout_seconds)
    return;
  const char *fault = result->outcome == TS_MEASURED
                          ? operands_fault(s->arena, &s->reference->kernel, f->buffers)
                          : NULL;
  if (fault)
    *result = measurement_of(TS_WRONG_RESULT, fault);
  if (!f->finished)
    *result = measurement_of(TS_TIMED_OUT, "the measurer did not finish the trial in time");
  settle(f);
  f->candidate->trial_seconds += clock_seconds() - f->start;
  s->under_way--;
}

static void fly_all(arena *a, void *data) {
  (void)a;
  session *s = data;
  const judge *j = s->reference->judge;
  while ((s->under_way || s->next < s->count) && !helper_cancelled(&j->options.helpers)) {
    if (s->next < s->count && s->under_way < judge_capacity(j)) {
      submit(s, &s->flights[s->next++]);
    } else {
      ts_error error = {TS_ERROR_SIZE};
      check_callback(s, "poll", s->measurer->poll(s->measurer->user, CANCEL_SECONDS, &error),
                     &error);
    }
    for (int i = s->oldest; i < s->next; i++)
      settle_if_over(s, &s->flights[i]);
    while (s->oldest < s->next && s->flights[s->oldest].settled)
      s->oldest++;
  }
}

void measurer_run(arena *a, const reference *r, candidate *candidates, int count) {
  session *s = NEW(a, session);
  *s = (session){a, r, r->judge->options.measurer, NEW_ARRAY(a, flight, count)};
  for (int i = 0; i < count; i++)
    if (candidates[i].measurement.outcome == TS_CANCELLED)
      s->flights[s->count++] = (flight){.session = s, .candidate = &candidates[i]};
  ts_error error = {0};
  ts_status status = arena_try(a, fly_all, s, &error);
  /* What is still under way has not been checked, even if it has finished. */
  for (int i = s->oldest; i < s->next; i++) {
    flight *f = &s->flights[i];
    if (f->settled)
      continue;
    settle(f);
    f->candidate->measurement = measurement_of(TS_CANCELLED, NULL);
  }
  if (status != TS_OK)
    arena_raise(a, &error);
}
