/* The back end for NVIDIA's GPUs, which makes PTX. */
#pragma once

#include "codegen/llvm/backend.h"
#include "runtime/image.h"

extern const backend cuda_backend;

/* The PTX for an image, from what LLVM has emitted. */
const char *cuda_text(arena *a, reader emitted);

/* How each phase is launched. Fails with TS_ERROR_LIMIT if the target cannot launch one. */
const image_phase *cuda_launches(arena *a, const loop_kernel *k, const target *t);
/* The kernel's tensor maps, as an image has them. */
const tensor_map *cuda_maps(arena *a, const loop_kernel *k);
