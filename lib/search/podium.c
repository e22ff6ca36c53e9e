/* Keeps the start and the best few schedules of one kernel, each in memory of its own. */
#include "search/podium.h"

#include <math.h>

void podium_init(arena *a, podium *p) {
  *p = (podium){0};
  for (int i = 0; i < PODIUM_PLACES; i++)
    p->memory[i] = arena_child(a);
}

static finalist *occupy(podium *p, int place, const finalist *newcomer) {
  arena *memory = p->memory[place];
  arena_release(memory);
  writer bytes = {.arena = memory};
  image_write(&bytes, &newcomer->image);
  reader copy = {memory, "image", (const uint8_t *)bytes.data, bytes.size};

  finalist *f = &p->places[place];
  *f = *newcomer;
  f->image = image_read(&copy);
  f->trace = arena_format(memory, "%s", newcomer->trace);
  return f;
}

/* What is untimed ranks below all that is timed. */
static double rank_of(const finalist *f) { return f->seconds > 0 ? f->seconds : INFINITY; }

/* Neither the start's nor the holder's. */
static int weakest_place(const podium *p) {
  int weakest = 0;
  for (int i = 1; i < PODIUM_PLACES; i++)
    if (&p->places[i] != p->holder &&
        (!weakest || rank_of(&p->places[i]) > rank_of(&p->places[weakest])))
      weakest = i;
  return weakest;
}

void podium_add_start(podium *p, const finalist *start) { p->holder = occupy(p, 0, start); }

void podium_add_winner(podium *p, const finalist *winner) {
  p->holder = occupy(p, weakest_place(p), winner);
}

void podium_add_runner_up(podium *p, const finalist *runner_up) {
  int place = weakest_place(p);
  if (rank_of(runner_up) < rank_of(&p->places[place]))
    occupy(p, place, runner_up);
}

void podium_expel(podium *p, finalist *place) {
  *place = (finalist){0};
  if (place != p->holder)
    return;
  p->holder = NULL;
  for (finalist *f = p->places; f < p->places + PODIUM_PLACES; f++)
    if (f->trace && (!p->holder || rank_of(f) < rank_of(p->holder)))
      p->holder = f;
}
