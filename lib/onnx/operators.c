/* The table of operators. */
#include "onnx/operators.h"

#include <string.h>

enum { MANY = INT32_MAX };

/* The numbers are the first opset, and the least and most inputs.
 * An operator's rows go from old to new. */
static const operator_row operators[] = {
    {"Abs", build_unary, 7, 1, 1, TS_ABS},
    {"Add", build_binary, 7, 2, 2, TS_ADD},
    {"AveragePool", build_average_pool, 7, 1, 1},
    {"BatchNormalization", build_batch_normalization, 7, 5, 5},
    {"Cast", build_cast, 7, 1, 1},
    {"Clip", build_clip_by_attributes, 7, 1, 1},
    {"Clip", build_clip, 11, 1, 3},
    {"Concat", build_concat, 7, 1, MANY},
    {"Constant", build_constant, 7, 0, 0},
    {"ConstantOfShape", build_constant_of_shape, 9, 1, 1},
    {"Conv", build_conv, 7, 2, 3},
    {"ConvTranspose", build_conv_transpose, 7, 2, 3},
    {"Div", build_binary, 7, 2, 2, TS_DIV},
    {"Dropout", build_dropout, 7, 1, 1},
    {"Dropout", build_dropout, 12, 1, 3},
    {"Erf", build_unary, 9, 1, 1, TS_ERF},
    {"Exp", build_unary, 7, 1, 1, TS_EXP},
    {"Flatten", build_flatten, 7, 1, 1},
    {"Gather", build_gather, 7, 2, 2},
    {"Gemm", build_gemm, 7, 3, 3},
    {"Gemm", build_gemm, 11, 2, 3},
    {"GlobalAveragePool", build_global_average_pool, 7, 1, 1},
    {"GlobalMaxPool", build_global_max_pool, 7, 1, 1},
    {"Identity", build_identity, 7, 1, 1},
    {"LayerNormalization", build_layer_normalization, 17, 2, 3},
    {"LeakyRelu", build_leaky_relu, 7, 1, 1},
    {"Log", build_unary, 7, 1, 1, TS_LOG},
    {"MatMul", build_matmul, 7, 2, 2},
    {"Max", build_binary, 7, 1, MANY, TS_MAX},
    {"MaxPool", build_max_pool, 7, 1, 1},
    {"Min", build_binary, 7, 1, MANY, TS_MIN},
    {"Mul", build_binary, 7, 2, 2, TS_MUL},
    {"Neg", build_unary, 7, 1, 1, TS_NEG},
    {"Pad", build_pad, 7, 1, 1},
    {"Pad", build_pad, 11, 2, 3},
    {"Pad", build_pad, 18, 2, 4},
    {"ReduceMax", build_reduce, 7, 1, 1, TS_MAX},
    {"ReduceMax", build_reduce, 18, 1, 2, TS_MAX},
    {"ReduceMean", build_reduce_mean, 7, 1, 1},
    {"ReduceMean", build_reduce_mean, 18, 1, 2},
    {"ReduceMin", build_reduce, 7, 1, 1, TS_MIN},
    {"ReduceMin", build_reduce, 18, 1, 2, TS_MIN},
    {"ReduceSum", build_reduce, 7, 1, 1, TS_ADD},
    {"ReduceSum", build_reduce, 13, 1, 2, TS_ADD},
    {"Relu", build_relu, 7, 1, 1},
    {"Reshape", build_reshape, 7, 2, 2},
    {"Shape", build_shape, 7, 1, 1},
    {"Sigmoid", build_sigmoid, 7, 1, 1},
    {"Slice", build_slice, 7, 1, 1},
    {"Slice", build_slice, 10, 3, 5},
    {"Softmax", build_softmax_of_rows, 7, 1, 1},
    {"Softmax", build_softmax, 13, 1, 1},
    {"Sqrt", build_unary, 7, 1, 1, TS_SQRT},
    {"Squeeze", build_squeeze, 7, 1, 1},
    {"Squeeze", build_squeeze, 13, 1, 2},
    {"Sub", build_binary, 7, 2, 2, TS_SUB},
    {"Sum", build_binary, 7, 1, MANY, TS_ADD},
    {"Tanh", build_unary, 7, 1, 1, TS_TANH},
    {"Transpose", build_transpose, 7, 1, 1},
    {"Unsqueeze", build_unsqueeze, 7, 1, 1},
    {"Unsqueeze", build_unsqueeze, 13, 2, 2},
};

const operator_row *find_operator(const char *name, int opset) {
  for (int i = COUNT_OF(operators) - 1; i >= 0; i--)
    if (operators[i].since <= opset && !strcmp(operators[i].name, name))
      return &operators[i];
  return NULL;
}
