/* Evolutionary search: breeds the fastest points against the cost model, and proposes the children
 * that it expects most of.
 *
 * A batch costs about a hundred estimates, which is less than one of its trials. What is lacking in
 * generations is made up by carrying the best children that were not proposed to the next batch. */
#include "search/strategies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ELITES = 8, SURVIVORS = 16, GENERATIONS = 3, CHILDREN = 20, SCOUTS = 8, MAX_STALLS = 3 };
enum { MAX_MEMBERS = ELITES + SURVIVORS + GENERATIONS * (CHILDREN + SCOUTS) };
/* Around the best points, most children have been seen before. */
enum { BIRTHS_PER_CHILD = 4 };
static const double CROSSOVER_SHARE = 0.25, FURTHER_MUTATION = 0.25, RANDOM_SHARE = 0.05;

struct evolution {
  logbook *book;
  uint32_t *survivors;
  int survivor_count;
  uint32_t *scout;
  double scout_seconds;
  int stalls;
  uint64_t trials; /* the book's at the batch before */
};

typedef struct member {
  const uint32_t *point;
  int arrival;
  double seconds; /* as predicted */
} member;

/* One batch's. The elites, which are measured points, arrive first. */
typedef struct population {
  arena *arena;
  logbook *book;
  key_set points;
  member members[MAX_MEMBERS]; /* those that have a prediction, the fastest first */
  int count, elite_count;
  uint32_t *child;
} population;

static void require(const population *p, ts_status status, ts_error *error) {
  error->status = status;
  if (status != TS_OK)
    arena_raise(p->arena, error);
}

static void admit(population *p, const uint32_t *point) {
  if (key_set_find(&p->book->points, point) < 0)
    key_set_add(&p->points, point);
}

static int by_prediction(const void *left, const void *right) {
  const member *x = left, *y = right;
  if (x->seconds != y->seconds)
    return x->seconds < y->seconds ? -1 : 1;
  return x->arrival - y->arrival;
}

static void rank_newcomers(population *p) {
  size_t count = (size_t)(p->points.count - p->count), width = p->book->width;
  uint32_t *points = NEW_ARRAY(p->arena, uint32_t, count * width);
  for (size_t i = 0; i < count; i++)
    memcpy(points + i * width, p->points.keys[(size_t)p->count + i], p->points.key_bytes);
  double seconds[MAX_MEMBERS];
  ts_error error = {TS_ERROR_SIZE};
  if (count)
    require(p, ts_space_predict(p->book->space, points, (uint32_t)count, seconds, &error), &error);
  for (size_t i = 0; i < count; i++, p->count++)
    p->members[p->count] =
        (member){points + i * width, p->count, isnan(seconds[i]) ? INFINITY : seconds[i]};
  qsort(p->members, (size_t)p->count, sizeof *p->members, by_prediction);
}

/* ---- Breeding ---- */

/* Half of the draws fall in the first eighth. */
static int draw_rank(const population *p, int count) {
  double even = random_unit(&p->book->random);
  return (int)(even * even * even * count);
}

/* The first generation's parents are ranked by their measurements, and later ones by the model. */
static const uint32_t *choose_parent(const population *p) {
  if (!p->count)
    return p->points.keys[draw_rank(p, p->elite_count)];
  return p->members[draw_rank(p, p->count)].point;
}

/* Swaps whole stages, or single decisions if they all belong to one. */
static void cross(const population *p, const uint32_t *other) {
  const ts_space *space = p->book->space;
  bool one_stage = true;
  for (uint32_t d = 1; d < p->book->width; d++)
    one_stage &= ts_space_decision_stage(space, d) == ts_space_decision_stage(space, 0);
  uint64_t coins = random_bits(&p->book->random);
  for (uint32_t d = 0; d < p->book->width; d++)
    if (mix64(coins + (one_stage ? d : ts_space_decision_stage(space, d))) & 1)
      p->child[d] = other[d];
}

static void mutate(const population *p) {
  random_state *random = &p->book->random;
  ts_error error = {TS_ERROR_SIZE};
  do
    require(p, ts_space_mutate(p->book->space, p->child, random_bits(random), &error), &error);
  while (random_unit(random) < FURTHER_MUTATION);
}

static void breed(population *p) {
  int wanted = p->points.count + CHILDREN;
  for (int i = 0; i < BIRTHS_PER_CHILD * CHILDREN && p->points.count < wanted; i++) {
    memcpy(p->child, choose_parent(p), p->points.key_bytes);
    if (random_unit(&p->book->random) < CROSSOVER_SHARE)
      cross(p, choose_parent(p));
    else
      mutate(p);
    admit(p, p->child);
  }
}

/* Until something has been timed, the start stands in for the elites. */
static void add_elites(population *p) {
  int numbers[ELITES] = {0}, count = logbook_fastest(p->book, numbers, ELITES);
  p->elite_count = count ? count : 1;
  for (int i = 0; i < p->elite_count; i++)
    key_set_add(&p->points, logbook_point(p->book, numbers[i]));
}

/* A random point is far slower than the elites' children, and would never breed among them. So one
 * line descends on the model by itself, and starts afresh when it stalls. */
static void send_scouts(population *p, evolution *e) {
  if (e->stalls == MAX_STALLS) {
    e->scout_seconds = INFINITY;
    e->stalls = 0;
  }
  for (int i = 0; i < SCOUTS; i++) {
    if (isinf(e->scout_seconds)) {
      logbook_draw(p->book, p->child);
    } else {
      memcpy(p->child, e->scout, p->points.key_bytes);
      mutate(p);
    }
    admit(p, p->child);
  }
}

static void follow_scouts(const population *p, evolution *e, int first_arrival) {
  e->stalls++;
  for (const member *m = p->members; m < p->members + p->count; m++)
    if (m->arrival >= first_arrival && m->seconds < e->scout_seconds) {
      memcpy(e->scout, m->point, p->points.key_bytes);
      e->scout_seconds = m->seconds;
      e->stalls = 0;
    }
}

static void evolve(population *p, evolution *e) {
  add_elites(p);
  for (int generation = 0; generation < GENERATIONS; generation++) {
    breed(p);
    for (size_t i = 0; !generation && i < (size_t)e->survivor_count; i++)
      admit(p, e->survivors + i * p->book->width);
    int first_scout = p->points.count;
    send_scouts(p, e);
    rank_newcomers(p);
    follow_scouts(p, e, first_scout);
  }
}

/* ---- Choosing ---- */

/* Equal predictions suggest equal schedules, so such a point comes after all the others. */
static void choose(const population *p, evolution *e) {
  e->survivor_count = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (const member *m = p->members; m < p->members + p->count && isfinite(m->seconds); m++) {
      bool is_twin = m > p->members && m->seconds == m[-1].seconds;
      if (m->arrival < p->elite_count || is_twin != pass)
        continue;
      if (logbook_has_room(p->book))
        logbook_offer(p->book, m->point);
      else if (!is_twin && e->survivor_count < SURVIVORS)
        memcpy(e->survivors + (size_t)e->survivor_count++ * p->book->width, m->point,
               p->points.key_bytes);
    }
  }
}

static void offer_children(evolution *e) {
  arena *a = arena_child(&e->book->memory);
  population p = {a, e->book, {.arena = a, .key_bytes = e->book->points.key_bytes}};
  p.child = NEW_ARRAY(a, uint32_t, e->book->width);
  evolve(&p, e);
  choose(&p, e);
  arena_release(a);
}

void evolution_propose(evolution *e) {
  logbook *book = e->book;
  for (uint32_t i = 0; i < book->batch.capacity; i++)
    if (random_unit(&book->random) < RANDOM_SHARE)
      logbook_offer_random(book);
  /* After a batch of nothing but repeats, estimates would cost more than the trials they find. */
  if (e->trials != book->trials)
    offer_children(e);
  e->trials = book->trials;
  while (logbook_offer_random(book))
    continue;
}

evolution *evolution_create(logbook *book) {
  evolution *e = NEW(&book->memory, evolution);
  *e = (evolution){book, NEW_ARRAY(&book->memory, uint32_t, SURVIVORS * book->width),
                   .scout_seconds = INFINITY, .trials = UINT64_MAX};
  e->scout = NEW_ARRAY(&book->memory, uint32_t, book->width);
  return e;
}

/* ---- The strategy ---- */

static void fill(logbook *book) {
  if (!book->state)
    book->state = evolution_create(book);
  if (!logbook_offer_seeds(book))
    evolution_propose(book->state);
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  return logbook_begin(fill, space, seed, search, error);
}

const ts_strategy evolutionary_strategy = LOGBOOK_STRATEGY(begin);
