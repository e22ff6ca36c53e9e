/* Adds what the superoptimiser finds to a menu. */
#pragma once

#include "graph/menu.h"
#include "search/tuner.h"
#include "superopt/discover.h"

typedef struct superopt_options {
  double deadline; /* on clock_seconds */
  bool exhaustive;
  /* Is told of each distinct piece that was searched; or null. */
  void (*report)(void *user, const planned_kernel *piece, const discoveries *found);
  void *user;
} superopt_options;

/* The options of a tuning, which gives the search a share of its budget. */
superopt_options superopt_options_of(const tuning_request *request);

/* Gives the menu as it is if the request rules the superoptimiser out. It fills in `stopped`. */
const menu *offer_discoveries(arena *a, const menu *m, tuning_request *request,
                              const superopt_options *options);

/* ---- replay.c ---- */

/* Adds the kernels whose recipes these traces have, with no search. */
const menu *offer_by_recipes(arena *a, const menu *m, const char *const *traces, uint32_t count);
