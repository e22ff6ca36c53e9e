/* The superoptimiser: finds the best µGraphs of one small program, and verifies them. */
#pragma once

#include "records/records.h"
#include "superopt/generate.h"
#include "superopt/micrograph.h"

typedef struct discoverer {
  const target *target;
  generator_options generator;
  database *database; /* that keeps the routes of each cone; or null */
  uint64_t seed;
} discoverer;

typedef struct discovered {
  micrograph micrograph;
  double cycles;
  const char *recipe; /* one line, from which follow_recipe makes it again */
  const char *fault;  /* why it may not be used, or null */
} discovered;

typedef struct discoveries {
  double written_cycles;
  const discovered *best[FORM_COUNT]; /* null where none promises a gain */
  int routes, stored_routes;          /* all that were known, and those from the database */
  uint64_t prefixes;
  double seconds;
  bool is_complete;         /* unless the deadline came first */
  const char *why_unstored; /* the failure of a write to the database, or null */
} discoveries;

discoveries discover(arena *a, const kernel_graph *written, const discoverer *d);

/* It is verified again. Null if the text is no recipe for this graph. */
const discovered *follow_recipe(arena *a, const kernel_graph *written, const char *recipe);
