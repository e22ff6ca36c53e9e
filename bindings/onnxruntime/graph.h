/* One of ONNX Runtime's graphs as plain data, with its nodes in parts that each become a module. */
#pragma once

#include "settings.h"

enum { UNKNOWN = -1 };

typedef struct extent {
  int64_t size;             /* the largest, or UNKNOWN */
  const ts_dim_info *range; /* null if it has just one size */
  const char *name;         /* by which an option gives, or would give, its size */
} extent;

typedef struct value {
  const char *name;
  const OrtValueInfo *handle;
  ONNXTensorElementDataType element; /* undefined unless it is a tensor */
  int rank;                          /* or UNKNOWN */
  extent *extents;
  struct node *maker; /* null if no node of this graph makes it */
  bool is_constant;
  bool is_fed; /* it is an input of the graph, with no default */
  bool is_result;
  bool leaves_part; /* it is a result, or is read outside its maker's part */
  int deadline;     /* the last part that can make it in time */
  bool is_read;     /* by the part that is being written */
} value;

typedef struct value_list {
  value **items; /* null where an optional one is left out */
  size_t count;
} value_list;

typedef struct node {
  const OrtNode *handle;
  const char *name, *operation, *domain;
  value_list inputs, outputs;
  value_list needs; /* its inputs that are there, and what its subgraphs read from outside */
  bool has_subgraphs;
  bool is_fixed; /* it depends only on constants, through nodes that are not left */
  bool is_left;  /* to other providers */
  int part;      /* for a node that is left, the first part that may read its outputs */
} node;

typedef struct graph {
  const OrtGraph *handle;
  const settings *settings;
  bool is_nested; /* in a node of another graph */
  node *nodes;    /* each after those that it needs; at first all are in part 0 */
  size_t node_count;
  value **values;
  size_t value_count;
} graph;

/* It points into ONNX Runtime's graph, and so lasts no longer than that. */
graph graph_read(scope *s, const OrtGraph *handle, const settings *given);

static inline bool node_is_in(const node *n, int part) {
  return n && !n->is_left && n->part == part;
}
/* Whether its rank and every extent are known. */
bool value_is_sized(const value *v);
/* Sets each value's `leaves_part` from the nodes' parts. */
void graph_find_borders(graph *g);

typedef struct place {
  size_t value;
  int axis; /* UNKNOWN for none */
} place;

/* The first extent of these values that has the range. */
place find_range(value_list list, const ts_dim_info *range);

/* The two calls that list a node's Inputs, Outputs or ImplicitInputs. */
typedef struct port_lister {
  OrtStatus *(*count)(const OrtNode *owner, size_t *count);
  OrtStatus *(*get)(const OrtNode *owner, const OrtValueInfo **ports, size_t count);
} port_lister;
#define PORTS(s, kind)                                                                             \
  ((port_lister){(s)->engine->api->Node_GetNum##kind, (s)->engine->api->Node_Get##kind})

const OrtValueInfo **list_ports(scope *s, const OrtNode *owner, port_lister lister, size_t *count);

typedef struct tensor_form {
  ONNXTensorElementDataType element;
  int64_t *extents;
  size_t rank;
} tensor_form;

tensor_form tensor_describe(scope *s, const OrtValue *tensor);
