/* Boosted regression trees over rows of FEATURE_COUNT features. */
#pragma once

#include "base/arena.h"

typedef struct trees trees;

typedef struct training_set {
  const float *rows, *labels, *weights;
  int count;
} training_set;

/* They live until the arena is released. A build without XGBoost has none, and gives null. */
trees *trees_train(arena *a, const training_set *set, uint64_t seed);
/* Null trees predict 0. */
const float *trees_predict(arena *a, trees *t, const float *rows, int count);
