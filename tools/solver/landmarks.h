/* Finds sets of items of which every answer to a problem of covering has at least one. */
#pragma once

#include "measure/cover.h"

typedef struct item_list {
  int *numbers;
  int count;
} item_list;

typedef struct landmarks {
  item_list *sets;
  int count;
} landmarks;

/* The start must be an answer. There are no more sets than items. */
landmarks find_landmarks(arena *a, const cover_problem *p);
