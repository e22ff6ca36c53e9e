/* The named values of an ONNX graph, and the order in which its nodes can be imported. */
#pragma once

#include "onnx/wire.h"

#include <tensorsched/tensorsched.h>

typedef struct value {
  const char *name;
  /* One of these defines it. An initialiser may also be listed as an input. */
  const wire_tensor *initializer;
  const wire_port *input;
  const wire_node *node;
  size_t node_number;

  /* Filled in by the import. A value with data may have no tensor in the builder yet. */
  ts_type type;
  shape shape;
  const void *data;
  ts_tensor tensor;
} value;

static inline ts_tensor value_as_constant(ts_builder *b, const value *v) {
  return ts_constant(b, v->name, v->type, (uint32_t)v->shape.rank, v->shape.extents, v->data);
}

typedef struct value_table {
  value *values; /* sorted by name */
  size_t count;
} value_table;

/* Fails if a name is defined twice. */
value_table values_collect(arena *a, const wire_graph *graph);
/* Null if there is none. */
value *values_find(const value_table *table, const char *name);

/* The nodes that the outputs depend on, producers first, and then null. Fails on a cycle or on a
 * missing value. */
const wire_node **order_nodes(arena *a, const wire_graph *graph, const value_table *table);

/* Names a node in an error. */
const char *describe_node(arena *a, const wire_node *node);
