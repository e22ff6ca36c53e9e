/* The back end for x86-64. */
#pragma once

#include "codegen/llvm/backend.h"

extern const backend x86_backend;
