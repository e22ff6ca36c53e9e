/* Bolt's search: tries the configurations that suit the hardware, and one step from the best. */
#include "search/strategies.h"

typedef struct ring {
  const uint32_t *points;
  uint32_t count, taken;
} ring;

static ring *ring_around_best(logbook *book) {
  int best = 0;
  logbook_fastest(book, &best, 1);
  const uint32_t *centre = logbook_point(book, best);
  uint32_t count = ts_space_neighbours(book->space, centre, NULL, 0);
  uint32_t *points = NEW_ARRAY(&book->memory, uint32_t, (size_t)count * book->width);
  ts_space_neighbours(book->space, centre, points, count);
  return COPY_ARRAY(&book->memory, ring, (&(ring){points, count}), 1);
}

static void fill(logbook *book) {
  if (logbook_offer_hints(book) || logbook_offer_templates(book, UINT32_MAX))
    return;
  ring *r = book->state = book->state ? book->state : ring_around_best(book);
  while (logbook_has_room(book) && r->taken < r->count)
    logbook_offer(book, r->points + (size_t)r->taken++ * book->width);
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  return logbook_begin(fill, space, seed, search, error);
}

const ts_strategy template_strategy = LOGBOOK_STRATEGY(begin);
