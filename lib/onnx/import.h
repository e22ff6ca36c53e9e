/* Turns an ONNX file into a program. */
#pragma once

#include "ir/program.h"

#include <tensorsched/tensorsched.h>

/* A source with no bytes stands for the file that it names. The options are of this version's size.
 * Every error starts with the name. If the source takes reports, it gets every problem that can be
 * found, and the error is then the first of them. */
ts_status onnx_import(const ts_onnx_source *source, const ts_onnx_options *options,
                      ts_program **result, ts_error *error);

/* A file that is imported many times, and read once. */
typedef struct onnx_file onnx_file;

/* The source takes no reports, and is needed until the last onnx_program. */
onnx_file *onnx_open(arena *a, const ts_onnx_source *source);
/* The program lives in `a`, but for its weights, which stay the file's. */
const program *onnx_program(arena *a, onnx_file *file, const ts_onnx_options *options);
