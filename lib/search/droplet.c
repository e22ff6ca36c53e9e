/* Droplet: coordinate descent from the analytic start.
 *
 * From the centre, each decision has a ray up and a ray down. The neighbour on a ray is its first
 * point that is neither refused nor the centre's own schedule. Once every neighbour has been
 * proposed, leaps take over: longer steps, and steps on two decisions at once. The centre moves to
 * any point that is significantly faster, and the search ends when its leaps are used up. */
#include "base/random.h"
#include "search/key_set.h"
#include "search/statistics.h"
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

typedef struct visit {
  bool observed;
  summary time;
} visit;

typedef struct descent {
  arena memory;
  const ts_space *space;
  uint32_t width;
  random_state random;
  key_set points; /* all that were proposed; the start is number 0 */
  visit *visits;
  int centre, best; /* the centre follows the best between batches */
  uint32_t *probe;  /* the point being considered */
  ray *rays;
  leap *leaps; /* from the centre, cheapest first; none until they are needed */
  int leap_count, next_leap;
} descent;

typedef struct request {
  descent *descent;
  uint32_t *points;
  uint32_t capacity, count;
} request;

static const uint32_t *centre_of(const descent *s) { return s->points.keys[s->centre]; }

/* Sets the probe to the centre plus two steps, and tells whether that is inside the space. */
static bool aim(descent *s, step first, step second) {
  memcpy(s->probe, centre_of(s), s->points.key_bytes);
  s->probe[first.decision] += (uint32_t)first.length;
  s->probe[second.decision] += (uint32_t)second.length;
  return s->probe[first.decision] < ts_space_choice_count(s->space, first.decision) &&
         s->probe[second.decision] < ts_space_choice_count(s->space, second.decision);
}

/* Tells whether the point is new. */
static bool remember(descent *s, const uint32_t *point) {
  int count = s->points.count;
  if (key_set_add(&s->points, point) < count)
    return false;
  PUSH(&s->memory, s->visits, count, (visit){0});
  return true;
}

static void offer_probe(request *r) {
  descent *s = r->descent;
  if (remember(s, s->probe))
    memcpy(r->points + (size_t)r->count++ * s->width, s->probe, s->points.key_bytes);
}

/* ---- Neighbours ---- */

/* The tuner answers a repeated schedule with the very same samples. */
static bool is_passed_over(const descent *s, const visit *v) {
  return v->observed && (!v->time.count || v->time.mean == s->visits[s->centre].time.mean);
}

/* Sets the probe to the ray's neighbour, and tells whether it has one. */
static bool aim_at_neighbour(descent *s, const ray *along) {
  for (step out = along->unit; aim(s, out, (step){0}); out.length += along->unit.length) {
    int known = key_set_find(&s->points, s->probe);
    if (known < 0 || !is_passed_over(s, &s->visits[known]))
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
  summary centre = s->visits[s->centre].time;
  for (uint32_t i = 0; centre.count && i < 2 * s->width; i++) {
    int known = aim_at_neighbour(s, &s->rays[i]) ? key_set_find(&s->points, s->probe) : -1;
    if (known >= 0 && s->visits[known].observed)
      s->rays[i].promise = s->visits[known].time.mean / centre.mean;
  }
  qsort(s->rays, 2 * (size_t)s->width, sizeof *s->rays, by_promise);
}

/* ---- Leaps ---- */

/* Short leaps come first. Decisions that stand close together tend to share a resource, such as the
 * registers, so trading one for the other is the likeliest pair to gain. Chance settles ties. */
static double leap_cost(descent *s, step first, step second) {
  double cost = abs(first.length) + abs(second.length) + random_unit(&s->random) / 4;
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
  for (uint32_t d = first.decision + 1; d < s->width; d++)
    for (uint32_t n = 0; n + 1 < ts_space_choice_count(s->space, d); n++)
      add_leap(s, first, other_choice(s, d, n));
}

static int by_cost(const void *left, const void *right) {
  const leap *x = left, *y = right;
  return (x->cost > y->cost) - (x->cost < y->cost);
}

/* Every centre has the same number of leaps, so one array serves them all. */
static size_t count_leaps(const descent *s) {
  size_t singles = 0, pairs = 0;
  for (uint32_t d = 0; d < s->width; d++) {
    size_t others = ts_space_choice_count(s->space, d) - 1;
    pairs += singles * others;
    singles += others;
  }
  return singles + pairs;
}

static void list_leaps(descent *s) {
  if (!s->leaps)
    s->leaps = NEW_ARRAY(&s->memory, leap, count_leaps(s));
  for (uint32_t d = 0; d < s->width; d++)
    for (uint32_t n = 0; n + 1 < ts_space_choice_count(s->space, d); n++)
      add_leaps_with(s, other_choice(s, d, n));
  qsort(s->leaps, (size_t)s->leap_count, sizeof *s->leaps, by_cost);
}

/* ---- The strategy ---- */

static void fill_batch(arena *a, void *data) {
  (void)a;
  request *r = data;
  descent *s = r->descent;
  rank_rays(s);
  if (s->centre != s->best) {
    s->centre = s->best;
    s->leap_count = s->next_leap = 0;
  }
  for (uint32_t i = 0; i < 2 * s->width && r->count < r->capacity; i++)
    if (aim_at_neighbour(s, &s->rays[i]))
      offer_probe(r);
  if (r->count < r->capacity && !s->leap_count)
    list_leaps(s);
  while (r->count < r->capacity && s->next_leap < s->leap_count) {
    const leap *next = &s->leaps[s->next_leap++];
    if (aim(s, next->first, next->second))
      offer_probe(r);
  }
}

static ts_status propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                         ts_error *error) {
  request r = {.descent = search, .capacity = capacity < BATCH ? capacity : BATCH};
  r.points = points;
  ts_status status = arena_try(&r.descent->memory, fill_batch, &r, error);
  *count = r.count;
  return status;
}

static ts_status observe(void *search, const uint32_t *point, const ts_measurement *measurement,
                         ts_error *error) {
  descent *s = search;
  int known = key_set_find(&s->points, point);
  if (known < 0)
    return error_set(error, TS_ERROR_INVALID, "droplet was shown a point that it did not propose");
  visit *v = &s->visits[known];
  v->observed = true;
  if (measurement->outcome == TS_MEASURED)
    v->time = summarize(measurement->samples, measurement->sample_count);
  if (significantly_faster(v->time, s->visits[s->best].time))
    s->best = known;
  return TS_OK;
}

static void end(void *search) {
  descent *s = search;
  arena_release(&s->memory);
  free(s);
}

static void set_out(arena *a, void *data) {
  descent *s = data;
  s->points = (key_set){.arena = a, .key_bytes = s->width * sizeof(uint32_t)};
  s->probe = NEW_ARRAY(a, uint32_t, s->width);
  s->rays = NEW_ARRAY(a, ray, 2 * s->width);
  for (uint32_t i = 0; i < 2 * s->width; i++)
    s->rays[i] = (ray){{i / 2, i % 2 ? 1 : -1}, .promise = 1};
  remember(s, ts_space_start(s->space));
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  descent *s = malloc(sizeof *s);
  if (!s)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  *s = (descent){.space = space, .width = ts_space_decision_count(space), .random = {seed}};
  ts_status status = arena_try(&s->memory, set_out, s, error);
  if (status == TS_OK)
    *search = s;
  else
    end(s);
  return status;
}

const ts_strategy droplet_strategy = {.struct_size = TS_STRATEGY_SIZE,
                                      .begin = begin,
                                      .propose = propose,
                                      .observe = observe,
                                      .end = end};
