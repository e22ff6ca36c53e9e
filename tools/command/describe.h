/* Describes tensors and kernels, as text and as JSON. */
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <tensorsched/tensorsched.h>

/* A line such as `input 0: "x" f32[1,3,224,224]`. */
void print_tensor(arena *a, const char *role, uint32_t index, const ts_tensor_info *tensor);

/* Such as "timed_out". */
const char *outcome_name(ts_outcome outcome);

/* Text that is not UTF-8 has each byte beyond ASCII spelled out as \xNN. */
json_t *text_json(arena *a, const char *text);
/* Null for 0 seconds, which means never timed. */
json_t *milliseconds_json(double seconds);
/* `tensor_at` is ts_module_input or ts_module_output. */
json_t *tensors_json(arena *a, const ts_module *module,
                     const ts_tensor_info *(*tensor_at)(const ts_module *module, uint32_t index));
json_t *sources_json(arena *a, const ts_kernel_info *k);
json_t *kernels_json(arena *a, const ts_module *module);

/* Has the value, which may be null, end with the arena. */
void defer_json(arena *a, json_t *value);
/* Prints the object on one line of standard output, and frees it. */
void print_json(arena *a, json_t *object);
