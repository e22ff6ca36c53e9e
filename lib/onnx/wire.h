/* The messages of an ONNX file, and the tensors that they hold. */
#pragma once

#include "ir/program.h"
#include "onnx/schema.pb-c.h"

typedef Tsonnx__Model wire_model;
typedef Tsonnx__Graph wire_graph;
typedef Tsonnx__Node wire_node;
typedef Tsonnx__Attribute wire_attribute;
typedef Tsonnx__Tensor wire_tensor;
typedef Tsonnx__Port wire_port;
typedef Tsonnx__TensorType wire_tensor_type;
typedef Tsonnx__Shape wire_shape;
typedef Tsonnx__Dimension wire_dimension;

/* A field that ONNX has once: null if it is absent or repeated, or if the message is null. */
#define ONLY(message, field) ((message) && (message)->n_##field == 1 ? (message)->field[0] : NULL)

/* Prints a name from the file, cut short so that a message keeps room for its cause. */
#define QUOTED "\"%.200s\""

/* In these, `what` names the tensor in an error. */

/* Our type for one of ONNX's. */
ts_type wire_element_type(arena *a, int64_t code, const char *what);
/* Fails unless the extents make a shape within the limits. */
shape checked_shape(arena *a, const int64_t *extents, size_t rank, const char *what);
/* A constant, whose data may point into the message. */
tensor wire_constant(arena *a, const wire_tensor *stored, const char *model_path, const char *what);
/* The bytes of a tensor that is kept in a file of its own, in or below the model's folder. */
const void *wire_external_data(arena *a, const wire_tensor *stored, size_t bytes,
                               const char *model_path, const char *what);
