/* Fails to compile if a public field moves or changes its size, or a constant its value. */
#include <tensorsched/extend.h>

/* Hosts were compiled with these numbers: a new field adds a line and changes only the SIZE. */
#define FIELD(type, field, offset, size)                                                           \
  _Static_assert(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (size),        \
                 #type "." #field " has changed")
#define SIZE(macro, size) _Static_assert((macro) == (size), #macro " has changed")
/* For what callers fill in. Some give `sizeof`, whose padding would pass for a later field, and an
 * array's items must lie `struct_size` apart. */
#define UNPADDED(type, macro)                                                                      \
  _Static_assert(sizeof(type) == (macro), #type " has padding at its end")
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")

FIELD(ts_error, struct_size, 0, 4);
FIELD(ts_error, status, 4, 4);
FIELD(ts_error, message, 8, 1016);
SIZE(TS_ERROR_SIZE, 1024);

FIELD(ts_tensor_info, struct_size, 0, 4);
FIELD(ts_tensor_info, type, 4, 4);
FIELD(ts_tensor_info, name, 8, 8);
FIELD(ts_tensor_info, shape, 16, 8);
FIELD(ts_tensor_info, bytes, 24, 8);
FIELD(ts_tensor_info, rank, 32, 4);
SIZE(TS_TENSOR_INFO_SIZE, 36);

FIELD(ts_executor, struct_size, 0, 4);
FIELD(ts_executor, threads, 4, 4);
FIELD(ts_executor, user, 8, 8);
FIELD(ts_executor, parallel_for, 16, 8);
SIZE(TS_EXECUTOR_SIZE, 24);
UNPADDED(ts_executor, TS_EXECUTOR_SIZE);

FIELD(ts_dim_info, struct_size, 0, 4);
FIELD(ts_dim_info, name, 8, 8);
FIELD(ts_dim_info, least, 16, 8);
FIELD(ts_dim_info, most, 24, 8);
SIZE(TS_DIM_INFO_SIZE, 32);

FIELD(ts_kernel_info, struct_size, 0, 4);
FIELD(ts_kernel_info, checked, 4, 4);
FIELD(ts_kernel_info, name, 8, 8);
FIELD(ts_kernel_info, trace, 16, 8);
FIELD(ts_kernel_info, operations, 24, 8);
FIELD(ts_kernel_info, trials, 32, 8);
FIELD(ts_kernel_info, start_seconds, 40, 8);
FIELD(ts_kernel_info, seconds, 48, 8);
FIELD(ts_kernel_info, bytes, 56, 8);
FIELD(ts_kernel_info, sources, 64, 8);
FIELD(ts_kernel_info, source_count, 72, 4);
SIZE(TS_KERNEL_INFO_SIZE, 76);

FIELD(ts_cuda_options, struct_size, 0, 4);
FIELD(ts_cuda_options, context, 8, 8);
SIZE(TS_CUDA_OPTIONS_SIZE, 16);
UNPADDED(ts_cuda_options, TS_CUDA_OPTIONS_SIZE);

FIELD(ts_conv_options, struct_size, 0, 4);
FIELD(ts_conv_options, groups, 4, 4);
FIELD(ts_conv_options, strides, 8, 8);
FIELD(ts_conv_options, dilations, 16, 8);
FIELD(ts_conv_options, pads, 24, 8);
SIZE(TS_CONV_OPTIONS_SIZE, 32);
UNPADDED(ts_conv_options, TS_CONV_OPTIONS_SIZE);

FIELD(ts_onnx_options, struct_size, 0, 4);
FIELD(ts_onnx_options, dim_count, 4, 4);
FIELD(ts_onnx_options, dim_names, 8, 8);
FIELD(ts_onnx_options, dim_sizes, 16, 8);
FIELD(ts_onnx_options, dim_least, 24, 8);
SIZE(TS_ONNX_OPTIONS_SIZE, 32);
UNPADDED(ts_onnx_options, TS_ONNX_OPTIONS_SIZE);

FIELD(ts_onnx_source, struct_size, 0, 4);
FIELD(ts_onnx_source, name, 8, 8);
FIELD(ts_onnx_source, bytes, 16, 8);
FIELD(ts_onnx_source, size, 24, 8);
FIELD(ts_onnx_source, user, 32, 8);
FIELD(ts_onnx_source, find_data, 40, 8);
FIELD(ts_onnx_source, report, 48, 8);
SIZE(TS_ONNX_SOURCE_SIZE, 56);
UNPADDED(ts_onnx_source, TS_ONNX_SOURCE_SIZE);

FIELD(ts_measurement, struct_size, 0, 4);
FIELD(ts_measurement, outcome, 4, 4);
FIELD(ts_measurement, samples, 8, 8);
FIELD(ts_measurement, message, 16, 8);
FIELD(ts_measurement, sample_count, 24, 4);
FIELD(ts_measurement, reserved, 28, 4);
SIZE(TS_MEASUREMENT_SIZE, 32);
UNPADDED(ts_measurement, TS_MEASUREMENT_SIZE);

FIELD(ts_strategy, struct_size, 0, 4);
FIELD(ts_strategy, user, 8, 8);
FIELD(ts_strategy, begin, 16, 8);
FIELD(ts_strategy, propose, 24, 8);
FIELD(ts_strategy, observe, 32, 8);
FIELD(ts_strategy, end, 40, 8);
FIELD(ts_strategy, destroy, 48, 8);
SIZE(TS_STRATEGY_SIZE, 56);
UNPADDED(ts_strategy, TS_STRATEGY_SIZE);

FIELD(ts_trial, struct_size, 0, 4);
FIELD(ts_trial, threads, 4, 4);
FIELD(ts_trial, module, 8, 8);
FIELD(ts_trial, inputs, 16, 8);
FIELD(ts_trial, outputs, 24, 8);
FIELD(ts_trial, timeout_seconds, 32, 8);
FIELD(ts_trial, best_seconds, 40, 8);
SIZE(TS_TRIAL_SIZE, 48);

FIELD(ts_measurer, struct_size, 0, 4);
FIELD(ts_measurer, capacity, 4, 4);
FIELD(ts_measurer, user, 8, 8);
FIELD(ts_measurer, submit, 16, 8);
FIELD(ts_measurer, poll, 24, 8);
FIELD(ts_measurer, cancel, 32, 8);
FIELD(ts_measurer, destroy, 40, 8);
SIZE(TS_MEASURER_SIZE, 48);
UNPADDED(ts_measurer, TS_MEASURER_SIZE);

FIELD(ts_progress, struct_size, 0, 4);
FIELD(ts_progress, kernel_count, 4, 4);
FIELD(ts_progress, trials, 8, 8);
FIELD(ts_progress, seconds, 16, 8);
FIELD(ts_progress, best_seconds, 24, 8);
FIELD(ts_progress, measurement, 32, 8);
FIELD(ts_progress, kernel_name, 40, 8);
FIELD(ts_progress, trial_seconds, 48, 8);
FIELD(ts_progress, notice, 56, 8);
SIZE(TS_PROGRESS_SIZE, 64);

FIELD(ts_equivalence, struct_size, 0, 4);
FIELD(ts_equivalence, verdict, 4, 4);
FIELD(ts_equivalence, offset, 8, 8);
FIELD(ts_equivalence, values, 16, 16);
FIELD(ts_equivalence, output, 32, 4);
FIELD(ts_equivalence, reason, 36, 252);
SIZE(TS_EQUIVALENCE_SIZE, 288);
UNPADDED(ts_equivalence, TS_EQUIVALENCE_SIZE);

FIELD(ts_monitor, struct_size, 0, 4);
FIELD(ts_monitor, user, 8, 8);
FIELD(ts_monitor, update, 16, 8);
FIELD(ts_monitor, destroy, 24, 8);
SIZE(TS_MONITOR_SIZE, 32);
UNPADDED(ts_monitor, TS_MONITOR_SIZE);

FIELD(ts_tune_options, struct_size, 0, 4);
FIELD(ts_tune_options, threads, 4, 4);
FIELD(ts_tune_options, target, 8, 8);
FIELD(ts_tune_options, seconds, 16, 8);
FIELD(ts_tune_options, trials, 24, 8);
FIELD(ts_tune_options, seed, 32, 8);
FIELD(ts_tune_options, strategy, 40, 8);
FIELD(ts_tune_options, measurer, 48, 8);
FIELD(ts_tune_options, monitor, 56, 8);
FIELD(ts_tune_options, helper_directory, 64, 8);
FIELD(ts_tune_options, database, 72, 8);
FIELD(ts_tune_options, extensions, 80, 8);
FIELD(ts_tune_options, exploration, 88, 8);
FIELD(ts_tune_options, fusion, 96, 4);
FIELD(ts_tune_options, forbidden, 100, 4);
FIELD(ts_tune_options, concurrent, 104, 4);
FIELD(ts_tune_options, runner_count, 108, 4);
FIELD(ts_tune_options, runners, 112, 8);
FIELD(ts_tune_options, allowed, 120, 4);
FIELD(ts_tune_options, compilers, 124, 4);
SIZE(TS_TUNE_OPTIONS_SIZE, 128);
UNPADDED(ts_tune_options, TS_TUNE_OPTIONS_SIZE);

FIELD(ts_load_info, struct_size, 0, 4);
FIELD(ts_load_info, tensor, 4, 4);
FIELD(ts_load_info, motions, 8, 8);
FIELD(ts_load_info, strides, 16, 8);
SIZE(TS_LOAD_INFO_SIZE, 24);

FIELD(ts_stage_info, struct_size, 0, 4);
FIELD(ts_stage_info, stage, 4, 4);
FIELD(ts_stage_info, fold, 8, 4);
FIELD(ts_stage_info, rank, 12, 4);
FIELD(ts_stage_info, axis_count, 16, 4);
FIELD(ts_stage_info, loop_count, 20, 4);
FIELD(ts_stage_info, load_count, 24, 4);
FIELD(ts_stage_info, reader_count, 28, 4);
FIELD(ts_stage_info, axis_extents, 32, 8);
FIELD(ts_stage_info, loops, 40, 8);
FIELD(ts_stage_info, loop_extents, 48, 8);
FIELD(ts_stage_info, loads, 56, 8);
FIELD(ts_stage_info, readers, 64, 8);
FIELD(ts_stage_info, formula, 72, 8);
SIZE(TS_STAGE_INFO_SIZE, 80);

FIELD(ts_target_info, struct_size, 0, 4);
FIELD(ts_target_info, threads, 4, 4);
FIELD(ts_target_info, vector_bytes, 8, 4);
FIELD(ts_target_info, vector_registers, 12, 4);
FIELD(ts_target_info, name, 16, 8);
FIELD(ts_target_info, cache_bytes, 24, 24);
SIZE(TS_TARGET_INFO_SIZE, 48);

FIELD(ts_rule, struct_size, 0, 4);
FIELD(ts_rule, name, 8, 8);
FIELD(ts_rule, user, 16, 8);
FIELD(ts_rule, apply, 24, 8);
FIELD(ts_rule, destroy, 32, 8);
SIZE(TS_RULE_SIZE, 40);
UNPADDED(ts_rule, TS_RULE_SIZE);

FIELD(ts_postprocessor, struct_size, 0, 4);
FIELD(ts_postprocessor, name, 8, 8);
FIELD(ts_postprocessor, user, 16, 8);
FIELD(ts_postprocessor, apply, 24, 8);
FIELD(ts_postprocessor, destroy, 32, 8);
SIZE(TS_POSTPROCESSOR_SIZE, 40);
UNPADDED(ts_postprocessor, TS_POSTPROCESSOR_SIZE);

FIELD(ts_mutator, struct_size, 0, 4);
FIELD(ts_mutator, weight, 8, 8);
FIELD(ts_mutator, user, 16, 8);
FIELD(ts_mutator, mutate, 24, 8);
FIELD(ts_mutator, destroy, 32, 8);
SIZE(TS_MUTATOR_SIZE, 40);
UNPADDED(ts_mutator, TS_MUTATOR_SIZE);

FIELD(ts_intrinsic, struct_size, 0, 4);
FIELD(ts_intrinsic, name, 8, 8);
FIELD(ts_intrinsic, description, 16, 8);
FIELD(ts_intrinsic, implementation, 24, 8);
SIZE(TS_INTRINSIC_SIZE, 32);
UNPADDED(ts_intrinsic, TS_INTRINSIC_SIZE);

FIELD(ts_candidate, struct_size, 0, 4);
FIELD(ts_candidate, feature_count, 4, 4);
FIELD(ts_candidate, features, 8, 8);
FIELD(ts_candidate, trace, 16, 8);
FIELD(ts_candidate, kernel, 24, 8);
FIELD(ts_candidate, prior_seconds, 32, 8);
SIZE(TS_CANDIDATE_SIZE, 40);

FIELD(ts_cost_model, struct_size, 0, 4);
FIELD(ts_cost_model, user, 8, 8);
FIELD(ts_cost_model, predict, 16, 8);
FIELD(ts_cost_model, learn, 24, 8);
FIELD(ts_cost_model, destroy, 32, 8);
SIZE(TS_COST_MODEL_SIZE, 40);
UNPADDED(ts_cost_model, TS_COST_MODEL_SIZE);

FIELD(ts_argument, struct_size, 0, 4);
FIELD(ts_argument, kind, 4, 4);
FIELD(ts_argument, name, 8, 8);
FIELD(ts_argument, integer, 16, 8);
FIELD(ts_argument, real, 24, 8);
FIELD(ts_argument, pointer, 32, 8);
SIZE(TS_ARGUMENT_SIZE, 40);
UNPADDED(ts_argument, TS_ARGUMENT_SIZE);

FIELD(ts_rival, struct_size, 0, 4);
FIELD(ts_rival, argument_count, 4, 4);
FIELD(ts_rival, arguments, 8, 8);
FIELD(ts_rival, address, 16, 8);
FIELD(ts_rival, helper_directory, 24, 8);
SIZE(TS_RIVAL_SIZE, 32);
UNPADDED(ts_rival, TS_RIVAL_SIZE);

VALUE(TS_OK, 0);
VALUE(TS_ERROR_INVALID, 1);
VALUE(TS_ERROR_UNSUPPORTED, 2);
VALUE(TS_ERROR_LIMIT, 3);
VALUE(TS_ERROR_MEMORY, 4);
VALUE(TS_ERROR_IO, 5);
VALUE(TS_ERROR_FORMAT, 6);
VALUE(TS_ERROR_HELPER, 7);
VALUE(TS_ERROR_CALLBACK, 8);
VALUE(TS_ERROR_INTERNAL, 9);
VALUE(TS_ERROR_DEVICE, 10);

VALUE(TS_F32, 1);
VALUE(TS_F64, 2);
VALUE(TS_F16, 3);
VALUE(TS_BF16, 4);
VALUE(TS_I8, 5);
VALUE(TS_I16, 6);
VALUE(TS_I32, 7);
VALUE(TS_I64, 8);
VALUE(TS_U8, 9);
VALUE(TS_U16, 10);
VALUE(TS_U32, 11);
VALUE(TS_U64, 12);
VALUE(TS_BOOL, 13);

VALUE(TS_NEG, 1);
VALUE(TS_ABS, 2);
VALUE(TS_NOT, 3);
VALUE(TS_FLOOR, 4);
VALUE(TS_CEIL, 5);
VALUE(TS_ROUND, 6);
VALUE(TS_SQRT, 7);
VALUE(TS_EXP, 8);
VALUE(TS_LOG, 9);
VALUE(TS_TANH, 10);
VALUE(TS_ERF, 11);
VALUE(TS_SIN, 12);
VALUE(TS_COS, 13);
VALUE(TS_ATAN, 14);
VALUE(TS_ADD, 64);
VALUE(TS_SUB, 65);
VALUE(TS_MUL, 66);
VALUE(TS_DIV, 67);
VALUE(TS_FLOOR_DIV, 68);
VALUE(TS_FLOOR_MOD, 69);
VALUE(TS_MIN, 70);
VALUE(TS_MAX, 71);
VALUE(TS_AND, 72);
VALUE(TS_OR, 73);
VALUE(TS_XOR, 74);
VALUE(TS_EQ, 75);
VALUE(TS_NE, 76);
VALUE(TS_LT, 77);
VALUE(TS_LE, 78);
VALUE(TS_GT, 79);
VALUE(TS_GE, 80);

VALUE(TS_EQUAL, 1);
VALUE(TS_DIFFERENT, 2);
VALUE(TS_UNDECIDED, 3);

VALUE(TS_MEASURED, 0);
VALUE(TS_REFUSED, 1);
VALUE(TS_CRASHED, 2);
VALUE(TS_TIMED_OUT, 3);
VALUE(TS_WRONG_RESULT, 4);
VALUE(TS_OUT_OF_RESOURCES, 5);
VALUE(TS_DEVICE_LOST, 6);
VALUE(TS_CANCELLED, 7);

VALUE(TS_FUSION_SOLVED, 0);
VALUE(TS_FUSION_GREEDY, 1);
VALUE(TS_FUSION_NONE, 2);
VALUE(TS_FUSION_DISCOVERED, 3);

VALUE(TS_WINOGRAD, 1);
VALUE(TS_SUPEROPT, 2);

VALUE(TS_BF16_PRODUCTS, 1);
VALUE(TS_TF32_PRODUCTS, 2);

VALUE(TS_PASS_INPUT, 1);
VALUE(TS_PASS_CONSTANT, 2);
VALUE(TS_PASS_OUTPUT, 3);
VALUE(TS_PASS_INT32, 4);
VALUE(TS_PASS_INT64, 5);
VALUE(TS_PASS_FLOAT, 6);
VALUE(TS_PASS_DOUBLE, 7);
VALUE(TS_PASS_POINTER, 8);

VALUE(TS_INPUT, 1);
VALUE(TS_CONSTANT, 2);
VALUE(TS_TEMPORARY, 3);
VALUE(TS_OUTPUT, 4);

VALUE(TS_STILL, 0);
VALUE(TS_ADJACENT, 1);
VALUE(TS_SCATTERED, 2);

VALUE(TS_NO_TRIALS, -1);
VALUE(TS_TUPLE_FOLD, -1);
