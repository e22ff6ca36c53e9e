/* The solver program. CBC has global state, prints, installs a signal handler and may abort, so it
 * stays out of the process that tunes. */
#include "measure/cover.h"
#include "serve/serve.h"
#include "solver/landmarks.h"

#include <Cbc_C_Interface.h>

enum { MAX_NODES = 500, MAX_SECONDS = 3 };
/* The start costs this much, so that the solver's absolute tolerances are far below any kernel. */
static const double START_COST = 1e6;

static void add_columns(arena *a, Cbc_Model *model, const cover_problem *p) {
  double start = 0;
  for (int i = 0; i < p->item_count; i++)
    start += p->items[i].in_start ? p->items[i].cost : 0;
  start = start > 0 ? start : 1;
  for (int i = 0; i < p->item_count; i++)
    Cbc_addCol(model, arena_format(a, "x%d", i), 0, 1, p->items[i].cost * START_COST / start, true,
               0, NULL, NULL);
}

/* The good's makers number at least 1 or, if there are users, at least as many as those. */
static void add_demand(arena *a, Cbc_Model *model, const item_list *makers,
                       const item_list *users) {
  int count = makers->count + users->count, *columns = NEW_ARRAY(a, int, count);
  double *factors = NEW_ARRAY(a, double, count);
  for (int i = 0; i < count; i++) {
    columns[i] = i < makers->count ? makers->numbers[i] : users->numbers[i - makers->count];
    factors[i] = i < makers->count ? 1 : -1;
  }
  Cbc_addRow(model, arena_format(a, "r%d", Cbc_getNumRows(model)), count, columns, factors, 'G',
             !users->count);
}

/* A best answer has one maker of a good at most, so those that share a need can share its row. A
 * row for each would let the relaxation meet them all with a fraction of one maker. */
static void add_needs(arena *a, Cbc_Model *model, const cover_problem *p, const item_list *makers,
                      int good) {
  item_list *users = NEW_ARRAY(a, item_list, p->good_count);
  for (int i = 0; i < makers[good].count; i++) {
    const cover_item *item = &p->items[makers[good].numbers[i]];
    for (int n = 0; item->makes[0] == good && n < item->need_count; n++) {
      item_list *r = &users[item->needs[n]];
      PUSH(a, r->numbers, r->count, makers[good].numbers[i]);
    }
  }
  for (int need = 0; need < p->good_count; need++)
    if (users[need].count && !p->goals[need])
      add_demand(a, model, &makers[need], &users[need]);
}

static void add_rows(arena *a, Cbc_Model *model, const cover_problem *p) {
  item_list *makers = NEW_ARRAY(a, item_list, p->good_count);
  for (int i = 0; i < p->item_count; i++)
    for (int n = 0; n < p->items[i].make_count; n++) {
      item_list *r = &makers[p->items[i].makes[n]];
      PUSH(a, r->numbers, r->count, i);
    }
  for (int good = 0; good < p->good_count; good++) {
    if (p->goals[good])
      add_demand(a, model, &makers[good], &(item_list){0});
    add_needs(a, model, p, makers, good);
  }
}

/* They rule out no answer. But where ways part and meet again, the other rows let the relaxation
 * halve its demand each time, and its bound then prunes next to nothing. */
static void add_landmarks(arena *a, Cbc_Model *model, const cover_problem *p) {
  landmarks found = find_landmarks(a, p);
  for (int i = 0; i < found.count; i++)
    add_demand(a, model, &found.sets[i], &(item_list){0});
}

static void set_start(arena *a, Cbc_Model *model, const cover_problem *p) {
  int *columns = NEW_ARRAY(a, int, p->item_count);
  double *values = NEW_ARRAY(a, double, p->item_count);
  for (int i = 0; i < p->item_count; i++) {
    columns[i] = i;
    values[i] = p->items[i].in_start;
  }
  Cbc_setMIPStartI(model, p->item_count, columns, values);
}

static void delete_model(void *model) { Cbc_deleteModel(model); }

static void handle(reader *request, message kind, void *unused) {
  (void)unused;
  arena *a = request->arena;
  if (kind != MESSAGE_COVER)
    frame_refuse(request, kind);
  cover_problem p = cover_read(request);
  Cbc_Model *model = Cbc_newModel();
  arena_defer(a, delete_model, model);
  add_columns(a, model, &p);
  add_rows(a, model, &p);
  add_landmarks(a, model, &p);
  set_start(a, model, &p);
  Cbc_setLogLevel(model, 0);
  Cbc_setMaximumNodes(model, MAX_NODES);
  Cbc_setMaximumSeconds(model, MAX_SECONDS);
  /* On problems this small, these take longer than the branching that they save. */
  Cbc_setParameter(model, "preprocess", "off");
  Cbc_setParameter(model, "heuristicsOnOff", "off");
  Cbc_setParameter(model, "cutsOnOff", "off");
  Cbc_solve(model);

  const double *best = Cbc_bestSolution(model);
  writer w = {.arena = a};
  for (int i = 0; i < p.item_count; i++)
    write_u32(&w, best ? best[i] > 0.5 : p.items[i].in_start);
  serve_send(MESSAGE_CHOICE, w.data, w.size);
}

int main(void) {
  serve_keep_freed_memory();
  return serve(SOLVER_NAME, handle, NULL);
}
