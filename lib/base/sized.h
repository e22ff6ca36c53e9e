/* Reads and writes a caller's struct that starts with `struct_size`. */
#pragma once

#include "base/error.h"

typedef struct sized_type {
  const char *name;
  uint32_t least; /* its size in the first release that had it, which old callers still give */
  uint32_t size;  /* in this release */
} sized_type;

/* The structs that callers fill in. The first number never changes. */
#define SIZED(type) ((sized_type){#type, SIZES_OF_##type})
#define SIZES_OF_ts_argument 40, TS_ARGUMENT_SIZE
#define SIZES_OF_ts_conv_options 32, TS_CONV_OPTIONS_SIZE
#define SIZES_OF_ts_cost_model 40, TS_COST_MODEL_SIZE
#define SIZES_OF_ts_cuda_options 16, TS_CUDA_OPTIONS_SIZE
#define SIZES_OF_ts_equivalence 288, TS_EQUIVALENCE_SIZE
#define SIZES_OF_ts_executor 24, TS_EXECUTOR_SIZE
#define SIZES_OF_ts_intrinsic 32, TS_INTRINSIC_SIZE
#define SIZES_OF_ts_measurement 32, TS_MEASUREMENT_SIZE
#define SIZES_OF_ts_measurer 48, TS_MEASURER_SIZE
#define SIZES_OF_ts_monitor 32, TS_MONITOR_SIZE
#define SIZES_OF_ts_mutator 40, TS_MUTATOR_SIZE
#define SIZES_OF_ts_onnx_options 32, TS_ONNX_OPTIONS_SIZE
#define SIZES_OF_ts_onnx_source 56, TS_ONNX_SOURCE_SIZE
#define SIZES_OF_ts_postprocessor 40, TS_POSTPROCESSOR_SIZE
#define SIZES_OF_ts_rival 32, TS_RIVAL_SIZE
#define SIZES_OF_ts_rule 40, TS_RULE_SIZE
#define SIZES_OF_ts_strategy 56, TS_STRATEGY_SIZE
#define SIZES_OF_ts_tune_options 128, TS_TUNE_OPTIONS_SIZE

/* Copies the fields that both sides know, and zeroes the rest, or all if `from` is null. It refuses
 * a struct that is smaller than any release's, and a larger one that sets an unknown field. */
ts_status sized_read(void *to, sized_type type, const void *from, ts_error *error);
/* Fills in the fields that both sides know, and sets the caller's `struct_size` to their size. */
ts_status sized_write(void *to, sized_type type, const void *from, ts_error *error);

typedef struct destructor {
  void (*destroy)(void *user);
  void *user;
} destructor;

/* A struct that is refused for any other reason than being too short still has its destructor. */
#define DESTRUCTOR_OF(object, type)                                                                \
  ((object) && (object)->struct_size >= SIZED(type).least                                          \
       ? (destructor){(object)->destroy, (object)->user}                                           \
       : (destructor){0})
