/* The course of a tuning: checked starts, rounds of search, finals, and the results. */
#include "base/clock.h"
#include "search/task.h"

#include <math.h>
#include <stdlib.h>

/* The most of a budget in seconds that the finals may take from the search. */
static const double FINALS_SHARE = 0.2;
/* What is left to do after the finals: to end the helpers, and to pack the constants. */
static const double CLOSING_SECONDS = 0.1, PACKED_BYTES_PER_SECOND = 3e8;

setting kernel_setting(const tuning_request *request, const program *p) {
  int64_t cached_bytes = request->threads * request->target.cache_bytes[1];
  bool cold = request->weight_bytes - program_constant_bytes(p) > cached_bytes;
  return (setting){request->target, request->threads, cold, request->extensions,
                   request->sizes_change};
}

/* ---- Setting up ---- */

void refuse_timing(arena *a, const target *t, const ts_error *reason) {
  arena_fail(a, reason->status,
             "cannot time the target \"%s\" here: %s; tune without timing, with --trials 0 "
             "(TS_NO_TRIALS), or give a runner or a measurer",
             t->name, reason->message);
}

static void start_helpers(arena *a, tuning *t) {
  const tuning_request *request = t->request;
  bool timed = request->trials != TS_NO_TRIALS;
  helper_options helpers = budget_helpers(&t->budget, request->helper_directory);
  t->compilers = compiler_pool_create(a, &helpers, request->compilers);
  t->judge = judge_create(a, &(judge_options){.helpers = helpers,
                                              .compilers = t->compilers,
                                              .target = request->target,
                                              .threads = request->threads,
                                              .measurer = timed ? request->measurer : NULL,
                                              .cold_weight_bytes = request->weight_bytes,
                                              .seed = request->seed,
                                              .neighbours = request->neighbours,
                                              .runners = request->runners});
  open_database(a, t);
  ts_error error = {0};
  t->runnable = judge_check_target(t->judge, &error) == TS_OK;
  if (timed && !t->runnable)
    refuse_timing(a, &request->target, &error);
}

static void end_searches(void *data) {
  const tuning *t = data;
  for (int i = 0; i < t->task_count; i++)
    end_search(t, &t->tasks[i]);
}

static void create_tasks(arena *a, tuning *t) {
  const tuning_request *request = t->request;
  t->tasks = NEW_ARRAY(a, task, request->kernel_count);
  t->task_count = request->kernel_count;
  for (int i = 0; i < t->task_count; i++) {
    tuned_kernel *kernel = &request->kernels[i];
    setting where = kernel_setting(request, kernel->program);
    kernel->info.operations = program_operations(kernel->program);
    ts_space *space = space_create(a, kernel->program, &where);
    space->guidance.exploration = request->exploration;
    guide_attach(a, t->guide, space);
    t->tasks[i] = (task){kernel, space, .history = history_create(a), .pace = 1};
    podium_init(a, &t->tasks[i].podium);
  }
  arena_defer(a, end_searches, t);
}

/* When nothing is to be timed, only one reference is held at a time. */
static void prepare_task(arena *a, tuning *t, task *k) {
  arena *reference_memory = arena_child(a);
  if (t->runnable) {
    k->reference = reference_create(reference_memory, t->judge, k->kernel->program);
    check_start(t, k);
  }
  load_past(a, t, k);
  if (t->request->trials == TS_NO_TRIALS) {
    if (!k->podium.holder)
      fall_back(t, k);
    arena_release(reference_memory);
    k->reference = NULL;
  }
  arena_release(t->scratch);
}

/* ---- Searching ---- */

static double finals_seconds(const tuning *t) {
  double seconds = 0;
  for (int i = 0; i < t->task_count; i++)
    seconds += final_seconds(&t->tasks[i]);
  return fmin(seconds, FINALS_SHARE * t->budget.seconds);
}

/* The finals are no part of it: their times are on a scale of their own. */
static void extend_curve(arena *a, tuning *t, bool is_end) {
  curve_point *points = (curve_point *)t->curve.points;
  curve_point now = {t->budget.progress.trials, clock_seconds() - t->budget.began,
                     whole_seconds(t)};
  bool is_new = !t->curve.count || now.run_seconds != points[t->curve.count - 1].run_seconds;
  if (now.run_seconds > 0 && (is_new || is_end))
    PUSH(a, points, t->curve.count, now);
  t->curve.points = points;
}

static void search(arena *a, tuning *t, double closing_seconds) {
  t->budget.reserve = closing_seconds;
  t->search_seconds = budget_seconds_left(&t->budget);
  while (budget_trials_left(&t->budget) && !budget_interrupts(&t->budget)) {
    task *k = next_task(t);
    if (!k)
      break;
    uint64_t trials = k->trials;
    double before = task_best_seconds(k), began = clock_seconds();
    run_round(t, k);
    k->spent_seconds += clock_seconds() - began;
    assess_round(t, k, k->trials - trials, before);
    extend_curve(a, t, false);
    arena_release(t->scratch);
    /* The reserve never shrinks, so a search that was cut short does not resume. */
    t->budget.reserve = fmax(t->budget.reserve, closing_seconds + finals_seconds(t));
  }
  extend_curve(a, t, true);
  end_searches(t);
}

static int heavier_first(const void *left, const void *right) {
  const task *x = *(task *const *)left, *y = *(task *const *)right;
  if (task_weight(x) != task_weight(y))
    return task_weight(x) > task_weight(y) ? -1 : 1;
  return (x > y) - (x < y);
}

/* A kernel that gets no final keeps its holder, which won every duel on the way from the start. */
static void hold_finals(arena *a, tuning *t, double closing_seconds) {
  task **order = NEW_ARRAY(a, task *, t->task_count);
  for (int i = 0; i < t->task_count; i++)
    order[i] = &t->tasks[i];
  qsort(order, (size_t)t->task_count, sizeof *order, heavier_first);
  t->budget.reserve = closing_seconds;
  for (int i = 0; i < t->task_count && !budget_interrupts(&t->budget); i++) {
    hold_final(t, order[i]);
    arena_release(t->scratch);
  }
}

static void conclude_task(tuning *t, task *k) {
  if (!k->podium.holder)
    fall_back(t, k);
  save_winner(t, k);
  const finalist *winner = k->podium.holder;
  k->kernel->image = winner->image;
  ts_kernel_info *info = &k->kernel->info;
  info->checked = t->runnable;
  info->trace = winner->trace;
  info->trials = k->trials;
  info->start_seconds = podium_start(&k->podium)->seconds;
  info->seconds = winner->seconds;
  arena_release(t->scratch);
}

uint64_t tune_kernels(arena *a, const tuning_request *request, tuning_curve *curve) {
  tuning *t = NEW(a, tuning);
  *t = (tuning){request, .budget = budget_of(request)};
  start_helpers(a, t);
  t->scratch = arena_child(a);
  t->guide = guide_create(a, request, &t->budget);
  create_tasks(a, t);
  compile_starts(a, t);
  for (int i = 0; i < t->task_count; i++)
    prepare_task(a, t, &t->tasks[i]);

  double closing_seconds =
      CLOSING_SECONDS + (double)request->weight_bytes / PACKED_BYTES_PER_SECOND;
  t->budget.binding = true;
  search(a, t, closing_seconds);
  hold_finals(a, t, closing_seconds);
  t->budget.binding = false;

  for (int i = 0; i < t->task_count; i++)
    conclude_task(t, &t->tasks[i]);
  *curve = t->curve;
  return t->budget.progress.trials;
}
