/* Stands in for the trees in a build without XGBoost. */
#include "cost/trees.h"

#include <stddef.h>

trees *trees_train(arena *a, const training_set *set, uint64_t seed) {
  (void)a, (void)set, (void)seed;
  return NULL;
}

const float *trees_predict(arena *a, trees *t, const float *rows, int count) {
  (void)t, (void)rows;
  return NEW_ARRAY(a, float, count);
}
