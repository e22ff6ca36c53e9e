/* Finds landmarks by Helmert and Domshlak's cuts. Each cut lies across the dearest chain of needs,
 * and takes its cheapest item's cost off all its items, until the goals cost nothing. */
#include "solver/landmarks.h"

#include <math.h>

typedef struct cutter {
  const cover_problem *problem;
  double *costs;  /* what is left of each item's */
  int *supports;  /* each item's dearest need, or -1 */
  double *depths; /* for each good, the cost of the dearest chain in the cheapest way to make it */
  bool *is_near;  /* for each good, whether supports lead from it to the goal at no cost */
} cutter;

static int dearest_need(const cutter *c, const cover_item *item) {
  int dearest = -1;
  for (int n = 0; n < item->need_count; n++)
    if (dearest < 0 || c->depths[item->needs[n]] > c->depths[dearest])
      dearest = item->needs[n];
  return dearest;
}

/* Items come mostly after what they need, so few passes change anything. */
static void find_depths(cutter *c) {
  const cover_problem *p = c->problem;
  for (int good = 0; good < p->good_count; good++)
    c->depths[good] = INFINITY;
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < p->item_count; i++) {
      const cover_item *item = &p->items[i];
      c->supports[i] = dearest_need(c, item);
      double depth = c->costs[i] + (c->supports[i] < 0 ? 0 : c->depths[c->supports[i]]);
      for (int n = 0; n < item->make_count; n++) {
        changed |= depth < c->depths[item->makes[n]];
        c->depths[item->makes[n]] = fmin(c->depths[item->makes[n]], depth);
      }
    }
  }
}

/* Or -1, if all cost nothing. */
static int dearest_goal(const cutter *c) {
  int dearest = -1;
  for (int good = 0; good < c->problem->good_count; good++)
    if (c->problem->goals[good] && c->depths[good] > (dearest < 0 ? 0 : c->depths[dearest]))
      dearest = good;
  return dearest;
}

/* Whether it makes a near good, and its support is none. */
static bool leads_in(const cutter *c, int i) {
  const cover_item *item = &c->problem->items[i];
  bool makes_near = false;
  for (int n = 0; n < item->make_count; n++)
    makes_near |= c->is_near[item->makes[n]];
  return makes_near && (c->supports[i] < 0 || !c->is_near[c->supports[i]]);
}

/* The first near good that an answer makes comes from one of these, and none of them is free. */
static item_list cut_before(arena *a, cutter *c, int goal) {
  const cover_problem *p = c->problem;
  for (int good = 0; good < p->good_count; good++)
    c->is_near[good] = good == goal;
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = p->item_count - 1; i >= 0; i--)
      if (c->costs[i] == 0 && c->supports[i] >= 0 && leads_in(c, i))
        changed = c->is_near[c->supports[i]] = true;
  }
  item_list cut = {0};
  for (int i = 0; i < p->item_count; i++)
    if (leads_in(c, i))
      PUSH(a, cut.numbers, cut.count, i);
  return cut;
}

static void discount(cutter *c, item_list cut) {
  double least = INFINITY;
  for (int n = 0; n < cut.count; n++)
    least = fmin(least, c->costs[cut.numbers[n]]);
  for (int n = 0; n < cut.count; n++)
    c->costs[cut.numbers[n]] -= least;
}

landmarks find_landmarks(arena *a, const cover_problem *p) {
  cutter c = {p, NEW_ARRAY(a, double, p->item_count), NEW_ARRAY(a, int, p->item_count),
              NEW_ARRAY(a, double, p->good_count), NEW_ARRAY(a, bool, p->good_count)};
  for (int i = 0; i < p->item_count; i++)
    c.costs[i] = fmax(p->items[i].cost, 0);
  landmarks found = {0};
  while (found.count < p->item_count) {
    find_depths(&c);
    int goal = dearest_goal(&c);
    if (goal < 0)
      break;
    item_list cut = cut_before(a, &c, goal);
    discount(&c, cut);
    PUSH(a, found.sets, found.count, cut);
  }
  return found;
}
