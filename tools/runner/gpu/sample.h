/* Times a candidate that has been found right, on the GPU. */
#pragma once

#include "runner/gpu/launch.h"

ts_measurement sample_gpu_launch(arena *a, const gpu_launch *l, const timing *t);
