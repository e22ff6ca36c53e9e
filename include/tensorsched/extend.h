/* Writes schedules by hand, and extends the search from outside the library. See runtime.h for
 * conventions. */
#ifndef TENSORSCHED_EXTEND_H
#define TENSORSCHED_EXTEND_H

#include <tensorsched/tensorsched.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Extensions ---- */

/* A set to give to any number of tunings, through ts_tune_options, one at a time. It copies what is
 * added to it, and runs each `destroy` exactly once: when it is destroyed, or when the adding
 * fails. All callbacks come on the thread that called ts_tune. */
TS_API ts_status ts_extensions_create(ts_extensions **extensions, ts_error *error);
TS_API void ts_extensions_destroy(ts_extensions *extensions);

/* ---- Tensor intrinsics ---- */

/* A small computation that the target does better than the generator would.
 *
 * `description` has one stage. Each of its tensors is read or written at plain axes, and has a
 * power of two of elements, at most 256. `implementation` is LLVM assembly that defines the
 * function
 * @implementation, and calls only LLVM's own intrinsics. Its parameters are the description's
 * inputs, each as one vector in row-major order, and it returns the output in the same way. If the
 * stage reduces, a last parameter has the results so far, which it folds the new terms into.
 *
 * Code that uses an intrinsic is checked like any other, so a wrong one never wins. */
typedef struct ts_intrinsic {
  uint32_t struct_size;
  const char *name; /* of letters, digits and underscores; traces call it by this */
  const ts_program *description;
  const char *implementation;
} ts_intrinsic;
#define TS_INTRINSIC_SIZE TS_SIZE_THROUGH(ts_intrinsic, implementation)

TS_API ts_status ts_extensions_add_intrinsic(ts_extensions *extensions,
                                             const ts_intrinsic *intrinsic, ts_error *error);

/* ---- Cost models ---- */

/* One schedule of one kernel. */
typedef struct ts_candidate {
  uint32_t struct_size;
  uint32_t feature_count;
  const float *features; /* of its loops and accesses; their meaning may change between releases */
  const char *trace;
  uint64_t kernel;      /* equal for the candidates of one kernel */
  double prior_seconds; /* the analytic model's estimate */
} ts_candidate;
#define TS_CANDIDATE_SIZE TS_SIZE_THROUGH(ts_candidate, prior_seconds)

/* `learn`, which may be null, is told of each candidate that has been timed. */
typedef struct ts_cost_model {
  uint32_t struct_size;
  void *user;
  ts_status (*predict)(void *user, const ts_candidate *const *candidates, uint32_t count,
                       double *seconds, ts_error *error);
  ts_status (*learn)(void *user, const ts_candidate *candidate, double seconds, ts_error *error);
  void (*destroy)(void *user);
} ts_cost_model;
#define TS_COST_MODEL_SIZE TS_SIZE_THROUGH(ts_cost_model, destroy)

/* It takes the place of the built-in model. A set holds at most one. */
TS_API ts_status ts_extensions_set_cost_model(ts_extensions *extensions, const ts_cost_model *model,
                                              ts_error *error);

#ifdef __cplusplus
}
#endif

#endif
