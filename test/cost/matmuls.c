/* Matrix products for the cost model to describe. */
#include "matmuls.h"

#include "support/building.h"

const program *matmul(arena *a, int64_t m, int64_t n, int64_t k) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(m, k));
  ts_tensor w = ts_constant(b, "w", TS_F32, SHAPE(k, n), NEW_ARRAY(a, float, k *n));
  ts_output(b, "y", ts_matmul(b, x, w));
  return finish_in(a, b)->program;
}
