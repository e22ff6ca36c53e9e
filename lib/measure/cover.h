/* The problem that the solver program answers: to choose items, at the least cost, so that every
 * goal is made by a chosen item, and so is everything that a chosen item needs. */
#pragma once

#include "base/bytes.h"

typedef struct cover_item {
  double cost;
  int *makes, *needs; /* numbers of goods; items make either the same ones, or none in common */
  int make_count, need_count;
  bool in_start; /* those items are an answer, if not the best */
} cover_item;

typedef struct cover_problem {
  const cover_item *items;
  bool *goals; /* for each good */
  int item_count, good_count;
} cover_problem;

void cover_write(writer *w, const cover_problem *p);
cover_problem cover_read(reader *r);

/* Infinite if the chosen items are no answer. */
double cover_cost(arena *a, const cover_problem *p, const bool *chosen);
