/* Writes one part of a graph as an ONNX model, and imports that. */
#pragma once

#include "graph.h"

typedef struct part_model {
  size_t node_count;
  node **origins;             /* of each node that was written */
  value_list inputs, outputs; /* in the order of the program's */
  ts_onnx_options dims;       /* the ranges of the inputs */
  const void *bytes;
  size_t size;
  const void **weights; /* ONNX Runtime's own, which the model's external data refer to by number */
} part_model;

part_model model_write(scope *s, const graph *g, int part);

/* Gets the node that is at fault, or null if no single one is. It must not fail. */
typedef void (*problem_sink)(void *user, node *culprit, const char *message);

/* Without a sink, which may be null, the first problem fails. With one, the result may be null.
 * The program lives in the scope. */
const ts_program *model_import(scope *s, const part_model *m, problem_sink sink, void *user);
