/* States each segment of a menu as a problem of covering, and puts the answers together. */
#include "graph/solve.h"

#include <math.h>

typedef struct segment {
  cover_problem problem;
  cover_item *items;
  int *origins; /* of the items, in the menu */
  bool has_choice;
} segment;

/* For each tensor, its segment and its number there, counted from 1; or 0. */
typedef struct local_number {
  int segment, number;
} local_number;

/* Leaves out the needs that earlier segments see to. */
static void add_item(arena *a, const menu *m, segment *s, local_number *locals, int origin,
                     double cost) {
  const menu_item *item = &m->items[origin];
  cover_item local = {cost, .in_start = item->is_greedy};
  for (int n = 0; n < item->needs.count; n++) {
    const local_number *need = &locals[item->needs.items[n]];
    if (!need->number)
      return;
    if (need->segment == item->segment)
      PUSH(a, local.needs, local.need_count, need->number - 1);
  }
  for (int n = 0; n < item->makes.count; n++) {
    int t = item->makes.items[n];
    if (!locals[t].number) {
      PUSH(a, s->problem.goals, s->problem.good_count, m->goals[t]);
      locals[t] = (local_number){item->segment, s->problem.good_count};
    }
    PUSH(a, local.makes, local.make_count, locals[t].number - 1);
  }
  int count = s->problem.item_count;
  PUSH(a, s->origins, count, origin);
  PUSH(a, s->items, s->problem.item_count, local);
  s->problem.items = s->items;
  s->has_choice |= !item->is_greedy;
}

const plan *solve_menu(arena *a, solver *s, const menu *m, const double *costs) {
  segment *segments = NEW_ARRAY(a, segment, m->segment_count);
  local_number *locals = NEW_ARRAY(a, local_number, m->whole->tensor_count);
  for (int i = 0; i < m->count; i++)
    if (isfinite(costs[i]))
      add_item(a, m, &segments[m->items[i].segment], locals, i, costs[i]);
  int *makers = COPY_ARRAY(a, int, m->greedy_makers, m->whole->tensor_count);
  for (const segment *each = segments; each < segments + m->segment_count; each++) {
    const bool *chosen = each->has_choice ? solver_cover(s, &each->problem) : NULL;
    for (int i = 0; chosen && i < each->problem.item_count; i++) {
      const tensor_numbers *made = &m->items[each->origins[i]].makes;
      for (int n = 0; chosen[i] && n < made->count; n++)
        makers[made->items[n]] = each->origins[i];
    }
  }
  return menu_plan(a, m, makers);
}
