/* The provider's options, which docs/onnxruntime.md lists. */
#pragma once

#include "scope.h"

typedef struct settings {
  ts_tune_options tuning; /* a budget of 0 is none, and with neither nothing is measured */
  ts_dim_info *dims;
  size_t dim_count;
  const char *excluded; /* operators, each between two commas */
  const char *modules;  /* a directory, or null */
} settings;

/* All that they point to lives in the scope. */
settings settings_read(scope *s, const OrtSessionOptions *options);

/* Null if the options give that dimension no size. */
const ts_dim_info *settings_dim(const settings *given, const char *name);
