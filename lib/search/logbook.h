/* What the built-in strategies share: the points that one search has proposed, and their times. */
#pragma once

#include "base/key_set.h"
#include "base/random.h"
#include "search/statistics.h"

#include <tensorsched/tensorsched.h>

typedef struct visit {
  bool observed;
  bool repeats; /* an earlier point's schedule, for which the tuner gives the very same samples */
  summary time;
} visit;

typedef struct batch {
  uint32_t *points;
  uint32_t capacity, count;
} batch;

typedef struct logbook logbook;
/* Offers points until the batch is full. To offer none ends the search. */
typedef void proposer(logbook *book);

struct logbook {
  arena memory;
  const ts_space *space;
  uint32_t width;
  double size; /* the number of points, which no integer type need hold */
  random_state random;
  key_set points; /* all that were proposed; the start is number 0 */
  visit *visits;
  key_set means;
  uint64_t trials; /* the points that seem to have cost one */
  uint32_t hints_taken, templates_taken;
  proposer *fill;
  void *state; /* the proposer's own, in `memory`; null at first */
  batch batch;
};

/* The callbacks of a strategy whose search is a logbook. */
ts_status logbook_begin(proposer *fill, const ts_space *space, uint64_t seed, void **search,
                        ts_error *error);
ts_status logbook_propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                          ts_error *error);
ts_status logbook_observe(void *search, const uint32_t *point, const ts_measurement *measurement,
                          ts_error *error);
void logbook_end(void *search);

#define LOGBOOK_STRATEGY(begin)                                                                    \
  { TS_STRATEGY_SIZE, NULL, begin, logbook_propose, logbook_observe, logbook_end }

static inline bool logbook_has_room(const logbook *book) {
  return book->batch.count < book->batch.capacity;
}

static inline const uint32_t *logbook_point(const logbook *book, int number) {
  return book->points.keys[number];
}

/* Adds the point to the batch, which has room, unless it was proposed before. Gives its number. */
int logbook_offer(logbook *book, const uint32_t *point);
/* Offers the next of the space's hints, and tells whether the batch now has any point. */
bool logbook_offer_hints(logbook *book);
/* The same for its templates, up to so many in all; and for the hints and then a few templates. */
bool logbook_offer_templates(logbook *book, uint32_t most);
bool logbook_offer_seeds(logbook *book);
/* Offers one new point, drawn evenly, and gives false if there is no room or none is left. */
bool logbook_offer_random(logbook *book);
void logbook_draw(logbook *book, uint32_t *point);

/* Writes the numbers of the fastest distinct schedules, in order, and gives their count. */
int logbook_fastest(const logbook *book, int *numbers, int capacity);
