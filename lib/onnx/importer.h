/* The state of one import, and its steps. */
#pragma once

#include "onnx/values.h"

typedef struct importer {
  arena *arena;
  const char *path;
  const ts_onnx_options *options;
  wire_model *model;
  const wire_graph *graph;
  int opset;
  value_table values;
  ts_builder *b;
  /* What a failure leaves to be released, or to be named in its message. */
  ts_builder *trial_builder;
  ts_program *trial_program;
  const char *context;
} importer;

/* Declares the inputs, with their open dimensions sized by the options. */
void import_inputs(importer *im);

/* The node's inputs must have been imported. */
void import_node(importer *im, const wire_node *wire);
/* A value that exists, with its type and shape filled in. */
value *import_value(importer *im, const char *name);

bool is_standard_domain(const char *domain);
