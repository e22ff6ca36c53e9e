/* Chooses the kernels of a program, by estimates and then by timing the best plans. */
#pragma once

#include "graph/assemble.h"

/* The request has no kernels yet. This fills in its `weight_bytes`, and its `stopped`. */
const plan *orchestrate(arena *a, const program *p, tuning_request *request);
