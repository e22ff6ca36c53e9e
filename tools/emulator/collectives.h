/* The instructions in which a warp's lanes exchange values. */
#pragma once

#include "emulator/ptx.h"

/* The variant of a load is its number of matrices, which is negative if they are transposed. */
action run_butterfly, run_load_matrices, run_mma;
