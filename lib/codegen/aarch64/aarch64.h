/* The back end for AArch64, with NEON alone or with SVE. */
#pragma once

#include "codegen/llvm/backend.h"

extern const backend aarch64_backend;
