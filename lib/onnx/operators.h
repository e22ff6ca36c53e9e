/* The ONNX operators that can be imported. */
#pragma once

#include "onnx/formula.h"

enum { OLDEST_OPSET = 7, NEWEST_OPSET = 29 };

/* Null if the operator is not supported in that opset. */
const operator_row *find_operator(const char *name, int opset);

/* constants.c */
ts_tensor build_constant(node *n);
ts_tensor build_constant_of_shape(node *n);
ts_tensor build_shape(node *n);

/* elementwise.c */
ts_tensor build_batch_normalization(node *n);
ts_tensor build_binary(node *n);
ts_tensor build_cast(node *n);
ts_tensor build_clip_by_attributes(node *n);
ts_tensor build_clip(node *n);
ts_tensor build_dropout(node *n);
ts_tensor build_identity(node *n);
ts_tensor build_leaky_relu(node *n);
ts_tensor build_relu(node *n);
ts_tensor build_sigmoid(node *n);
ts_tensor build_unary(node *n);

/* indexing.c */
ts_tensor build_concat(node *n);
ts_tensor build_gather(node *n);
ts_tensor build_pad(node *n);
ts_tensor build_slice(node *n);

/* matrices.c */
ts_tensor build_gemm(node *n);
ts_tensor build_matmul(node *n);

/* reductions.c */
ts_tensor build_global_average_pool(node *n);
ts_tensor build_global_max_pool(node *n);
ts_tensor build_layer_normalization(node *n);
ts_tensor build_reduce(node *n);
ts_tensor build_reduce_mean(node *n);
ts_tensor build_softmax_of_rows(node *n);
ts_tensor build_softmax(node *n);

/* reshapes.c */
ts_tensor build_flatten(node *n);
ts_tensor build_reshape(node *n);
ts_tensor build_squeeze(node *n);
ts_tensor build_transpose(node *n);
ts_tensor build_unsqueeze(node *n);

/* transposed.c */
ts_tensor build_conv_transpose(node *n);

/* windows.c */
ts_tensor build_average_pool(node *n);
ts_tensor build_conv(node *n);
ts_tensor build_max_pool(node *n);
