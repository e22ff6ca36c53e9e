/* The course of an orchestration: estimates, a few plans, a race among them, and a final one. */
#include "graph/orchestrate.h"

#include "cost/model.h"
#include "graph/race.h"
#include "graph/solve.h"
#include "graph/weighted_sum.h"
#include "search/budget.h"

#include <math.h>

/* The most of a budget in seconds that choosing the plan may take. */
static const double TIME_SHARE = 0.25;
/* What the cost of a kernel outside the greedy plan is multiplied by, and of a discovered one. */
typedef struct factors {
  double other, discovered;
} factors;
/* Such a kernel must win clearly on an estimate, and somewhat when measured, since the tuned
 * kernels may compare otherwise. */
static const factors ESTIMATED = {1.05, 1.15}, MEASURED = {1.02, 1.05}, STORED = {1, 1};
/* For a race: the plans that the estimates favour or may wrong, without discoveries and with them.
 */
static const factors ENTRIES[] = {{1.05, INFINITY}, {0.85, INFINITY}, {1.05, 0.7}};
static const double INSISTING_FACTOR = 1e-3;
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
  kernel_set all; /* the distinct kernels of the menu; each has its start, or a stored trace */
  double *estimates;
  const stored_winner *winners; /* null without a database */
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
  const char *start = analytic_trace(scratch, k->program, &where);
  c->estimates[which] = candidate_describe(scratch, k->program, start, &where.target, where.threads,
                                           where.cold_weights)
                            ->prior_seconds;
  const char *stored = c->winners ? c->winners[which].trace : NULL;
  k->info.trace = stored ? stored : arena_format(c->arena, "%s", start);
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

/* The more products a kernel joins, the less sure its estimate is. A discovery that leaves just
 * one fold is as sure as a greedy kernel. */
static double factor_of(const conductor *c, const menu_item *item, factors given) {
  const program *kernel = item->kernel.program;
  int products = 0, folds = 0;
  for (int i = 0; i < kernel->stage_count; i++) {
    products += stage_contracts(&kernel->stages[i]);
    folds += kernel->stages[i].combiner != NULL;
  }
  if (!item->discovery)
    return pow(given.other, given.other < 1 ? fmax(products, 1) : 1);
  if (c->request->fusion == TS_FUSION_DISCOVERED)
    return INSISTING_FACTOR;
  return folds == 1 && isfinite(given.discovered) ? fmin(given.discovered, 1) : given.discovered;
}

/* `seconds` has a time for each distinct kernel, or 0 if that is not to be chosen. */
static const plan *cheapest_plan(arena *a, conductor *c, const double *seconds, factors given) {
  double *costs = NEW_ARRAY(c->arena, double, c->menu->count);
  for (int i = 0; i < c->menu->count; i++) {
    double own = seconds[c->all.of_launch[i]];
    if (c->menu->items[i].is_greedy)
      costs[i] = own > 0 ? own : UNKNOWN_SECONDS;
    else
      costs[i] = own > 0 ? own * factor_of(c, &c->menu->items[i], given) : INFINITY;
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

/* A plan of kernels that all have a stored winner, or null. */
static const plan *stored_plan(arena *a, conductor *c) {
  if (!c->request->database)
    return NULL;
  c->winners =
      stored_winners(c->arena, c->request, c->all.kernels, c->all.count, &c->budget.stopped);
  double *seconds = NEW_ARRAY(c->arena, double, c->all.count);
  for (int i = 0; i < c->all.count; i++)
    seconds[i] = c->winners[i].seconds;
  const plan *p = cheapest_plan(a, c, seconds, STORED);
  return isfinite(plan_seconds(c, p, seconds)) ? p : NULL;
}

static bool may_race(const tuning_request *r, const plan *p) {
  bool has_trials = !r->trials || r->trials >= (int64_t)LEAST_TRIALS_PER_KERNEL * p->kernel_count;
  return has_trials && !r->measurer &&
         (r->runners ||
          target_check_host(r->target.architecture, r->target.features, NULL) == TS_OK);
}

/* Solves again on what a race measured, and has the result race the holder. Null if no race ran. */
static const plan *raced_plan(arena *a, conductor *c, const plan *greedy, const plan *holder) {
  const plan *entries[2 + COUNT_OF(ENTRIES)] = {holder, greedy};
  for (int i = 0; i < COUNT_OF(ENTRIES); i++)
    entries[2 + i] = cheapest_plan(c->arena, c, c->estimates, ENTRIES[i]);
  int count = 0;
  for (int i = 0; i < COUNT_OF(entries); i++) {
    int twin = 0;
    while (twin < count && !same_plan(entries[twin], entries[i]))
      twin++;
    if (twin == count)
      entries[count++] = entries[i];
  }
  if (count == 1)
    return holder;
  racetrack *track = racetrack_create(c->arena, c->request, &c->helpers, &c->all);
  const double *seconds = race(c->arena, track, entries, count);
  if (!seconds)
    return NULL;
  const plan *solved = cheapest_plan(a, c, seconds, MEASURED);
  if (same_plan(solved, holder))
    return holder;
  const double *again = race(c->arena, track, (const plan *[]){holder, solved}, 2);
  seconds = again ? again : seconds;
  double margin = holder == greedy ? 1 : ESTIMATED.other;
  return margin * plan_seconds(c, solved, seconds) < plan_seconds(c, holder, seconds) ? solved
                                                                                      : holder;
}

/* A stored plan is found however short the budget, and only a race can unseat it. */
static const plan *choose_plan(arena *a, conductor *c, const plan *greedy) {
  planned_kernel *kernels = NEW_ARRAY(c->arena, planned_kernel, c->menu->count);
  for (int i = 0; i < c->menu->count; i++)
    kernels[i] = c->menu->items[i].kernel;
  c->all = distinct_kernels(c->arena, &(plan){c->menu->whole, kernels, c->menu->count});
  c->solver = solver_create(c->arena, &c->helpers);
  bool insists = c->request->fusion == TS_FUSION_DISCOVERED;
  const plan *stored = insists ? NULL : stored_plan(a, c), *holder = stored ? stored : greedy;
  bool races = !insists && may_race(c->request, holder);
  c->budget.binding = true;
  if ((stored && !races) || !estimate_all(c))
    return holder;
  const plan *raced = races ? raced_plan(a, c, greedy, holder) : NULL;
  if (raced)
    return raced;
  return stored ? stored : cheapest_plan(a, c, c->estimates, ESTIMATED);
}

menu_options menu_options_of(const tuning_request *request) {
  bool winograd =
      solver_exists() && !(request->forbidden & TS_WINOGRAD) && !target_is_gpu(&request->target);
  menu_options options = {request->fusion, winograd, request->target.features,
                          request->sizes_change, request->allowed};
  if (options.fusion == TS_FUSION_SOLVED || options.fusion == TS_FUSION_DISCOVERED)
    options.fusion = solver_exists() ? TS_FUSION_SOLVED : TS_FUSION_GREEDY;
  return options;
}

const plan *orchestrate(arena *a, const menu *m, tuning_request *request) {
  const plan *greedy = menu_plan(a, m, m->greedy_makers);
  request->weight_bytes = m->weight_bytes;
  if (m->count == greedy->kernel_count)
    return greedy;
  conductor c = {arena_child(a), request, m, budget_of(request)};
  c.budget.seconds *= TIME_SHARE;
  c.helpers = budget_helpers(&c.budget, request->helper_directory);
  const plan *chosen = choose_plan(a, &c, greedy);
  arena_release(c.arena);
  request->stopped = c.budget.stopped;
  return chosen;
}
