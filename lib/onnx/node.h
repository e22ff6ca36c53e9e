/* One ONNX node as its operator sees it: inputs and attributes, checked as they are read. */
#pragma once

#include "ir/builder.h"
#include "ir/scalar.h"
#include "onnx/body.h"

/* Of the tensors that shape arithmetic may go through. */
enum { MAX_EVALUATED_ELEMENTS = 256 };

typedef struct node node;

/* Gives the first output, or 0 if it has handed that over itself. */
typedef ts_tensor operator_builder(node *n);
/* One element of the output, from that element of each input. */
typedef ts_expr element_formula(node *n, const ts_expr *x);

/* The traits of an operator. */
enum {
  TAKES_NARROW = 1, /* its inputs may be of narrow types */
  KEEPS_NARROW = 2, /* they may, and its outputs are of the first one's type */
  HANDS_OVER = 4,   /* its outputs are values that exist, so there is nothing to evaluate */
  READS_FIRST = 8,  /* only the types of its other inputs matter */
};

/* One row of the table of operators. It holds from opset `since` until a later row of that name. */
typedef struct operator_row {
  const char *name;
  operator_builder *build;
  int since;
  int min_inputs, max_inputs;
  /* These two tell apart the operators that share a `build`. */
  ts_op op;
  element_formula *formula;
  unsigned traits;
} operator_row;

typedef struct attribute {
  const char *name;
  const wire_attribute *wire; /* in a function, perhaps the caller's, under another name */
  const body *graph;
  bool read; /* one that the operator never asks for is refused */
} attribute;

struct node {
  arena *arena;
  ts_builder *b;
  const wire_node *wire;
  const operator_row *row;
  int opset;
  const ts_onnx_source *source;
  struct frame *frame; /* that it stands in */
  value **inputs;      /* null where an optional one is left out */
  value **outputs;     /* null where the operator has given none */
  attribute *attributes;
  int input_count, output_count, attribute_count;
  bool on_trial; /* whether `b` is a builder for this node alone */
};

/* The model is wrong; or it is right, but beyond us. The importer adds the file and the node. */
#define NODE_INVALID(n, ...) arena_fail((n)->arena, TS_ERROR_INVALID, __VA_ARGS__)
#define NODE_UNSUPPORTED(n, ...) arena_fail((n)->arena, TS_ERROR_UNSUPPORTED, __VA_ARGS__)

/* Of a count, size, stride, dilation or pad. It keeps their products far from overflow. */
enum { MAX_SETTING = 1 << 30 };

typedef struct integer_list {
  bool given;
  size_t count;
  const int64_t *items;
} integer_list;

typedef struct real_list {
  size_t count;
  const double *items;
} real_list;

/* ---- Attributes ---- */

/* ONNX's codes for the kinds of attribute. */
typedef enum attribute_kind {
  ATTRIBUTE_REAL = 1,
  ATTRIBUTE_INTEGER = 2,
  ATTRIBUTE_TEXT = 3,
  ATTRIBUTE_TENSOR = 4,
  ATTRIBUTE_GRAPH = 5,
  ATTRIBUTE_REALS = 6,
  ATTRIBUTE_INTEGERS = 7,
  ATTRIBUTE_TEXTS = 8
} attribute_kind;

/* An attribute that is never asked for is refused. So an operator also asks for those that change
 * nothing here, and drops the answer. */

/* Null if the node lacks it. */
const wire_attribute *node_attribute(node *n, const char *name, attribute_kind kind);
const wire_attribute *node_required_attribute(node *n, const char *name, attribute_kind kind);
int64_t node_integer(node *n, const char *name, int64_t otherwise);
int64_t node_required_integer(node *n, const char *name);
/* From 1 to MAX_SETTING. It is required if `otherwise` is 0. */
int64_t node_count(node *n, const char *name, int64_t otherwise);
double node_real(node *n, const char *name, double otherwise);
const char *node_text(node *n, const char *name, const char *otherwise);
integer_list node_integers(node *n, const char *name);
ts_type node_type(node *n, const char *name, ts_type otherwise);
const body *node_graph(node *n, const char *name);
/* The position of a string among the options, which end with null. The first is the default. */
int node_choice(node *n, const char *name, const char *const *options);
#define NODE_CHOICE(n, name, ...) node_choice(n, name, (const char *const[]){__VA_ARGS__, NULL})
/* Fails on the first attribute that was never asked for. */
void node_check_attributes(const node *n);

/* ---- Inputs ---- */

static inline bool node_has_input(const node *n, int input) {
  return input < n->input_count && n->inputs[input];
}

/* Fails if it is left out. */
value *node_input(node *n, int input);
/* These fail unless the elements are known at import. */
const value *node_known_input(node *n, int input);
/* The only element, cast to the type. */
scalar node_single(node *n, const value *v, ts_type type);
int64_t node_known_integer(node *n, int input);
/* Empty if the input is left out. */
real_list node_known_reals(node *n, int input);
/* A list that is an input in the opsets that have that many, and before them an attribute. */
integer_list node_list(node *n, const char *name, int input);
integer_list node_required_list(node *n, const char *name, int input);

/* An axis below `rank`, where negative ones count from the end. */
int node_axis(node *n, int64_t axis, int rank);
/* Distinct axes, as a set of bits. */
unsigned node_axis_set(node *n, integer_list axes, int rank);
/* The axes that a list of `count` settings applies to: by default, the first ones. */
const int *node_listed_axes(node *n, integer_list axes, size_t count, int rank);

/* ---- Outputs ---- */

static inline bool node_wants(const node *n, int output) {
  return output < n->output_count && *n->wire->outputs[output];
}

/* Fails with the builder's error, if it has latched one. */
value *node_value(node *n, ts_tensor id);
/* Does nothing if the output is not wanted. */
void node_give(node *n, int output, ts_tensor id);
/* Hands over a copy of the elements as the first output, and returns 0. */
ts_tensor node_give_data(node *n, ts_type type, const shape *s, const void *data);

/* Such as "[1, 3, 224, 224]". */
const char *list_text(node *n, const int64_t *items, size_t count);
