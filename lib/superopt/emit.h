/* Lowers a µGraph into the one IR: a stage for each node, with hints that the rules follow. */
#pragma once

#include "graph/draft.h"
#include "superopt/micrograph.h"

typedef struct emission {
  draft *draft;           /* whose last stage makes the output, with an axis for each of its dims */
  int tensors[MAX_NODES]; /* of the nodes that have one */
} emission;

/* `base` has the tensors that the leaves read, and `extents` those of the dims. If it `folds`, the
 * nodes of LEVEL_FOLDED become constants that have no data yet. */
emission emit_micrograph(arena *a, const micrograph *m, const program *base, const shape *extents,
                         bool folds);

/* The dims of a node's tensor, from the outermost. Gives their number. */
int order_dims(const naming *names, dim_set dims, int *order);

/* ---- constants.c ---- */

/* The elements of a constant node, given the program whose constants its leaves read. */
const float *fold_node(arena *a, const kernel_graph *g, const program *base, int node);
