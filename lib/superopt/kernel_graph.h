/* A program as a graph of operators on tensors with named dims: the top level of a µGraph. */
#pragma once

#include "superopt/naming.h"

enum { MAX_NODES = 64, MAX_OPERANDS = 4 };

typedef uint64_t node_set;
static inline node_set node_bit(int node) { return (node_set)1 << (node & (MAX_NODES - 1)); }

/* An operand is broadcast along the dims that it lacks. The search knows the laws of the kinds from
 * NODE_SUM on, and takes the others as they are. */
typedef enum node_kind {
  NODE_LEAF,     /* a number, or a load of a tensor from outside */
  NODE_FUNCTION, /* any other formula, element by element */
  NODE_PEAK,     /* the maximum of its operand */
  NODE_SUM,
  NODE_PRODUCT, /* the sum of the products of two operands */
  NODE_ADD,
  NODE_MUL,
  NODE_DIV,
} node_kind;

typedef struct graph_node {
  node_kind kind;
  int count, operands[MAX_OPERANDS];
  dim_set over; /* that it folds */
  /* Of a leaf or a function. Variable d is dim d, and variable MAX_DIMS + i is operand i. */
  const expr *form;
  dim_set dims;     /* this and what is below follow from the rest */
  bool is_constant; /* whether fold_node can compute it */
  bool is_heavy;    /* a product that uses elements many times, as one of matrices does */
} graph_node;

/* Operands come before their readers, and the last node is the output. No two are alike. */
typedef struct kernel_graph {
  const naming *names;
  int count;
  bool overflowed; /* then it is void */
  graph_node nodes[MAX_NODES];
} kernel_graph;

static inline bool kind_is_algebra(node_kind kind) { return kind >= NODE_SUM; }

/* Gives the number of the node, or of the one that is like it. */
int graph_add(kernel_graph *g, graph_node n);
/* Fills in the readers of each node. */
void graph_readers(const kernel_graph *g, node_set *readers);
/* One element or term of the node, given those of its operands. */
const expr *node_formula(arena *a, const graph_node *n, const expr *const *operands);

/* ---- lift.c ---- */

/* The program as it is written. It fails as name_axes does. */
const kernel_graph *lift_program(arena *a, const program *p);
