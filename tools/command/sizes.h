/* Chooses among the sizes of a module whose dimensions have ranges. */
#pragma once

#include "command.h"
#include "npy.h"

/* The module at the largest size that agrees with the `--dim` options, and with the shape of each
 * input's file. `files` is null, or has one for each input, which is {0} if none is given. */
const ts_module *choose_size(arena *a, const ts_module *module, const ts_onnx_options *dims,
                             const npy_file *files);

/* Such as "batch=1..8, seq=1..512". */
const char *ranges_text(arena *a, const ts_module *module);
/* Such as "batch=4, of batch=1..8", for the size that is chosen with no files. Null if the module
 * has no ranges. */
const char *size_text(arena *a, const ts_module *module, const ts_onnx_options *dims);
