/* What the manual's excerpts of C take to be declared already. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/extend.h>

extern ts_error error;
extern ts_builder *b;
extern ts_program *program;
extern ts_module *module;
extern ts_executor *executor;
extern ts_extensions *extensions;
extern ts_cuda_module *on_gpu;
extern ts_cuda_graph *graph;
extern ts_tensor row;
extern ts_expr j;
extern int64_t m, n, k, tokens;
extern float *weights, *image, *scores, *x, *y;
extern const void *const *inputs;
extern void *const *outputs;
extern void *workspace, *stream;
extern const char *trace;

int cudaMalloc(void **memory, size_t bytes);
void scale(int32_t count, float factor, const float *from, float *to);
