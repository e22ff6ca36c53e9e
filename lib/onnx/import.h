/* Turns an ONNX file into a program. */
#pragma once

#include <tensorsched/tensorsched.h>

/* The options are of this version's size. Every error starts with the path. */
ts_status onnx_import(const char *path, const ts_onnx_options *options, ts_program **result,
                      ts_error *error);
