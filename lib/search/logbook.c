/* Keeps the points that one search has proposed, and their times. */
#include "search/logbook.h"

#include <stdlib.h>
#include <string.h>

static int remember(logbook *book, const uint32_t *point) {
  int count = book->points.count, number = key_set_add(&book->points, point);
  if (number == count)
    PUSH(&book->memory, book->visits, count, (visit){0});
  return number;
}

static uint32_t *next_place(const logbook *book) {
  return book->batch.points + (size_t)book->batch.count * book->width;
}

int logbook_offer(logbook *book, const uint32_t *point) {
  int count = book->points.count, number = remember(book, point);
  if (number == count) {
    memmove(next_place(book), point, book->points.key_bytes);
    book->batch.count++;
  }
  return number;
}

bool logbook_offer_hints(logbook *book) {
  while (logbook_has_room(book) && ts_space_hint(book->space, book->hints_taken))
    logbook_offer(book, ts_space_hint(book->space, book->hints_taken++));
  return book->batch.count > 0;
}

bool logbook_offer_templates(logbook *book, uint32_t most) {
  while (logbook_has_room(book) && book->templates_taken < most &&
         book->templates_taken < ts_space_template_count(book->space)) {
    ts_error error = {TS_ERROR_SIZE};
    if (ts_space_template(book->space, book->templates_taken++, next_place(book), &error) != TS_OK)
      arena_raise(&book->memory, &error);
    logbook_offer(book, next_place(book));
  }
  return book->batch.count > 0;
}

bool logbook_offer_seeds(logbook *book) {
  enum { SEEDING_TEMPLATES = 5 };
  return logbook_offer_hints(book) || logbook_offer_templates(book, SEEDING_TEMPLATES);
}

void logbook_draw(logbook *book, uint32_t *point) {
  for (uint32_t d = 0; d < book->width; d++)
    point[d] = (uint32_t)random_below(&book->random, ts_space_choice_count(book->space, d));
}

/* Drawing again after a repeat exhausts a space of n points in about n ln n draws. */
bool logbook_offer_random(logbook *book) {
  int count = book->points.count;
  if (!logbook_has_room(book) || count >= book->size)
    return false;
  do
    logbook_draw(book, next_place(book));
  while (logbook_offer(book, next_place(book)) < count);
  return true;
}

int logbook_fastest(const logbook *book, int *numbers, int capacity) {
  int count = 0;
  for (int number = 0; number < book->points.count; number++) {
    const visit *v = &book->visits[number];
    if (!v->time.count || v->repeats)
      continue;
    int place = count < capacity ? count++ : count;
    for (; place > 0 && v->time.mean < book->visits[numbers[place - 1]].time.mean; place--)
      if (place < capacity)
        numbers[place] = numbers[place - 1];
    if (place < capacity)
      numbers[place] = number;
  }
  return count;
}

/* ---- The callbacks ---- */

static void remember_start(arena *a, void *data) {
  (void)a;
  logbook *book = data;
  remember(book, ts_space_start(book->space));
}

ts_status logbook_begin(proposer *fill, const ts_space *space, uint64_t seed, void **search,
                        ts_error *error) {
  logbook *book = malloc(sizeof *book);
  if (!book)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  uint32_t width = ts_space_decision_count(space);
  *book = (logbook){.space = space, .width = width, .size = 1, .random = {seed}, .fill = fill};
  book->points = (key_set){.arena = &book->memory, .key_bytes = width * sizeof(uint32_t)};
  book->means = (key_set){.arena = &book->memory, .key_bytes = sizeof(double)};
  for (uint32_t d = 0; d < width; d++)
    book->size *= ts_space_choice_count(space, d);
  ts_status status = arena_try(&book->memory, remember_start, book, error);
  if (status == TS_OK)
    *search = book;
  else
    logbook_end(book);
  return status;
}

static void fill_batch(arena *a, void *data) {
  (void)a;
  logbook *book = data;
  if (book->points.count < book->size)
    book->fill(book);
}

ts_status logbook_propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                          ts_error *error) {
  logbook *book = search;
  book->batch = (batch){.capacity = capacity};
  book->batch.points = points;
  ts_status status = capacity ? arena_try(&book->memory, fill_batch, book, error) : TS_OK;
  *count = book->batch.count;
  return status;
}

typedef struct observation {
  logbook *book;
  const uint32_t *point;
  const ts_measurement *measurement;
} observation;

static void note(arena *a, void *data) {
  const observation *o = data;
  logbook *book = o->book;
  int number = key_set_find(&book->points, o->point), known_means = book->means.count;
  if (number < 0)
    arena_fail(a, TS_ERROR_INVALID, "the strategy was shown a point that it did not propose");
  visit *v = &book->visits[number];
  v->observed = true;
  if (o->measurement->outcome == TS_MEASURED) {
    v->time = summarize(o->measurement->samples, o->measurement->sample_count);
    v->repeats = key_set_add(&book->means, &v->time.mean) < known_means;
  }
  book->trials += !v->repeats && o->measurement->outcome != TS_REFUSED;
}

ts_status logbook_observe(void *search, const uint32_t *point, const ts_measurement *measurement,
                          ts_error *error) {
  logbook *book = search;
  return arena_try(&book->memory, note, &(observation){book, point, measurement}, error);
}

void logbook_end(void *search) {
  logbook *book = search;
  arena_release(&book->memory);
  free(book);
}
