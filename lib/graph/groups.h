/* The stages of a program as a graph, and the groups of them that may make a kernel. */
#pragma once

#include "graph/layouts.h"
#include "graph/links.h"

/* Bounds the time that a kernel takes to schedule and compile. */
enum { MAX_KERNEL_STAGES = 24, NO_STAGE = -1 };
/* Of all the stages that are joined in a kernel. Each may be one of a GPU's 511 arguments. */
enum { MAX_KERNEL_OPERANDS = 448 };

/* Positions of stages. Only the results of one of them, its sink, are read from outside. */
typedef struct group {
  int count;
  int members[MAX_KERNEL_STAGES];
} group;

static inline bool group_has(const group *g, int position) {
  for (int i = 0; i < g->count; i++)
    if (g->members[i] == position)
      return true;
  return false;
}

typedef struct graph_tensor {
  int alternative; /* a second stage that computes it, or NO_STAGE */
  int rank;        /* above that of every tensor that it is computed from */
  moved_set moved;
  int segment;
  bool is_stored;     /* by the greedy plan */
  bool may_be_stored; /* by any plan */
  bool is_exported;   /* to a later segment, or to the caller */
} graph_tensor;

typedef struct stage_graph {
  const program *original;
  const tensor_links *links; /* of the original, with room for the tensors that alternatives add */
  /* The original's, and then those of the alternatives. */
  tensor *tensors;
  graph_tensor *facts;
  stage *stages;
  load_list *loads;
  int tensor_count, stage_count;
  const int *sinks; /* for each original stage, the sink of its kernel in the greedy plan */
  int segment_count;
} stage_graph;

/* ---- stage_graph.c ---- */

/* The program must have no unused stage. */
stage_graph *stage_graph_create(arena *a, const program *p, const int *sinks);
/* Both give the new one's number. A stage's result must exist, and have its rank. */
int stage_graph_add_tensor(arena *a, stage_graph *g, tensor t, graph_tensor facts);
int stage_graph_add_stage(arena *a, stage_graph *g, stage s);
/* A stage, and the new temporary that it gives: that is like `model`, and its rank lies up to 3
 * below that of `before`. */
int stage_graph_add_step(arena *a, stage_graph *g, int model, stage s, int before, int distance);
/* Once all stages are there: cuts the graph at narrow points, and marks what may be stored. */
void stage_graph_finish(arena *a, stage_graph *g);

/* ---- fuse.c ---- */

/* The distinct tensors that a stage reads. */
int count_operands(const load_list *loads);
/* For each stage, the sink of its kernel. */
const int *fuse_greedily(arena *a, const program *p);

/* ---- postpone_scales.c ---- */

/* Offers each contraction of a scaled operand a second form, which scales its results instead. */
void postpone_scales(arena *a, stage_graph *g);

/* ---- merge_products.c ---- */

/* Offers sums that differ only in their weights a second form, as slices of one wider sum. */
void merge_products(arena *a, stage_graph *g);

/* ---- grow.c ---- */

typedef void group_visitor(const group *found, void *data);

/* Visits the groups that end in this stage. */
void grow_groups(const stage_graph *g, int sink, group_visitor *visit, void *data);
/* Whether a reduction folds whole dimensions, rather than windows or products. */
bool folds_plainly(const stage_graph *g, int position);
bool is_needed_outside(const stage_graph *g, const group *found, const stage *s);

/* ---- chain.c ---- */

/* Visits the chains of greedy kernels that end in this stage. `kernels` has one for each sink. */
void grow_chains(const stage_graph *g, const group *kernels, int sink, group_visitor *visit,
                 void *data);
