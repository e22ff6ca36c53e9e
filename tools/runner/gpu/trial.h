/* Checks a candidate on the GPU, and times it if it is right. */
#pragma once

#include "runner/gpu/station.h"
#include "runner/store.h"

/* Leaves the outputs in the kernel's buffers. The verdict lives in `a`. */
ts_measurement gpu_trial(arena *a, const station *s, stored_kernel *k, const run_request *request);
