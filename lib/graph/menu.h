/* The kernels that a program's plans are chosen from. */
#pragma once

#include "graph/draft.h"

#include <tensorsched/tensorsched.h>

typedef struct tensor_numbers {
  int *items;
  int count;
} tensor_numbers;

/* Weights that are derived from others, such as Winograd's. They are large, so they get their data
 * only once a plan has them. */
typedef struct late_constant {
  int number;   /* in the whole */
  tensor *slot; /* the kernel's tensor for it */
  const void *(*compute)(arena *a, const void *recipe);
  const void *recipe;
} late_constant;

typedef struct menu_item {
  planned_kernel kernel;
  tensor_numbers makes, needs; /* computed tensors of the whole */
  int segment;
  int rank;       /* above that of every item that makes what it needs */
  bool is_greedy; /* one of the greedy plan's */
  late_constant *late;
  int late_count;
  const char *discovery; /* if the superoptimiser found it, lines for its trace; otherwise null */
} menu_item;

/* What a segment needs from earlier ones, the greedy plan makes. Such tensors and the outputs are
 * the goals, which every plan makes. */
typedef struct menu {
  const program *whole;   /* a tensor that may lie in two orders is there twice */
  const menu_item *items; /* by rank */
  int count, segment_count;
  const bool *goals;        /* for each computed tensor */
  const int *greedy_makers; /* for each tensor, its item in the greedy plan, or -1 */
  int64_t weight_bytes;
  draft *draft; /* of the whole */
} menu;

/* With neither TS_FUSION_SOLVED nor Winograd, a menu has just one plan. */
typedef struct menu_options {
  ts_fusion fusion;
  bool winograd;
  uint64_t features; /* of the target */
  bool sizes_change; /* then the weights are left apart, so that every size can share them */
  uint32_t allowed;  /* lower precisions */
} menu_options;

/* The menu may point into `p`. */
const menu *menu_create(arena *a, const program *p, menu_options options);

/* Fills in what the item makes and needs, from its kernel. */
void menu_item_link(arena *a, const program *whole, menu_item *item);
/* A menu with more items, whose new constants have been added to the draft. */
const menu *menu_extend(arena *a, const menu *m, const menu_item *items, int count);

/* ---- plan.c ---- */

/* `makers` has an item for each tensor that the plan comes to need. */
const plan *menu_plan(arena *a, const menu *m, const int *makers);

/* The plan of the items whose marks these traces have, and otherwise of greedy ones. */
const plan *menu_plan_by_marks(arena *a, const menu *m, const char *const *traces, uint32_t count);
