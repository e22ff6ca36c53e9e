/* The table of operators, by domain and opset. */
#include "onnx/operators.h"

#include <inttypes.h>
#include <string.h>

bool is_standard_domain(const char *domain) { return !*domain || !strcmp(domain, "ai.onnx"); }

int standard_opset(arena *a, wire_operator_set *const *sets, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int64_t version = sets[i]->version;
    if (!is_standard_domain(sets[i]->domain))
      continue;
    if (version < OLDEST_OPSET || version > NEWEST_OPSET)
      arena_fail(a, TS_ERROR_UNSUPPORTED,
                 "opset %" PRId64 " is not supported; convert the model to one from %d to %d",
                 version, OLDEST_OPSET, NEWEST_OPSET);
    return (int)version;
  }
  return 0;
}

enum { MANY = INT32_MAX };

/* The numbers are the first opset, and the least and most inputs.
 * An operator's rows go from old to new. */
static const operator_row operators[] = {
    {"Abs", build_unary, 7, 1, 1, TS_ABS},
    {"Acos", build_real, 7, 1, 1, .formula = arccosine},
    {"Acosh", build_real, 9, 1, 1, .formula = area_cosine},
    {"Add", build_binary, 7, 2, 2, TS_ADD},
    {"AffineGrid", build_affine_grid, 20, 2, 2},
    {"And", build_binary, 7, 2, 2, TS_AND},
    {"ArgMax", build_arg_reduce, 7, 1, 1, TS_GT},
    {"ArgMin", build_arg_reduce, 7, 1, 1, TS_LT},
    {"Asin", build_real, 7, 1, 1, .formula = arcsine},
    {"Asinh", build_real, 9, 1, 1, .formula = area_sine},
    {"Atan", build_unary, 7, 1, 1, TS_ATAN},
    {"Atanh", build_real, 9, 1, 1, .formula = area_tangent},
    {"Attention", build_attention, 23, 3, 6},
    {"Attention", build_attention, 24, 3, 7},
    {"AveragePool", build_average_pool, 7, 1, 1},
    {"BatchNormalization", build_batch_normalization, 7, 5, 5},
    {"BitCast", build_bit_cast, 26, 1, 1},
    {"BitShift", build_alike, 11, 2, 2, .formula = bit_shift},
    {"BitwiseAnd", build_binary, 18, 2, 2, TS_AND},
    {"BitwiseNot", build_unary, 18, 1, 1, TS_NOT},
    {"BitwiseOr", build_binary, 18, 2, 2, TS_OR},
    {"BitwiseXor", build_binary, 18, 2, 2, TS_XOR},
    {"BlackmanWindow", build_blackman_window, 17, 1, 1},
    {"Cast", build_cast, 7, 1, 1, .traits = TAKES_NARROW},
    {"CastLike", build_cast_like, 15, 2, 2, .traits = TAKES_NARROW | READS_FIRST},
    {"CausalConvWithState", build_causal_conv, 27, 2, 4},
    {"Ceil", build_unary, 7, 1, 1, TS_CEIL},
    {"Celu", build_real, 12, 1, 1, .formula = celu},
    {"CenterCropPad", build_center_crop_pad, 18, 2, 2},
    {"Clip", build_clip_by_attributes, 7, 1, 1},
    {"Clip", build_clip, 11, 1, 3},
    {"Col2Im", build_col2im, 18, 3, 3},
    {"Concat", build_concat, 7, 1, MANY, .traits = KEEPS_NARROW},
    {"Constant", build_constant, 7, 0, 0, .traits = HANDS_OVER},
    {"ConstantOfShape", build_constant_of_shape, 9, 1, 1},
    {"Conv", build_conv, 7, 2, 3},
    {"ConvInteger", build_conv_integer, 10, 2, 4},
    {"ConvTranspose", build_conv_transpose, 7, 2, 3},
    {"Cos", build_unary, 7, 1, 1, TS_COS},
    {"Cosh", build_real, 9, 1, 1, .formula = hyperbolic_cosine},
    {"CumProd", build_cumulative, 26, 2, 2, TS_MUL},
    {"CumSum", build_cumulative, 11, 2, 2, TS_ADD},
    {"DFT", build_dft, 17, 1, 2},
    {"DFT", build_dft, 20, 1, 3},
    {"DeformConv", build_deform_conv, 19, 3, 5},
    {"DepthToSpace", build_depth_to_space, 7, 1, 1},
    {"DequantizeLinear", build_dequantize, 10, 2, 3, .traits = TAKES_NARROW},
    {"Div", build_binary, 7, 2, 2, TS_DIV},
    {"Dropout", build_dropout, 7, 1, 1, .traits = HANDS_OVER},
    {"Dropout", build_dropout, 12, 1, 3, .traits = HANDS_OVER},
    {"DynamicQuantizeLinear", build_dynamic_quantize, 11, 1, 1},
    {"Einsum", build_einsum, 12, 1, MANY},
    {"Elu", build_real, 7, 1, 1, .formula = elu},
    {"Equal", build_binary, 7, 2, 2, TS_EQ},
    {"Erf", build_unary, 9, 1, 1, TS_ERF},
    {"Exp", build_unary, 7, 1, 1, TS_EXP},
    {"Expand", build_expand, 8, 2, 2},
    {"Expm1", build_real, 29, 1, 1, .formula = expm1_formula},
    {"EyeLike", build_eye_like, 9, 1, 1},
    {"Flatten", build_flatten, 7, 1, 1, .traits = KEEPS_NARROW},
    {"Floor", build_unary, 7, 1, 1, TS_FLOOR},
    {"GRU", build_gru, 7, 3, 6},
    {"Gather", build_gather, 7, 2, 2, .traits = KEEPS_NARROW},
    {"GatherElements", build_gather_elements, 11, 2, 2},
    {"GatherND", build_gather_nd, 11, 2, 2},
    {"GeGLU", build_real, 29, 2, 2, .formula = gelu_gate},
    {"Gelu", build_real, 20, 1, 1, .formula = gelu},
    {"Gemm", build_gemm, 7, 3, 3},
    {"Gemm", build_gemm, 11, 2, 3},
    {"GlobalAveragePool", build_global_average_pool, 7, 1, 1},
    {"GlobalLpPool", build_global_lp_pool, 7, 1, 1},
    {"GlobalMaxPool", build_global_max_pool, 7, 1, 1},
    {"Greater", build_binary, 7, 2, 2, TS_GT},
    {"GreaterOrEqual", build_binary, 12, 2, 2, TS_GE},
    {"GridSample", build_grid_sample, 16, 2, 2},
    {"GroupNormalization", build_group_normalization, 18, 3, 3},
    {"GroupedMatMul", build_grouped_matmul, 29, 3, 4},
    {"HammingWindow", build_hamming_window, 17, 1, 1},
    {"HannWindow", build_hann_window, 17, 1, 1},
    {"HardSigmoid", build_real, 7, 1, 1, .formula = hard_sigmoid},
    {"HardSwish", build_real, 14, 1, 1, .formula = hard_swish},
    {"Hardmax", build_hardmax, 7, 1, 1},
    {"Identity", build_identity, 7, 1, 1, .traits = TAKES_NARROW | HANDS_OVER},
    {"If", build_if, 7, 1, 1, .traits = HANDS_OVER},
    {"InstanceNormalization", build_instance_normalization, 7, 3, 3},
    {"IsInf", build_real, 10, 1, 1, .formula = infinity_test},
    {"IsNaN", build_real, 9, 1, 1, .formula = nan_test},
    {"LRN", build_local_response_normalization, 7, 1, 1},
    {"LSTM", build_lstm, 7, 3, 8},
    {"LayerNormalization", build_layer_normalization, 17, 2, 3},
    {"LeakyRelu", build_real, 7, 1, 1, .formula = leaky_relu},
    {"Less", build_binary, 7, 2, 2, TS_LT},
    {"LessOrEqual", build_binary, 12, 2, 2, TS_LE},
    {"LinearAttention", build_linear_attention, 27, 3, 6},
    {"Log", build_unary, 7, 1, 1, TS_LOG},
    {"Log1p", build_real, 29, 1, 1, .formula = log1p_formula},
    {"LogCumSumExp", build_log_cumulative, 29, 1, 1},
    {"LogSoftmax", build_softmax, 7, 1, 1, TS_LOG},
    {"Loop", build_loop, 7, 0, MANY, .traits = HANDS_OVER},
    {"LpNormalization", build_lp_normalization, 7, 1, 1},
    {"LpPool", build_lp_pool, 7, 1, 1},
    {"MatMul", build_matmul, 7, 2, 2},
    {"MatMulInteger", build_matmul_integer, 10, 2, 4},
    {"Max", build_binary, 7, 1, MANY, TS_MAX},
    {"MaxPool", build_max_pool, 7, 1, 1},
    {"MaxUnpool", build_max_unpool, 9, 2, 3},
    {"Mean", build_mean, 7, 1, MANY, TS_ADD},
    {"MeanVarianceNormalization", build_mean_variance_normalization, 9, 1, 1},
    {"Min", build_binary, 7, 1, MANY, TS_MIN},
    {"Mish", build_real, 18, 1, 1, .formula = mish},
    {"Mod", build_alike, 10, 2, 2, .formula = modulo},
    {"Mul", build_binary, 7, 2, 2, TS_MUL},
    {"Neg", build_unary, 7, 1, 1, TS_NEG},
    {"NegativeLogLikelihoodLoss", build_likelihood_loss, 12, 2, 3},
    {"Not", build_unary, 7, 1, 1, TS_NOT},
    {"OneHot", build_one_hot, 9, 3, 3},
    {"Or", build_binary, 7, 2, 2, TS_OR},
    {"PRelu", build_alike, 7, 2, 2, .formula = parametric_relu},
    {"Pad", build_pad, 7, 1, 1},
    {"Pad", build_pad, 11, 2, 3},
    {"Pad", build_pad, 18, 2, 4},
    {"Pow", build_mixed, 7, 2, 2, .formula = power},
    {"QLinearConv", build_quantized_conv, 10, 8, 9},
    {"QLinearMatMul", build_quantized_matmul, 10, 8, 8},
    {"QuantizeLinear", build_quantize, 10, 2, 3, .traits = TAKES_NARROW},
    {"RMSNormalization", build_rms_normalization, 23, 2, 2},
    {"RNN", build_rnn, 7, 3, 6},
    {"Range", build_range, 11, 3, 3},
    {"Reciprocal", build_real, 7, 1, 1, .formula = reciprocal},
    {"ReduceL1", build_reduce_l1, 7, 1, 1},
    {"ReduceL1", build_reduce_l1, 18, 1, 2},
    {"ReduceL2", build_reduce_l2, 7, 1, 1},
    {"ReduceL2", build_reduce_l2, 18, 1, 2},
    {"ReduceLogSum", build_reduce_log_sum, 7, 1, 1},
    {"ReduceLogSum", build_reduce_log_sum, 18, 1, 2},
    {"ReduceLogSumExp", build_reduce_log_sum_exp, 7, 1, 1},
    {"ReduceLogSumExp", build_reduce_log_sum_exp, 18, 1, 2},
    {"ReduceMax", build_reduce, 7, 1, 1, TS_MAX},
    {"ReduceMax", build_reduce, 18, 1, 2, TS_MAX},
    {"ReduceMean", build_reduce_mean, 7, 1, 1},
    {"ReduceMean", build_reduce_mean, 18, 1, 2},
    {"ReduceMin", build_reduce, 7, 1, 1, TS_MIN},
    {"ReduceMin", build_reduce, 18, 1, 2, TS_MIN},
    {"ReduceProd", build_reduce, 7, 1, 1, TS_MUL},
    {"ReduceProd", build_reduce, 18, 1, 2, TS_MUL},
    {"ReduceSum", build_reduce, 7, 1, 1, TS_ADD},
    {"ReduceSum", build_reduce, 13, 1, 2, TS_ADD},
    {"ReduceSumSquare", build_reduce_sum_square, 7, 1, 1},
    {"ReduceSumSquare", build_reduce_sum_square, 18, 1, 2},
    {"Relu", build_alike, 7, 1, 1, .formula = relu},
    {"Reshape", build_reshape, 7, 2, 2, .traits = KEEPS_NARROW},
    {"Resize", build_upsample, 10, 2, 2},
    {"Resize", build_resize, 11, 1, 4},
    {"ReverseSequence", build_reverse_sequence, 10, 2, 2},
    {"RoiAlign", build_roi_align, 10, 3, 3},
    {"RotaryEmbedding", build_rotary_embedding, 23, 3, 4},
    {"Round", build_unary, 11, 1, 1, TS_ROUND},
    {"STFT", build_stft, 17, 2, 4},
    {"Scan", build_scan, 9, 1, MANY, .traits = HANDS_OVER},
    {"Scatter", build_scatter_elements, 9, 3, 3},
    {"ScatterElements", build_scatter_elements, 11, 3, 3},
    {"ScatterND", build_scatter_nd, 11, 3, 3},
    {"Selu", build_real, 7, 1, 1, .formula = selu},
    {"Shape", build_shape, 7, 1, 1, .traits = TAKES_NARROW | HANDS_OVER},
    {"Shrink", build_alike, 9, 1, 1, .formula = shrink},
    {"Sigmoid", build_real, 7, 1, 1, .formula = sigmoid},
    {"Sign", build_alike, 9, 1, 1, .formula = sign},
    {"Sin", build_unary, 7, 1, 1, TS_SIN},
    {"Sinh", build_real, 9, 1, 1, .formula = hyperbolic_sine},
    {"Size", build_size, 7, 1, 1, .traits = TAKES_NARROW | HANDS_OVER},
    {"Slice", build_slice, 7, 1, 1, .traits = KEEPS_NARROW},
    {"Slice", build_slice, 10, 3, 5, .traits = KEEPS_NARROW},
    {"Softmax", build_softmax, 7, 1, 1},
    {"SoftmaxCrossEntropyLoss", build_cross_entropy_loss, 12, 2, 3},
    {"Softplus", build_real, 7, 1, 1, .formula = softplus},
    {"Softsign", build_real, 7, 1, 1, .formula = softsign},
    {"SpaceToDepth", build_space_to_depth, 7, 1, 1},
    {"Split", build_split, 7, 1, 1},
    {"Split", build_split, 13, 1, 2},
    {"Sqrt", build_unary, 7, 1, 1, TS_SQRT},
    {"Squeeze", build_squeeze, 7, 1, 1, .traits = KEEPS_NARROW},
    {"Squeeze", build_squeeze, 13, 1, 2, .traits = KEEPS_NARROW},
    {"Sub", build_binary, 7, 2, 2, TS_SUB},
    {"Sum", build_binary, 7, 1, MANY, TS_ADD},
    {"SwiGLU", build_real, 28, 2, 2, .formula = swish_gate},
    {"Swish", build_real, 24, 1, 1, .formula = swish},
    {"Tan", build_real, 7, 1, 1, .formula = tangent},
    {"Tanh", build_unary, 7, 1, 1, TS_TANH},
    {"TensorScatter", build_tensor_scatter, 24, 2, 3},
    {"ThresholdedRelu", build_real, 10, 1, 1, .formula = thresholded_relu},
    {"Tile", build_tile, 7, 2, 2},
    {"TopK", build_top_k, 7, 1, 1},
    {"TopK", build_top_k, 10, 2, 2},
    {"Transpose", build_transpose, 7, 1, 1, .traits = KEEPS_NARROW},
    {"Trilu", build_trilu, 14, 1, 2},
    {"Unsqueeze", build_unsqueeze, 7, 1, 1, .traits = KEEPS_NARROW},
    {"Unsqueeze", build_unsqueeze, 13, 2, 2, .traits = KEEPS_NARROW},
    {"Upsample", build_upsample, 7, 1, 1},
    {"Upsample", build_upsample, 9, 2, 2},
    {"Where", build_mixed, 9, 3, 3, .formula = where},
    {"Xor", build_binary, 7, 2, 2, TS_XOR},
};

const operator_row *find_operator(const char *name, int opset) {
  for (int i = COUNT_OF(operators) - 1; i >= 0; i--)
    if (operators[i].since <= opset && !strcmp(operators[i].name, name))
      return &operators[i];
  return NULL;
}

/* The domain has a single version. */
static const operator_row microsoft_operators[] = {
    {"DequantizeLinear", build_dequantize, 1, 2, 3, .traits = TAKES_NARROW},
    {"MatMulNBits", build_matmul_nbits, 1, 3, 6},
    {"QGemm", build_quantized_gemm, 1, 6, 9},
    {"QLinearAdd", build_qlinear_binary, 1, 2, 8},
    {"QLinearAveragePool", build_qlinear_unary, 1, 2, 5},
    {"QLinearConcat", build_qlinear_concat, 1, 4, MANY},
    {"QLinearGlobalAveragePool", build_qlinear_unary, 1, 5, 5},
    {"QLinearLeakyRelu", build_qlinear_unary, 1, 2, 5},
    {"QLinearMul", build_qlinear_binary, 1, 2, 8},
    {"QLinearSigmoid", build_qlinear_unary, 1, 2, 5},
    {"QLinearSoftmax", build_qlinear_unary, 1, 2, 5},
    {"QLinearWhere", build_qlinear_where, 1, 9, 9},
    {"QuantizeLinear", build_quantize, 1, 2, 3, .traits = TAKES_NARROW},
};

const operator_row *find_microsoft_operator(const char *name) {
  for (int i = 0; i < COUNT_OF(microsoft_operators); i++)
    if (!strcmp(microsoft_operators[i].name, name))
      return &microsoft_operators[i];
  return NULL;
}

const char *refusal_cause(const char *name) {
  static const char shaped[] = "the shape of its result depends on the data";
  static const char random[] = "its result is random";
  static const struct {
    const char *name, *cause;
  } refused[] = {
      {"Bernoulli", random},
      {"Compress", shaped},
      {"ImageDecoder", shaped},
      {"Multinomial", random},
      {"NonMaxSuppression", shaped},
      {"NonZero", shaped},
      {"RandomNormal", random},
      {"RandomNormalLike", random},
      {"RandomUniform", random},
      {"RandomUniformLike", random},
      {"Unique", shaped},
  };
  for (int i = 0; i < COUNT_OF(refused); i++)
    if (!strcmp(refused[i].name, name))
      return refused[i].cause;
  bool takes_sequences = strstr(name, "Sequence") && strcmp(name, "ReverseSequence") != 0;
  return takes_sequences || strstr(name, "Optional") ? "it works on sequences or optionals" : NULL;
}
