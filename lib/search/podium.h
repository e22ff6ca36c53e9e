/* The start and the best few schedules of one kernel: the only ones whose code is kept. */
#pragma once

#include "runtime/image.h"

enum { PODIUM_PLACES = 4 };

typedef struct finalist {
  const char *trace; /* null for an empty place */
  image image;
  double seconds;         /* 0 if it was never timed */
  double judging_seconds; /* what it takes to check and time it once */
} finalist;

typedef struct podium {
  finalist places[PODIUM_PLACES]; /* the first is only ever the start's */
  arena *memory[PODIUM_PLACES];
  finalist *holder; /* the one that would go into the module now; null if all places are empty */
} podium;

/* The podium must not move afterwards. */
void podium_init(arena *a, podium *p);

static inline finalist *podium_start(podium *p) { return &p->places[0]; }

/* All three copy what they are given, and the first two make it the holder. A runner-up takes an
 * empty place, or that of a slower one, and is dropped if there is neither. */
void podium_add_start(podium *p, const finalist *start);
void podium_add_winner(podium *p, const finalist *winner);
void podium_add_runner_up(podium *p, const finalist *runner_up);

/* Empties a place. If it was the holder's, the fastest of the rest takes over. */
void podium_expel(podium *p, finalist *place);
