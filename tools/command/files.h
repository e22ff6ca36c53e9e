/* Opens the models and modules that a subcommand is given, and prepares where it writes. */
#pragma once

#include "base/arena.h"

#include <tensorsched/tensorsched.h>

/* Both end with the arena. The module need not be one that this machine can run. */
const ts_program *import_model(arena *a, const char *path, const ts_onnx_options *dims);
const ts_module *open_module(arena *a, const char *path);

/* Fails if writing the output would replace that file, which is the command's `role`. */
void require_other_file(arena *a, const char *output, const char *path, const char *role);
void require_writable(arena *a, const char *output);
/* With any of its parents that are missing. */
void make_directories(arena *a, const char *path);
