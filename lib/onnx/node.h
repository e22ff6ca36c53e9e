/* One ONNX node as its operator sees it: its inputs and its attributes, checked as they are read.
 */
#pragma once

#include "ir/builder.h"
#include "onnx/values.h"

typedef struct node node;

/* One row of the table of operators. It holds from opset `since` until a later row of that name. */
typedef struct operator_row {
  const char *name;
  ts_tensor (*build)(node *n); /* gives the first output */
  int since;
  int min_inputs, max_inputs;
  ts_op op; /* tells apart the operators that share a `build` */
} operator_row;

enum { MAX_FURTHER_OUTPUTS = 2 };

struct node {
  arena *arena;
  ts_builder *b;
  const wire_node *wire;
  const operator_row *row;
  int opset;
  const char *model_path;
  value **inputs; /* null where an optional one is left out */
  int input_count;
  bool *attributes_read;                  /* one that the operator never asks for is refused */
  bool on_trial;                          /* whether `b` is a builder for this node alone */
  ts_tensor further[MAX_FURTHER_OUTPUTS]; /* those outputs after the first that `build` made */
};

/* The model is wrong; or it is right, but beyond us. The importer adds the file and the node. */
#define NODE_INVALID(n, ...) arena_fail((n)->arena, TS_ERROR_INVALID, __VA_ARGS__)
#define NODE_UNSUPPORTED(n, ...) arena_fail((n)->arena, TS_ERROR_UNSUPPORTED, __VA_ARGS__)

typedef struct integer_list {
  bool given;
  size_t count;
  const int64_t *items;
} integer_list;

/* ONNX's codes for the kinds of attribute. */
typedef enum attribute_kind {
  ATTRIBUTE_REAL = 1,
  ATTRIBUTE_INTEGER = 2,
  ATTRIBUTE_TEXT = 3,
  ATTRIBUTE_TENSOR = 4,
  ATTRIBUTE_REALS = 6,
  ATTRIBUTE_INTEGERS = 7
} attribute_kind;

/* Null if the node lacks it. */
const wire_attribute *node_attribute(node *n, const char *name, attribute_kind kind);
int64_t node_integer(node *n, const char *name, int64_t otherwise);
int64_t node_required_integer(node *n, const char *name);
double node_real(node *n, const char *name, double otherwise);
const char *node_text(node *n, const char *name, const char *otherwise);
integer_list node_integers(node *n, const char *name);
/* Fails on the first attribute that was never asked for. */
void node_check_attributes(const node *n);

static inline bool node_has_input(const node *n, int input) {
  return input < n->input_count && n->inputs[input];
}

/* An input whose elements must be known at import. */
const value *node_known_input(node *n, int input);
/* A list that is an input in the opsets that have that many, and before them an attribute. */
integer_list node_list(node *n, const char *name, int input);
integer_list node_required_list(node *n, const char *name, int input);

/* An axis below `rank`, where negative ones count from the end. */
int node_axis(node *n, int64_t axis, int rank);
/* Distinct axes, as a set of bits. */
unsigned node_axis_set(node *n, integer_list axes, int rank);

/* Such as "[1, 3, 224, 224]". */
const char *list_text(node *n, const int64_t *items, size_t count);
