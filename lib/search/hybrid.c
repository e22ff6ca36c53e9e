/* The hybrid: explores by evolution, and then descends from the best few points that it found. */
#include "search/strategies.h"

enum {
  /* Fewer trials teach the cost model little, and the start is seldom far from the best. So they
   * wait for a descent from the start, which is all that a small budget may have time for. */
  SMALL_EXPLORATION = 64,
  /* Where nearly every point is a repeat, exploring ends before its trials are used. */
  POINTS_PER_TRIAL = 4,
  DESCENTS = 3,
  CONTENDERS = 32,
  /* Points closer than this, in decisions that differ, lie on the same slope. */
  MIN_DISTANCE = 3,
  LEAP_PATIENCE = 100,
};

typedef struct hybrid {
  int act;
  descent *descent; /* the one under way, or null */
  evolution *evolution;
  uint64_t trials_before, points_before; /* the exploration */
  int starts[DESCENTS];
  int start_count, next_start;
} hybrid;

/* Gives false once the descent has ended. */
static bool descend(logbook *book, hybrid *h) {
  descent_propose(h->descent);
  if (!book->batch.count)
    h->descent = NULL;
  return book->batch.count > 0;
}

static void descend_from_start(logbook *book, hybrid *h) {
  if (ts_space_exploration(book->space) >= SMALL_EXPLORATION) {
    h->descent = NULL;
  } else if (!descend(book, h)) {
    h->trials_before = book->trials;
    h->points_before = (uint64_t)book->points.count;
  }
}

static void explore(logbook *book, hybrid *h) {
  uint64_t allowed = ts_space_exploration(book->space), used = book->trials - h->trials_before;
  uint64_t points = (uint64_t)book->points.count - h->points_before;
  if (used >= allowed || points / POINTS_PER_TRIAL >= allowed)
    return;
  if (book->batch.capacity > allowed - used)
    book->batch.capacity = (uint32_t)(allowed - used);
  evolution_propose(h->evolution);
}

static int distance(const logbook *book, int x, int y) {
  int differences = 0;
  for (uint32_t d = 0; d < book->width; d++)
    differences += logbook_point(book, x)[d] != logbook_point(book, y)[d];
  return differences;
}

static void choose_starts(logbook *book, hybrid *h) {
  int contenders[CONTENDERS], count = logbook_fastest(book, contenders, CONTENDERS);
  for (int i = 0; i < count && h->start_count < DESCENTS; i++) {
    bool apart = true;
    for (int n = 0; n < h->start_count; n++)
      apart &= distance(book, contenders[i], h->starts[n]) >= MIN_DISTANCE;
    if (apart)
      h->starts[h->start_count++] = contenders[i];
  }
}

static void descend_from_each(logbook *book, hybrid *h) {
  while (h->descent || h->next_start < h->start_count) {
    if (!h->descent)
      h->descent = descent_create(book, h->starts[h->next_start++], 0);
    if (descend(book, h))
      return;
  }
}

static void leap_from_best(logbook *book, hybrid *h) {
  if (!h->descent) {
    int best = 0;
    logbook_fastest(book, &best, 1);
    h->descent = descent_create(book, best, LEAP_PATIENCE);
  }
  descend(book, h);
}

/* Each goes on until it proposes nothing. */
static void (*const acts[])(logbook *book, hybrid *h) = {
    descend_from_start, explore, choose_starts, descend_from_each, leap_from_best,
};

static void fill(logbook *book) {
  if (!book->state) {
    hybrid fresh = {.descent = descent_create(book, 0, 0), .evolution = evolution_create(book)};
    book->state = COPY_ARRAY(&book->memory, hybrid, &fresh, 1);
  }
  hybrid *h = book->state;
  if (logbook_offer_seeds(book))
    return;
  for (; h->act < COUNT_OF(acts); h->act++) {
    acts[h->act](book, h);
    if (book->batch.count)
      return;
  }
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  return logbook_begin(fill, space, seed, search, error);
}

const ts_strategy hybrid_strategy = LOGBOOK_STRATEGY(begin);
