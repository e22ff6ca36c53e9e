/* Lists the routes that equal a cone's written one. */
#pragma once

#include "superopt/cone.h"

enum { MOST_ROUTES = 4096 };

typedef struct generator_options {
  bool exhaustive;             /* whether to do without pruning */
  double deadline;             /* on clock_seconds */
  const ts_executor *executor; /* whose threads share the search */
} generator_options;

typedef struct generation {
  route_list routes; /* in an order that the threads do not change; the first MOST_ROUTES */
  uint64_t prefixes; /* that were extended */
  bool is_complete;  /* unless the deadline came first */
} generation;

generation generate_routes(arena *a, const cone *c, const generator_options *options);
