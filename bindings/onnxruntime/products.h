/* Recognises the matrix products that ONNX Runtime has flattened.
 *
 * Before any provider sees the graph, it turns a MatMul and an Add on a batch of fixed shape into a
 * Gemm between two Reshapes. Those would keep the product from fusing with its neighbours, and give
 * kernels that no record of `tensorsched tune` is about. */
#pragma once

#include "graph.h"

/* The shape that such a Gemm's first factor had, as Reshape takes it. Null for any other node. */
int64_t *unflattened_shape(scope *s, const graph *g, const node *n, size_t *rank);
