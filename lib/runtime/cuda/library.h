/* Loads the machine's CUDA driver, and turns the results of its calls into errors. */
#pragma once

#include "runtime/cuda/driver.h"

/* The table lives in the arena. Fails with TS_ERROR_UNSUPPORTED if there is no driver. */
const cuda_driver *cuda_load(arena *a);

/* Unless the result is CUDA_OK, fails with "cannot <action>" and the driver's reason. */
void cuda_check(arena *a, const cuda_driver *driver, cuda_result result, const char *action);

/* The end of every message that says that there is no GPU to use. */
#define WITHOUT_GPU "the tensorsched command's --emulate runs CUDA code on the CPU instead"
