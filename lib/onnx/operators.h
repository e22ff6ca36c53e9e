/* The ONNX operators that can be imported. */
#pragma once

#include "onnx/formula.h"

enum { OLDEST_OPSET = 7, NEWEST_OPSET = 29 };

bool is_standard_domain(const char *domain);
/* 0 if the list has none. */
int standard_opset(arena *a, wire_operator_set *const *sets, size_t count);

/* Null if the operator is not supported in that opset. */
const operator_row *find_operator(const char *name, int opset);
/* One of the domain com.microsoft, or null. */
const operator_row *find_microsoft_operator(const char *name);
/* Why an operator cannot be supported, or null if it merely is not. */
const char *refusal_cause(const char *name);

/* ---- By the file in operators/ that has them ---- */

/* activations.c */
element_formula celu, elu, gelu, gelu_gate, hard_sigmoid, hard_swish, leaky_relu, mish,
    parametric_relu, relu, selu, shrink, sigmoid, softplus, softsign, swish, swish_gate,
    thresholded_relu;

/* arithmetic.c */
element_formula bit_shift, infinity_test, modulo, nan_test, power, reciprocal, sign, where;

/* attention.c */
operator_builder build_attention;

/* casts.c */
operator_builder build_bit_cast, build_cast, build_cast_like;

/* constants.c */
operator_builder build_constant, build_constant_of_shape, build_eye_like, build_range, build_shape,
    build_size;

/* control.c */
operator_builder build_if, build_loop, build_scan;

/* convolution.c */
operator_builder build_causal_conv, build_col2im, build_conv;

/* einsum.c */
operator_builder build_einsum;

/* elementwise.c. Three apply a row's formula: build_mixed to inputs as they are, build_alike to
 * inputs of one type, which it widens, and build_real likewise to floats alone. */
operator_builder build_alike, build_binary, build_clip, build_clip_by_attributes, build_dropout,
    build_identity, build_mean, build_mixed, build_real, build_unary;

/* gathers.c */
operator_builder build_gather, build_gather_elements, build_gather_nd, build_one_hot;

/* linear_attention.c */
operator_builder build_linear_attention;

/* losses.c */
operator_builder build_cross_entropy_loss, build_likelihood_loss;

/* matmul_nbits.c */
operator_builder build_matmul_nbits;

/* matrices.c */
operator_builder build_gemm, build_grouped_matmul, build_matmul;

/* normalizations.c */
operator_builder build_batch_normalization, build_group_normalization, build_instance_normalization,
    build_layer_normalization, build_local_response_normalization, build_lp_normalization,
    build_mean_variance_normalization, build_rms_normalization;

/* pads.c */
operator_builder build_center_crop_pad, build_pad, build_trilu;

/* pooling.c */
operator_builder build_average_pool, build_lp_pool, build_max_pool;

/* prefixes.c */
operator_builder build_cumulative, build_log_cumulative;

/* qlinear.c */
operator_builder build_qlinear_binary, build_qlinear_concat, build_qlinear_unary,
    build_qlinear_where, build_quantized_gemm;

/* quantization.c */
operator_builder build_conv_integer, build_dequantize, build_dynamic_quantize, build_matmul_integer,
    build_quantize, build_quantized_conv, build_quantized_matmul;

/* ranking.c */
operator_builder build_arg_reduce, build_hardmax, build_top_k;

/* recurrent.c */
operator_builder build_gru, build_lstm, build_rnn;

/* reductions.c */
operator_builder build_global_average_pool, build_global_lp_pool, build_global_max_pool,
    build_reduce, build_reduce_l1, build_reduce_l2, build_reduce_log_sum, build_reduce_log_sum_exp,
    build_reduce_mean, build_reduce_sum_square;

/* reshapes.c */
operator_builder build_depth_to_space, build_expand, build_flatten, build_reshape,
    build_space_to_depth, build_squeeze, build_transpose, build_unsqueeze;

/* resize.c */
operator_builder build_resize, build_upsample;

/* rotary.c */
operator_builder build_rotary_embedding;

/* sampling.c */
operator_builder build_affine_grid, build_deform_conv, build_grid_sample, build_roi_align;

/* scatters.c */
operator_builder build_max_unpool, build_scatter_elements, build_scatter_nd, build_tensor_scatter;

/* signals.c */
operator_builder build_blackman_window, build_dft, build_hamming_window, build_hann_window,
    build_stft;

/* slices.c */
operator_builder build_concat, build_reverse_sequence, build_slice, build_split, build_tile;

/* softmax.c */
operator_builder build_softmax;

/* transcendental.c */
element_formula arccosine, arcsine, area_cosine, area_sine, area_tangent, expm1_formula,
    hyperbolic_cosine, hyperbolic_sine, log1p_formula, tangent;

/* transposed.c */
operator_builder build_conv_transpose;
