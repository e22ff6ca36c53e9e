/* Random search: draws points evenly, and never the same one twice. */
#include "base/random.h"
#include "search/key_set.h"
#include "search/strategies.h"

#include <stdlib.h>

typedef struct random_search {
  arena memory;
  const ts_space *space;
  random_state random;
  double size; /* the number of points, which no integer type need hold */
  key_set drawn;
} random_search;

typedef struct request {
  random_search *search;
  uint32_t *points;
  uint32_t capacity, count;
} request;

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  random_search *s = malloc(sizeof *s);
  if (!s)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  uint32_t width = ts_space_decision_count(space);
  *s = (random_search){.space = space, .random = {seed}, .size = 1};
  s->drawn = (key_set){.arena = &s->memory, .key_bytes = width * sizeof(uint32_t)};
  for (uint32_t d = 0; d < width; d++)
    s->size *= ts_space_choice_count(space, d);
  *search = s;
  return TS_OK;
}

/* Drawing again after a repeat exhausts a space of n points in about n ln n draws. */
static void draw_points(arena *a, void *data) {
  (void)a;
  request *r = data;
  random_search *s = r->search;
  size_t width = ts_space_decision_count(s->space);
  key_set_add(&s->drawn, ts_space_start(s->space));
  while (r->count < r->capacity && s->drawn.count < s->size) {
    uint32_t *point = r->points + r->count * width;
    for (uint32_t d = 0; d < width; d++)
      point[d] = (uint32_t)random_below(&s->random, ts_space_choice_count(s->space, d));
    int known = s->drawn.count;
    r->count += key_set_add(&s->drawn, point) == known;
  }
}

static ts_status propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                         ts_error *error) {
  request r = {.search = search, .capacity = capacity};
  r.points = points;
  ts_status status = arena_try(&r.search->memory, draw_points, &r, error);
  *count = r.count;
  return status;
}

static ts_status observe(void *search, const uint32_t *point, const ts_measurement *measurement,
                         ts_error *error) {
  (void)search, (void)point, (void)measurement, (void)error;
  return TS_OK;
}

static void end(void *search) {
  random_search *s = search;
  arena_release(&s->memory);
  free(s);
}

const ts_strategy random_strategy = {.struct_size = TS_STRATEGY_SIZE,
                                     .begin = begin,
                                     .propose = propose,
                                     .observe = observe,
                                     .end = end};
