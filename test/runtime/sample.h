/* Images whose phases are C functions, and a small module made of them. */
#pragma once

#include "runtime/module.h"

/* An image of one phase, whose code jumps to the function. */
image image_calling(arena *a, phase_function function, int64_t tasks);

enum { SAMPLE_ROWS = 7, SAMPLE_COLUMNS = 3, SAMPLE_ELEMENTS = SAMPLE_ROWS * SAMPLE_COLUMNS };
enum { SAMPLE_X, SAMPLE_W, SAMPLE_T, SAMPLE_U, SAMPLE_Y, SAMPLE_VALUES };

/* t = x * w; u = t * w; y = -u, over f32 matrices, where element i of w is i + 1. A test may change
 * the parts before it makes the module. */
typedef struct sample {
  module_parts parts;
  module_value values[SAMPLE_VALUES];
  image images[2];
  module_launch launches[3];
} sample;

sample *sample_create(arena *a);
/* The arena destroys the module. */
ts_module *sample_make(arena *a, const sample *s);
/* Runs it with buffers that are as little aligned as is allowed. */
void assert_sample_runs_right(arena *a, const ts_module *module, const ts_executor *executor);
