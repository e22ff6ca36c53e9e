/* Takes up a kernel's search where its stored trials left it. Nothing stored is trusted to win. */
#include "base/integer.h"
#include "schedule/intrinsic.h"
#include "schedule/trace.h"
#include "search/nearest.h"
#include "search/statistics.h"
#include "search/task.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

enum {
  MAX_ADOPTION_TRIES = 8,
  /* The kernel's own hints cost no trials, and the others do. */
  MAX_OWN_HINTS = 32,
  MAX_OTHER_HINTS = 6,
  MAX_LESSONS = 256,
};
/* No machine's speed changes by more, so a larger factor comes from a false record. */
static const double MAX_DRIFT = 4;
/* A stored time below this share of the holder's has to be earned again. */
static const double CONTENDING_SHARE = 0.98;

/* 0 for a failure, and for null. */
static double stored_seconds(const stored_record *s) {
  if (!s || s->measurement.outcome != TS_MEASURED)
    return 0;
  return summarize(s->measurement.samples, s->measurement.sample_count).mean;
}

static const stored_record *find_stored(const past *p, const char *trace) {
  int number = key_set_find(&p->schedules, &(uint64_t){trace_fingerprint(trace)});
  return number < 0 ? NULL : &p->trials[number];
}

/* ---- Loading ---- */

/* A trace names its intrinsics, whose code may have changed since. */
static const char *code_version(arena *a, const tuning *t) {
  const char *version = compiler_version(a, t->compilers);
  if (!t->request->target.intrinsics)
    return version;
  writer w = {.arena = a};
  intrinsics_write(&w, t->request->target.intrinsics);
  return arena_format(a, "%s intrinsics %016" PRIx64, version,
                      (uint64_t)XXH3_64bits(w.data, w.size));
}

static const char *machine_text(arena *a, const tuning_request *request) {
  const char *machine = records_machine(a, &request->target, request->device.model);
  if (request->other_instances)
    machine = arena_format(a, "%s; concurrent %d", machine, request->other_instances + 1);
  return request->sizes_change ? arena_format(a, "%s; shared weights", machine) : machine;
}

static bool is_in_haste(void *data) {
  budget *b = data;
  return budget_interrupts(b) || b->stopped || budget_seconds_left(b) <= 0;
}

void open_database(arena *a, tuning *t) {
  const tuning_request *request = t->request;
  if (!request->database)
    return;
  t->database = records_open(a, request->database, RECORDS_CREATE);
  records_set_haste(t->database, is_in_haste, &t->budget);
  t->shared_key = (record_key){.machine = machine_text(a, request),
                               .compiler = code_version(a, t),
                               .threads = request->threads,
                               .custom_measurer = request->measurer != NULL};
}

static record_key key_of(const tuning *t, const tuned_kernel *k) {
  record_key key = t->shared_key;
  key.program = k->program;
  key.cold_weights = kernel_setting(t->request, k->program).cold_weights;
  key.kernel_name = k->info.name;
  return key;
}

const stored_winner *stored_winners(arena *a, const tuning_request *request,
                                    const tuned_kernel *kernels, int count, bool *stopped) {
  stored_winner *winners = NEW_ARRAY(a, stored_winner, count);
  arena *opened = arena_child(a), *scratch = arena_child(a);
  tuning t = {request, .budget = budget_of(request)};
  t.budget.stopped = *stopped;
  t.compilers = compiler_pool_create(opened, &(helper_options){request->helper_directory}, 1);
  open_database(opened, &t);
  for (int i = 0; i < count; i++) {
    record_key key = key_of(&t, &kernels[i]);
    record_list found = records_find(scratch, t.database, &key);
    if (found.count && stored_seconds(found.items) > 0)
      winners[i] =
          (stored_winner){arena_format(a, "%s", found.items->trace), stored_seconds(found.items)};
    arena_release(scratch);
  }
  arena_release(opened);
  *stopped = t.budget.stopped;
  return winners;
}

/* Keeps the first trial of each schedule, unless another gave a wrong result. */
static void load_trials(arena *a, const tuning *t, task *k) {
  past *p = &k->past;
  record_list found = records_find(a, t->database, &p->key);
  p->trials = COPY_ARRAY(a, stored_record, found.items, found.count);
  for (int i = 0; i < found.count; i++) {
    int kept = p->schedules.count;
    int number = key_set_add(&p->schedules, &(uint64_t){trace_fingerprint(p->trials[i].trace)});
    if (number == kept || p->trials[i].measurement.outcome == TS_WRONG_RESULT)
      p->trials[number] = p->trials[i];
  }
}

static void add_hint(const tuning *t, const task *k, key_set *points, const char *trace) {
  const uint32_t *point = nearest_point(t->scratch, k->space, trace);
  if (point)
    key_set_add(points, point);
}

static void load_hints(arena *a, const tuning *t, task *k) {
  ts_space *space = k->space;
  key_set points = {a, (size_t)space->decision_count * sizeof *space->start};
  key_set_add(&points, space->start);
  for (int i = 0; i < min64(k->past.schedules.count, MAX_OWN_HINTS); i++)
    if (stored_seconds(&k->past.trials[i]) > 0)
      add_hint(t, k, &points, k->past.trials[i].trace);
  record_list others = records_hints(t->scratch, t->database, &k->past.key, MAX_OTHER_HINTS);
  for (int i = 0; i < others.count; i++)
    add_hint(t, k, &points, others.items[i].trace);

  const uint32_t **hints = NEW_ARRAY(a, const uint32_t *, points.count);
  for (int i = 1; i < points.count; i++)
    hints[space->guidance.hint_count++] = points.keys[i];
  space->guidance.hints = hints;
}

/* A schedule that fails answers with that failure from then on. */
static void adopt_best(tuning *t, task *k) {
  for (int i = 0; i < min64(k->past.schedules.count, MAX_ADOPTION_TRIES); i++) {
    stored_record *s = &k->past.trials[i];
    if (stored_seconds(s) == 0)
      continue;
    if (adopt_schedule(t, k, s->trace))
      return;
    s->measurement = refusal(NULL);
  }
}

void load_past(arena *a, tuning *t, task *k) {
  k->past = (past){.schedules = {a, sizeof(uint64_t)}, .drift = 1};
  if (!t->database)
    return;
  k->past.key = key_of(t, k->kernel);
  load_trials(a, t, k);
  adopt_best(t, k);
  if (k->space->decision_count)
    load_hints(a, t, k);
}

/* ---- Using ---- */

void align_past(const tuning *t, task *k) {
  past *p = &k->past;
  const stored_record *anchor =
      task_best_seconds(k) > 0 ? find_stored(p, k->podium.holder->trace) : NULL;
  if (stored_seconds(anchor) > 0)
    p->drift = fmax(fmin(task_best_seconds(k) / stored_seconds(anchor), MAX_DRIFT), 1 / MAX_DRIFT);
  int stride = 1 + p->schedules.count / MAX_LESSONS;
  for (int i = 0; i < p->schedules.count; i += stride)
    if (stored_seconds(&p->trials[i]) > 0)
      guide_note(t->guide, k->space, p->trials[i].trace, p->drift * stored_seconds(&p->trials[i]));
}

/* Other failures may have been the machine's doing. */
static bool is_final_failure(ts_outcome outcome) {
  return outcome == TS_REFUSED || outcome == TS_CRASHED || outcome == TS_WRONG_RESULT;
}

bool recall(task *k, record *r, const char *trace) {
  const stored_record *s = find_stored(&k->past, trace);
  if (!s)
    return false;
  double best = task_best_seconds(k);
  bool loses = best > 0 && k->past.drift * stored_seconds(s) >= CONTENDING_SHARE * best;
  if (!loses && !is_final_failure(s->measurement.outcome))
    return false;
  history_write(&k->history, r, &s->measurement, k->past.drift);
  k->idle_proposals = 0;
  return true;
}

/* ---- Saving ---- */

typedef struct saving {
  database *database;
  const task *task;
  const stored_record *trials;
  int count;
} saving;

/* All of a kernel's stored times are at the speed of the machine when it was first tuned. */
static stored_record at_stored_speed(arena *a, const task *k, stored_record s) {
  double *samples = NEW_ARRAY(a, double, s.measurement.sample_count);
  for (uint32_t i = 0; i < s.measurement.sample_count; i++)
    samples[i] = s.measurement.samples[i] / k->past.drift;
  s.measurement.samples = samples;
  return s;
}

static void add_trials(arena *a, void *data) {
  const saving *s = data;
  stored_record *ended = NULL;
  int count = 0;
  for (int i = 0; i < s->count; i++)
    if (s->trials[i].measurement.outcome != TS_CANCELLED)
      PUSH(a, ended, count, at_stored_speed(a, s->task, s->trials[i]));
  if (count)
    records_add(a, s->database, &s->task->past.key, ended, count);
}

/* The module matters more than the records, and a full disk would fail every later write too. */
void save_trials(tuning *t, const task *k, const stored_record *trials, int count) {
  saving s = {t->database, k, trials, count};
  ts_error error = {0};
  if (!t->database || arena_try(t->scratch, add_trials, &s, &error) == TS_OK)
    return;
  t->database = NULL;
  ts_measurement notice = {
      TS_MEASUREMENT_SIZE, TS_OUT_OF_RESOURCES,
      .message = arena_format(t->scratch, "tuning goes on without records: %s", error.message)};
  budget_report(&t->budget, k->kernel->info.name, &notice, 0);
}

void save_winner(tuning *t, task *k) {
  if (task_best_seconds(k) == 0)
    return;
  const char *trace = k->podium.holder->trace;
  bool is_new;
  stored_record winner = {trace, *record_answer(history_find(&k->history, trace, &is_new)),
                          .winner = true};
  save_trials(t, k, &winner, 1);
}
