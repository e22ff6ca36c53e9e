/* The course of an orchestration: estimates, a few plans, a race among them, and a final one. */
#include "graph/orchestrate.h"

#include "cost/model.h"
#include "graph/race.h"
#include "graph/solve.h"
#include "search/budget.h"

#include <math.h>

/* The most of a budget in seconds that choosing the plan may take. */
static const double TIME_SHARE = 0.25;
/* The cost of a kernel outside the greedy plan is multiplied by one of these. It must win clearly
 * on an estimate, and somewhat when measured, since the tuned kernels may compare otherwise. The
 * hopeful factor finds plans that the estimates may wrong. */
static const double ESTIMATED_FACTOR = 1.05, MEASURED_FACTOR = 1.02, HOPEFUL_FACTOR = 0.85;
/* So far below any estimate that a plan of stored kernels is chosen if there is one. */
static const double STORED_SCALE = 1e-3;
/* For a kernel of the greedy plan that has no estimate. */
static const double UNKNOWN_SECONDS = 1;
/* A smaller budget in trials is not worth a race. */
enum { LEAST_TRIALS_PER_KERNEL = 4 };

typedef struct conductor {
  arena *arena; /* of the helpers and of all that is not the chosen plan */
  const tuning_request *request;
  const menu *menu;
  budget budget;
  helper_options helpers;
  solver *solver;
  kernel_set all; /* the distinct kernels of the menu; each has its start as its trace */
  double *estimates;
} conductor;

/* ---- Costs ---- */

typedef struct estimation {
  conductor *conductor;
  int kernel;
} estimation;

static void estimate_kernel(arena *scratch, void *data) {
  conductor *c = ((estimation *)data)->conductor;
  int which = ((estimation *)data)->kernel;
  tuned_kernel *k = &c->all.kernels[which];
  setting where = kernel_setting(c->request, k->program);
  where.extensions = NULL;
  program_validate(scratch, k->program);
  const ts_space *space = space_create(scratch, k->program, &where);
  const char *start = space_trace(scratch, space, space->start);
  c->estimates[which] = candidate_describe(scratch, k->program, start, &where.target, where.threads,
                                           where.cold_weights)
                            ->prior_seconds;
  k->info.trace = arena_format(c->arena, "%s", start);
}

/* A kernel that cannot be lowered keeps the estimate 0. Gives false if the budget ends first. */
static bool estimate_all(conductor *c) {
  arena *scratch = arena_child(c->arena);
  c->estimates = NEW_ARRAY(c->arena, double, c->all.count);
  for (int i = 0; i < c->all.count; i++) {
    ts_error error = {0};
    if (budget_interrupts(&c->budget))
      return false;
    if (arena_try(scratch, estimate_kernel, &(estimation){c, i}, &error) == TS_ERROR_MEMORY)
      arena_raise(c->arena, &error);
    arena_release(scratch);
  }
  return true;
}

/* `seconds` has a time for each distinct kernel, or 0 if that is not to be chosen. */
static const plan *cheapest_plan(arena *a, conductor *c, const double *seconds, double factor) {
  double *costs = NEW_ARRAY(c->arena, double, c->menu->count);
  for (int i = 0; i < c->menu->count; i++) {
    double own = seconds[c->all.of_launch[i]];
    if (c->menu->items[i].is_greedy)
      costs[i] = own > 0 ? own : UNKNOWN_SECONDS;
    else
      costs[i] = own > 0 ? own * factor : INFINITY;
  }
  return solve_menu(a, c->solver, c->menu, costs);
}

static double plan_seconds(const conductor *c, const plan *p, const double *seconds) {
  double total = 0;
  for (int i = 0; i < p->kernel_count; i++) {
    double own = seconds[c->all.of_launch[p->kernels[i].item]];
    total += own > 0 ? own : INFINITY;
  }
  return total;
}

static bool same_plan(const plan *x, const plan *y) {
  bool same = x->kernel_count == y->kernel_count;
  for (int i = 0; same && i < x->kernel_count; i++)
    same = x->kernels[i].item == y->kernels[i].item;
  return same;
}

/* ---- Choosing ---- */

/* A plan of kernels that all have a stored winner, or null. So a tuning resumes on its own plan. */
static const plan *stored_plan(arena *a, conductor *c) {
  if (!c->request->database)
    return NULL;
  const double *stored = stored_winners(c->arena, c->request, c->all.kernels, c->all.count);
  double *seconds = NEW_ARRAY(c->arena, double, c->all.count);
  for (int i = 0; i < c->all.count; i++)
    seconds[i] = stored[i] > 0 ? STORED_SCALE * stored[i] : c->estimates[i];
  const plan *p = cheapest_plan(a, c, seconds, 1);
  return isfinite(plan_seconds(c, p, stored)) ? p : NULL;
}

static bool may_race(const tuning_request *r, const plan *greedy) {
  bool has_trials =
      !r->trials || r->trials >= (int64_t)LEAST_TRIALS_PER_KERNEL * greedy->kernel_count;
  return has_trials && !r->measurer &&
         target_check_host(r->target.architecture, r->target.features, NULL) == TS_OK;
}

/* Solves again on what a race measured, and has the result race the greedy plan. */
static const plan *raced_plan(arena *a, conductor *c, const plan *greedy, const plan *estimated) {
  const plan *plans[3] = {greedy},
             *hopeful = cheapest_plan(c->arena, c, c->estimates, HOPEFUL_FACTOR);
  int count = 1;
  if (!same_plan(estimated, greedy))
    plans[count++] = estimated;
  if (!same_plan(hopeful, greedy) && !same_plan(hopeful, estimated))
    plans[count++] = hopeful;
  if (count == 1)
    return greedy;
  racetrack *track = racetrack_create(c->arena, c->request, &c->helpers, &c->all);
  const double *seconds = race(c->arena, track, plans, count);
  if (!seconds)
    return estimated;
  const plan *solved = cheapest_plan(a, c, seconds, MEASURED_FACTOR);
  if (same_plan(solved, greedy))
    return greedy;
  seconds = race(c->arena, track, (const plan *[]){greedy, solved}, 2);
  return !seconds || plan_seconds(c, solved, seconds) < plan_seconds(c, greedy, seconds) ? solved
                                                                                         : greedy;
}

static const plan *choose_plan(arena *a, conductor *c, const plan *greedy) {
  planned_kernel *kernels = NEW_ARRAY(c->arena, planned_kernel, c->menu->count);
  for (int i = 0; i < c->menu->count; i++)
    kernels[i] = c->menu->items[i].kernel;
  c->all = distinct_kernels(c->arena, &(plan){c->menu->whole, kernels, c->menu->count});
  if (!estimate_all(c))
    return greedy;
  c->solver = solver_create(c->arena, &c->helpers);
  const plan *stored = stored_plan(a, c);
  if (stored)
    return stored;
  const plan *estimated = cheapest_plan(a, c, c->estimates, ESTIMATED_FACTOR);
  return may_race(c->request, greedy) ? raced_plan(a, c, greedy, estimated) : estimated;
}

static bool is_cancelled(void *user) { return budget_interrupts(user); }

const plan *orchestrate(arena *a, const program *p, tuning_request *request) {
  ts_fusion fusion = request->fusion;
  const menu *m =
      menu_create(a, p, fusion == TS_FUSION_SOLVED && !solver_exists() ? TS_FUSION_GREEDY : fusion);
  const plan *greedy = menu_plan(a, m, m->greedy_makers);
  request->weight_bytes = program_constant_bytes(m->whole);
  if (m->count == greedy->kernel_count)
    return greedy;
  conductor c = {arena_child(a), request, m, budget_of(request)};
  c.budget.seconds *= TIME_SHARE;
  c.budget.binding = true;
  c.helpers = (helper_options){request->helper_directory, is_cancelled, &c.budget};
  const plan *chosen = choose_plan(a, &c, greedy);
  arena_release(c.arena);
  request->stopped = c.budget.stopped;
  return chosen;
}
