/* A graph, a subgraph or a function: the names that it defines, and an order for its nodes. */
#pragma once

#include "onnx/wire.h"

/* Of subgraphs and calls of functions. */
enum { MAX_BODY_NESTING = 32 };
/* Of a node or a function. They are searched one by one. */
enum { MAX_ATTRIBUTES = 256 };

typedef struct name_list {
  const char **items;
  size_t count;
} name_list;

typedef struct body body;

typedef struct step {
  const wire_node *wire;
  const body **graphs; /* for each attribute, its subgraph or null */
  name_list needs;     /* its inputs, and what its subgraphs read from outside */
  int64_t position;    /* in the file's list of nodes */
} step;

typedef struct definition {
  const char *name;
  /* One of these defines it. An initialiser may also be listed as an input. */
  const wire_tensor *initializer;
  bool is_input;
  step *step;

  const wire_port *hint; /* the type and shape that the model declares for it, or null */
  value *decoded;        /* the initialiser, once it has been read */
} definition;

struct body {
  definition *definitions; /* sorted by name */
  size_t count;
  name_list inputs, outputs;
  name_list captures; /* what a subgraph reads but does not define */
  const step **order; /* the nodes that the outputs depend on, producers first, and then null */
  int64_t bytes;      /* of the names and nodes that each pass reads, without its subgraphs */
};

/* Both fail on a cycle, and on a name that is defined twice or not at all. */
const body *body_of_graph(arena *a, const wire_graph *graph);
const body *body_of_function(arena *a, const wire_function *function);

/* Null if there is none. */
definition *body_find(const body *b, const char *name);

/* Names a node in an error. */
const char *describe_node(arena *a, const wire_node *node);
