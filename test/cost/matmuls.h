/* Matrix products for the cost model to describe. */
#pragma once

#include "cost/features.h"
#include "cost/model.h"

/* t2[m, n] = t0[m, k] @ t1[k, n], where t1 is constant. */
const program *matmul(arena *a, int64_t m, int64_t n, int64_t k);

static inline float heaviest(const ts_candidate *c, int feature) {
  return c->features[KERNEL_WORKS + feature];
}
