/* Turns an ONNX file into a program. */
#pragma once

#include "ir/program.h"

#include <tensorsched/tensorsched.h>

typedef struct problem_sink {
  void (*report)(void *user, const ts_error *problem);
  void *user;
} problem_sink;

/* The options are of this version's size. Every error starts with the path. A sink, unless it is
 * null, gets every problem that can be found, and the error is then the first of them. */
ts_status onnx_import(const char *path, const ts_onnx_options *options, const problem_sink *sink,
                      ts_program **result, ts_error *error);

/* A file that is imported many times, and read once. */
typedef struct onnx_file onnx_file;

onnx_file *onnx_open(arena *a, const char *path);
/* The program lives in `a`, but for its weights, which stay the file's. */
const program *onnx_program(arena *a, onnx_file *file, const ts_onnx_options *options);
