/* The kernels that a program's plans are chosen from. */
#pragma once

#include "graph/plan.h"

#include <tensorsched/tensorsched.h>

typedef struct tensor_numbers {
  int *items;
  int count;
} tensor_numbers;

typedef struct menu_item {
  planned_kernel kernel;
  tensor_numbers makes, needs; /* computed tensors of the whole */
  int segment;
  int rank;       /* above that of every item that makes what it needs */
  bool is_greedy; /* one of the greedy plan's */
} menu_item;

/* What a segment needs from earlier ones, the greedy plan makes. Such tensors and the outputs are
 * the goals, which every plan makes. */
typedef struct menu {
  const program *whole;   /* a tensor that may lie in two orders is there twice */
  const menu_item *items; /* by rank */
  int count, segment_count;
  const bool *goals;        /* for each tensor */
  const int *greedy_makers; /* for each tensor, its item in the greedy plan, or -1 */
} menu;

/* Only TS_FUSION_SOLVED gives more than one plan's kernels. The menu may point into `p`. */
const menu *menu_create(arena *a, const program *p, ts_fusion fusion);

/* `makers` has an item for each tensor that the plan comes to need. */
const plan *menu_plan(arena *a, const menu *m, const int *makers);

/* The plan of the items whose marks these traces have, and otherwise of greedy ones. */
const plan *menu_plan_by_marks(arena *a, const menu *m, const char *const *traces, uint32_t count);
