/* Droplet: coordinate descent from the best of the analytic start and the hints.
 *
 * From the centre, each decision has a ray up and a ray down. The neighbour on a ray is its first
 * point that is neither refused nor the centre's own schedule. Once every neighbour has been
 * proposed, leaps take over: longer steps, and steps on two decisions at once. The centre moves to
 * any point that is significantly faster, and the search ends when its leaps are used up. */
#include "search/strategies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Small, because the points after a winner are spent around a centre that is about to move. */
enum { BATCH = 4 };

typedef struct step {
  uint32_t decision;
  int length; /* in choices, and negative for down */
} step;

typedef struct ray {
  step unit;
  double promise; /* its last neighbour's time over that centre's, or 1 before it has had one */
} ray;

typedef struct leap {
  step first, second; /* the second may have no length */
  double cost;
} leap;

struct descent {
  logbook *book;
  int centre, best; /* the centre follows the best between batches */
  int judged;       /* the points before this one have been compared with the best */
  uint64_t patience;
  uint64_t arrival; /* the book's trials when the centre last moved */
  uint32_t *probe;  /* the point being considered */
  ray *rays;
  leap *leaps; /* from the centre, cheapest first; none until they are needed */
  int leap_count, next_leap;
};

static const uint32_t *centre_of(const descent *s) { return logbook_point(s->book, s->centre); }

/* Sets the probe to the centre plus two steps, and tells whether that is inside the space. */
static bool aim(descent *s, step first, step second) {
  memcpy(s->probe, centre_of(s), s->book->points.key_bytes);
  s->probe[first.decision] += (uint32_t)first.length;
  s->probe[second.decision] += (uint32_t)second.length;
  return s->probe[first.decision] < ts_space_choice_count(s->book->space, first.decision) &&
         s->probe[second.decision] < ts_space_choice_count(s->book->space, second.decision);
}

static void judge(descent *s, int number) {
  if (significantly_faster(s->book->visits[number].time, s->book->visits[s->best].time))
    s->best = number;
}

/* A point that is already measured is judged at once. */
static void offer_probe(descent *s) { judge(s, logbook_offer(s->book, s->probe)); }

/* ---- Neighbours ---- */

/* The tuner answers a repeated schedule with the very same samples. */
static bool is_passed_over(const descent *s, const visit *v) {
  return v->observed && (!v->time.count || v->time.mean == s->book->visits[s->centre].time.mean);
}

/* Sets the probe to the ray's neighbour, and tells whether it has one. */
static bool aim_at_neighbour(descent *s, const ray *along) {
  for (step out = along->unit; aim(s, out, (step){0}); out.length += along->unit.length) {
    int known = key_set_find(&s->book->points, s->probe);
    if (known < 0 || !is_passed_over(s, &s->book->visits[known]))
      return true;
  }
  return false;
}

static int by_promise(const void *left, const void *right) {
  const ray *x = left, *y = right;
  if (x->promise != y->promise)
    return x->promise < y->promise ? -1 : 1;
  if (x->unit.decision != y->unit.decision)
    return x->unit.decision < y->unit.decision ? -1 : 1;
  return x->unit.length - y->unit.length;
}

/* What gained around the last centre is tried first around the next, and what lost is tried last.
 */
static void rank_rays(descent *s) {
  summary centre = s->book->visits[s->centre].time;
  for (uint32_t i = 0; centre.count && i < 2 * s->book->width; i++) {
    int known = aim_at_neighbour(s, &s->rays[i]) ? key_set_find(&s->book->points, s->probe) : -1;
    if (known >= 0 && s->book->visits[known].observed)
      s->rays[i].promise = s->book->visits[known].time.mean / centre.mean;
  }
  qsort(s->rays, 2 * (size_t)s->book->width, sizeof *s->rays, by_promise);
}

/* ---- Leaps ---- */

/* Short leaps come first. Decisions that stand close together tend to share a resource, such as the
 * registers, so trading one for the other is the likeliest pair to gain. Chance settles ties. */
static double leap_cost(descent *s, step first, step second) {
  double cost = abs(first.length) + abs(second.length) + random_unit(&s->book->random) / 4;
  if (!second.length)
    return cost;
  bool trades = (first.length < 0) != (second.length < 0);
  return cost + log2(second.decision - first.decision) + (trades ? 0 : 0.5);
}

/* The step to the nth of a decision's choices other than the centre's. */
static step other_choice(const descent *s, uint32_t decision, uint32_t n) {
  int length = (int)n - (int)centre_of(s)[decision];
  return (step){decision, length < 0 ? length : length + 1};
}

static void add_leap(descent *s, step first, step second) {
  s->leaps[s->leap_count++] = (leap){first, second, leap_cost(s, first, second)};
}

static void add_leaps_with(descent *s, step first) {
  add_leap(s, first, (step){0});
  for (uint32_t d = first.decision + 1; d < s->book->width; d++)
    for (uint32_t n = 0; n + 1 < ts_space_choice_count(s->book->space, d); n++)
      add_leap(s, first, other_choice(s, d, n));
}

static int by_cost(const void *left, const void *right) {
  const leap *x = left, *y = right;
  return (x->cost > y->cost) - (x->cost < y->cost);
}

/* Every centre has the same number of leaps, so one array serves them all. */
static size_t count_leaps(const descent *s) {
  size_t singles = 0, pairs = 0;
  for (uint32_t d = 0; d < s->book->width; d++) {
    size_t others = ts_space_choice_count(s->book->space, d) - 1;
    pairs += singles * others;
    singles += others;
  }
  return singles + pairs;
}

static void list_leaps(descent *s) {
  if (!s->leaps)
    s->leaps = NEW_ARRAY(&s->book->memory, leap, count_leaps(s));
  for (uint32_t d = 0; d < s->book->width; d++)
    for (uint32_t n = 0; n + 1 < ts_space_choice_count(s->book->space, d); n++)
      add_leaps_with(s, other_choice(s, d, n));
  qsort(s->leaps, (size_t)s->leap_count, sizeof *s->leaps, by_cost);
}

/* ---- The descent ---- */

static bool has_room(const descent *s) {
  return logbook_has_room(s->book) && s->book->batch.count < BATCH;
}

static void follow_best(descent *s) {
  rank_rays(s);
  if (s->centre != s->best) {
    s->centre = s->best;
    s->arrival = s->book->trials;
    s->leap_count = s->next_leap = 0;
  }
}

static void offer_leaps(descent *s) {
  if (!s->leap_count)
    list_leaps(s);
  while (has_room(s) && s->next_leap < s->leap_count) {
    const leap *next = &s->leaps[s->next_leap++];
    if (aim(s, next->first, next->second))
      offer_probe(s);
  }
}

void descent_propose(descent *s) {
  for (; s->judged < s->book->points.count; s->judged++)
    judge(s, s->judged);
  do {
    follow_best(s);
    for (uint32_t i = 0; i < 2 * s->book->width && has_room(s); i++)
      if (aim_at_neighbour(s, &s->rays[i]))
        offer_probe(s);
    if (has_room(s) && s->book->trials - s->arrival < s->patience)
      offer_leaps(s);
  } while (!s->book->batch.count && s->best != s->centre);
}

descent *descent_create(logbook *book, int centre, uint64_t patience) {
  arena *a = &book->memory;
  descent *s = NEW(a, descent);
  *s = (descent){book, centre, centre, book->points.count, patience, book->trials};
  s->probe = NEW_ARRAY(a, uint32_t, book->width);
  s->rays = NEW_ARRAY(a, ray, 2 * book->width);
  for (uint32_t i = 0; i < 2 * book->width; i++)
    s->rays[i] = (ray){{i / 2, i % 2 ? 1 : -1}, .promise = 1};
  return s;
}

/* ---- The strategy ---- */

static void fill(logbook *book) {
  if (!book->state)
    book->state = descent_create(book, 0, UINT64_MAX);
  if (!logbook_offer_seeds(book))
    descent_propose(book->state);
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  return logbook_begin(fill, space, seed, search, error);
}

const ts_strategy droplet_strategy = LOGBOOK_STRATEGY(begin);
