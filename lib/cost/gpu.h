/* The estimate and the features of a kernel on a GPU. */
#pragma once

#include "lower/loops.h"
#include "target/target.h"

/* Gives the seconds of an outline, launches included, and fills in FEATURE_COUNT features. */
double describe_gpu_kernel(arena *a, const loop_kernel *k, const target *t, double *features);
