/* Boosted regression trees, by XGBoost on the calling thread alone. */
#include "cost/trees.h"

#include "cost/features.h"

#include <math.h>
#include <xgboost/c_api.h>

enum { ROUNDS = 40 };

/* Few, shallow and strongly regularised: timings are scarce and noisy, and with none that say
 * otherwise the trees should predict 0. */
static const char *const PARAMETERS[][2] = {
    {"verbosity", "0"},
    {"nthread", "1"},
    {"objective", "reg:squarederror"},
    {"tree_method", "hist"},
    {"max_bin", "32"},
    {"max_depth", "4"},
    {"eta", "0.2"},
    {"lambda", "3"},
    {"min_child_weight", "1.5"},
    {"colsample_bytree", "0.5"},
    {"base_score", "0"},
};

static const char PREDICT_VALUES[] = "{\"type\": 0, \"training\": false, \"iteration_begin\": 0, "
                                     "\"iteration_end\": 0, \"strict_shape\": false}";

static void require(arena *a, int result) {
  if (result != 0)
    arena_fail(a, TS_ERROR_INTERNAL, "XGBoost failed in the cost model: %s", XGBGetLastError());
}

static void free_matrix(void *matrix) { XGDMatrixFree(matrix); }
static void free_booster(void *booster) { XGBoosterFree(booster); }

static DMatrixHandle matrix_of(arena *a, const float *rows, int count) {
  DMatrixHandle matrix;
  require(a, XGDMatrixCreateFromMat_omp(rows, (bst_ulong)count, FEATURE_COUNT, NAN, &matrix, 1));
  arena_defer(a, free_matrix, matrix);
  return matrix;
}

trees *trees_train(arena *a, const training_set *set, uint64_t seed) {
  DMatrixHandle matrix = matrix_of(a, set->rows, set->count);
  require(a, XGDMatrixSetFloatInfo(matrix, "label", set->labels, (bst_ulong)set->count));
  require(a, XGDMatrixSetFloatInfo(matrix, "weight", set->weights, (bst_ulong)set->count));
  BoosterHandle booster;
  require(a, XGBoosterCreate(&matrix, 1, &booster));
  arena_defer(a, free_booster, booster);
  for (int i = 0; i < COUNT_OF(PARAMETERS); i++)
    require(a, XGBoosterSetParam(booster, PARAMETERS[i][0], PARAMETERS[i][1]));
  require(a, XGBoosterSetParam(booster, "seed", arena_format(a, "%d", (int)(seed % INT32_MAX))));
  for (int round = 0; round < ROUNDS; round++)
    require(a, XGBoosterUpdateOneIter(booster, round, matrix));
  return booster;
}

const float *trees_predict(arena *a, trees *t, const float *rows, int count) {
  if (!t || !count)
    return NEW_ARRAY(a, float, count);
  const bst_ulong *extents;
  bst_ulong rank;
  const float *values;
  require(a, XGBoosterPredictFromDMatrix(t, matrix_of(a, rows, count), PREDICT_VALUES, &extents,
                                         &rank, &values));
  return COPY_ARRAY(a, float, values, count);
}
