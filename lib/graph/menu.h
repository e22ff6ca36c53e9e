/* The kernels that a program's plans are chosen from. */
#pragma once

#include "graph/plan.h"

#include <tensorsched/tensorsched.h>

typedef struct tensor_numbers {
  int *items;
  int count;
} tensor_numbers;

/* Winograd's form of some weights. It is large, so it gets its data only once a plan has it. */
typedef struct mapped_weights {
  int source, result; /* tensors of the whole */
  int points;
  unsigned dimensions;
} mapped_weights;

typedef struct menu_item {
  planned_kernel kernel;
  tensor_numbers makes, needs; /* computed tensors of the whole */
  int segment;
  int rank;                     /* above that of every item that makes what it needs */
  bool is_greedy;               /* one of the greedy plan's */
  const mapped_weights *mapped; /* or null */
  tensor *mapped_slot;          /* the kernel's tensor for those */
} menu_item;

/* What a segment needs from earlier ones, the greedy plan makes. Such tensors and the outputs are
 * the goals, which every plan makes. */
typedef struct menu {
  const program *whole;   /* a tensor that may lie in two orders is there twice */
  const menu_item *items; /* by rank */
  int count, segment_count;
  const bool *goals;        /* for each tensor */
  const int *greedy_makers; /* for each tensor, its item in the greedy plan, or -1 */
  int64_t weight_bytes;
  arena *arena; /* these two are for giving mapped weights their data */
  tensor *tensors;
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

/* `makers` has an item for each tensor that the plan comes to need. */
const plan *menu_plan(arena *a, const menu *m, const int *makers);

/* The plan of the items whose marks these traces have, and otherwise of greedy ones. */
const plan *menu_plan_by_marks(arena *a, const menu *m, const char *const *traces, uint32_t count);
