/* Estimates how long a schedule takes, without compiling it. */
#pragma once

#include "ir/program.h"
#include "target/target.h"

#include <tensorsched/extend.h>

/* Its features and its analytic estimate. It fails as lowering would, if the trace is no good. */
const ts_candidate *candidate_describe(arena *a, const program *p, const char *trace,
                                       const target *t, int threads, bool cold_weights);

/* The built-in model, which lives until the arena is released: boosted trees that learn, across
 * kernels, how the analytic estimate errs. Without XGBoost it is that estimate alone. It trains
 * when it is asked to predict, and what it predicts follows from the seed and from what it was
 * told. */
ts_cost_model cost_model_create(arena *a, uint64_t seed);
