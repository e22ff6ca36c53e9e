/* The messages of an ONNX file, and the tensors that they hold. */
#pragma once

#include "ir/program.h"
#include "onnx/elements.h"
#include "onnx/schema.pb-c.h"

#include <tensorsched/tensorsched.h>

typedef Tsonnx__Model wire_model;
typedef Tsonnx__Graph wire_graph;
typedef Tsonnx__Function wire_function;
typedef Tsonnx__OperatorSet wire_operator_set;
typedef Tsonnx__Node wire_node;
typedef Tsonnx__Attribute wire_attribute;
typedef Tsonnx__Tensor wire_tensor;
typedef Tsonnx__Port wire_port;
typedef Tsonnx__TensorType wire_tensor_type;
typedef Tsonnx__Shape wire_shape;
typedef Tsonnx__Dimension wire_dimension;

/* A field that ONNX has once: null if it is absent or repeated, or if the message is null. */
#define ONLY(message, field) ((message) && (message)->n_##field == 1 ? (message)->field[0] : NULL)

/* Null unless it is declared as a tensor. */
static inline const wire_tensor_type *port_type(const wire_port *port) {
  return ONLY(ONLY(port, type), tensor);
}

/* Prints a name from the file, cut short so that a message keeps room for its cause. */
#define QUOTED "\"%.200s\""

/* A tensor of the graph. */
typedef struct value {
  const char *name;
  ts_type type; /* 0 if it is unknown, since the node that makes it was refused */
  shape shape;
  const element_type *narrow; /* if `type` holds the codes of a type that we lack; or null */
  const void *data;           /* if it is known at import */
  ts_tensor tensor;           /* 0 until a formula reads a value that has data */
} value;

/* In these, `what` names the tensor in an error. */

void check_rank(arena *a, size_t rank, const char *what);
/* Fails unless the extents make a shape within the limits. */
shape checked_shape(arena *a, const int64_t *extents, size_t rank, const char *what);
/* A constant, whose data may point into the message. */
value *wire_constant(arena *a, const wire_tensor *stored, const ts_onnx_source *source,
                     const char *what);
/* The bytes of a tensor that the caller holds, or else a file in or below the model's folder. */
const void *wire_external_data(arena *a, const wire_tensor *stored, size_t bytes,
                               const ts_onnx_source *source, const char *what);
