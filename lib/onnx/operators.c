/* The table of operators. */
#include "onnx/operators.h"

#include <string.h>

enum { MANY = INT32_MAX };

/* Name, first opset, least and most inputs. An operator's rows go from old to new. */
static const operator_row operators[] = {
    {"Abs", 7, 1, 1, build_unary, TS_ABS},
    {"Add", 7, 2, 2, build_binary, TS_ADD},
    {"AveragePool", 7, 1, 1, build_average_pool},
    {"BatchNormalization", 7, 5, 5, build_batch_normalization},
    {"Cast", 7, 1, 1, build_cast},
    {"Clip", 7, 1, 1, build_clip_by_attributes},
    {"Clip", 11, 1, 3, build_clip},
    {"Concat", 7, 1, MANY, build_concat},
    {"Constant", 7, 0, 0, build_constant},
    {"ConstantOfShape", 9, 1, 1, build_constant_of_shape},
    {"Conv", 7, 2, 3, build_conv},
    {"Div", 7, 2, 2, build_binary, TS_DIV},
    {"Dropout", 7, 1, 1, build_dropout},
    {"Dropout", 12, 1, 3, build_dropout},
    {"Erf", 9, 1, 1, build_unary, TS_ERF},
    {"Exp", 7, 1, 1, build_unary, TS_EXP},
    {"Flatten", 7, 1, 1, build_flatten},
    {"Gather", 7, 2, 2, build_gather},
    {"Gemm", 7, 3, 3, build_gemm},
    {"Gemm", 11, 2, 3, build_gemm},
    {"GlobalAveragePool", 7, 1, 1, build_global_average_pool},
    {"GlobalMaxPool", 7, 1, 1, build_global_max_pool},
    {"Identity", 7, 1, 1, build_identity},
    {"LeakyRelu", 7, 1, 1, build_leaky_relu},
    {"Log", 7, 1, 1, build_unary, TS_LOG},
    {"MatMul", 7, 2, 2, build_matmul},
    {"Max", 7, 1, MANY, build_binary, TS_MAX},
    {"MaxPool", 7, 1, 1, build_max_pool},
    {"Min", 7, 1, MANY, build_binary, TS_MIN},
    {"Mul", 7, 2, 2, build_binary, TS_MUL},
    {"Neg", 7, 1, 1, build_unary, TS_NEG},
    {"Pad", 7, 1, 1, build_pad},
    {"Pad", 11, 2, 3, build_pad},
    {"Pad", 18, 2, 4, build_pad},
    {"ReduceMax", 7, 1, 1, build_reduce, TS_MAX},
    {"ReduceMax", 18, 1, 2, build_reduce, TS_MAX},
    {"ReduceMean", 7, 1, 1, build_reduce_mean},
    {"ReduceMean", 18, 1, 2, build_reduce_mean},
    {"ReduceMin", 7, 1, 1, build_reduce, TS_MIN},
    {"ReduceMin", 18, 1, 2, build_reduce, TS_MIN},
    {"ReduceSum", 7, 1, 1, build_reduce, TS_ADD},
    {"ReduceSum", 13, 1, 2, build_reduce, TS_ADD},
    {"Relu", 7, 1, 1, build_relu},
    {"Reshape", 7, 2, 2, build_reshape},
    {"Shape", 7, 1, 1, build_shape},
    {"Sigmoid", 7, 1, 1, build_sigmoid},
    {"Slice", 7, 1, 1, build_slice},
    {"Slice", 10, 3, 5, build_slice},
    {"Softmax", 7, 1, 1, build_softmax_of_rows},
    {"Softmax", 13, 1, 1, build_softmax},
    {"Sqrt", 7, 1, 1, build_unary, TS_SQRT},
    {"Squeeze", 7, 1, 1, build_squeeze},
    {"Squeeze", 13, 1, 2, build_squeeze},
    {"Sub", 7, 2, 2, build_binary, TS_SUB},
    {"Sum", 7, 1, MANY, build_binary, TS_ADD},
    {"Tanh", 7, 1, 1, build_unary, TS_TANH},
    {"Transpose", 7, 1, 1, build_transpose},
    {"Unsqueeze", 7, 1, 1, build_unsqueeze},
    {"Unsqueeze", 13, 2, 2, build_unsqueeze},
};

const operator_row *find_operator(const char *name, int opset) {
  for (int i = COUNT_OF(operators) - 1; i >= 0; i--)
    if (operators[i].since <= opset && !strcmp(operators[i].name, name))
      return &operators[i];
  return NULL;
}
