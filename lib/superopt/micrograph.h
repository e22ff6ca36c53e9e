/* A µGraph: a kernel graph, and the level at which each of its nodes runs.
 *
 * Dims have names, so two sets of them are all the maps. Each block takes its own part of the
 * `grid` dims of the output and of every input that has them, and each step of its loop its own
 * part of the `loop` dim. An input that lacks a dim is replicated along it. The sizes of the parts
 * are left to the schedule. */
#pragma once

#include "superopt/kernel_graph.h"
#include "target/target.h"

typedef enum graph_form {
  FORM_KERNELS, /* it has no loop, and its nodes run as any stages do */
  FORM_BLOCKS,
  FORM_SPREAD, /* the blocks divide the loop as well, and their partial results are merged */
  FORM_COUNT
} graph_form;

typedef enum node_level {
  LEVEL_INPUT,
  LEVEL_FOLDED,      /* when the module is made */
  LEVEL_KERNEL,      /* whole, before any block */
  LEVEL_BLOCK,       /* once in each block */
  LEVEL_LOOP,        /* in each step */
  LEVEL_ACCUMULATOR, /* across the steps */
  LEVEL_THREAD,      /* after the loop; these nodes are fused, and pass their values in registers */
} node_level;

typedef struct micrograph {
  kernel_graph graph;
  graph_form form;
  int loop;
  bool recomputes; /* whether each block computes the light nodes that others need too */
  dim_set grid;    /* this and the levels follow from the rest */
  node_level levels[MAX_NODES];
} micrograph;

/* Gives false unless the graph has that form: all its heavy nodes, and at least two folds, must run
 * in the loop. */
bool place_nodes(micrograph *m);

/* ---- estimate.c ---- */

/* A rough time for ranking µGraphs, which is infinite for one that does not suit the target. */
double micrograph_cycles(const micrograph *m, const target *t);

/* ---- describe.c ---- */

#define DESCRIPTION_LINE "# | "
/* Comments for a trace: a heading, and then each node's level and formula. `base` names the
 * tensors that the leaves read. */
void describe_micrograph(writer *w, const micrograph *m, const program *base);
