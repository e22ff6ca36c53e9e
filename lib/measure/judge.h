/* Judges candidate kernels: a time counts only after the whole output has matched a reference. */
#pragma once

#include "measure/compiler.h"
#include "measure/pool.h"

typedef struct judge_options {
  helper_options helpers;
  compiler_pool *compilers; /* for references */
  target target;
  int threads;
  /* Null for the runner. It is whole (no field lies past its struct_size), and the judge does not
   * destroy it. */
  const ts_measurer *measurer;
  /* Of all the model's constants, which tells how far its other kernels push a kernel's own out of
   * the caches. 0 leaves them warm. */
  int64_t cold_weight_bytes;
  uint64_t seed;
  /* The most that the references may hold together, or 0 for 256 MiB. Those that do not fit are
   * computed again when they are needed. */
  int64_t reference_bytes;
  int neighbours;       /* threads of other instances, which the runner keeps busy while it times */
  runner_pool *runners; /* null for this machine's, which computes the references in any case */
} judge_options;

typedef struct judge judge;

/* The runner starts when it is first needed, and ends with the arena. */
judge *judge_create(arena *a, const judge_options *options);

/* Fails with TS_ERROR_UNSUPPORTED, naming what is missing, if this machine is to run the target's
 * code and cannot. Nothing below may then be called. */
ts_status judge_check_target(const judge *j, ts_error *error);

/* One kernel's inputs, and the outputs that they should give. */
typedef struct reference reference;

/* Runs the program under plain_trace, which is slow. The constants must carry their data. The
 * result points to `p` and lives in `a`, which must be released before the judge's arena, or be
 * that arena. Gives null if cancelled, and fails with TS_ERROR_INTERNAL if the interpreter
 * disagrees. */
reference *reference_create(arena *a, judge *j, const program *p);

/* Accepts anything in an output outside the box. The reference must be the judge's newest, and
 * not yet used. */
void reference_confine(reference *r, int output, const shape *box);

/* The longest that a run of the program may take with no schedule at all, which can be far slower
 * than its reference. */
double unscheduled_timeout(const program *p);

typedef struct candidate {
  const image *image;
  double best_seconds;    /* the time to beat, or 0 */
  double timeout_seconds; /* 0 for one that follows from the kernel's size and the time to beat */

  ts_measurement measurement;
  double seconds;       /* the median of the samples, or 0 if there are none */
  double trial_seconds; /* what it took to judge it */
} candidate;

/* The three calls below fill in each candidate, with memory from `a`. They fail only if the runner
 * cannot be started, if the measurer fails, if the reference cannot be computed again, or if a
 * check finds no runner left. A timing that finds none is TS_CANCELLED. */

/* Checks and times candidates, as many at once as the measurer or the pool takes. */
void judge_measure(arena *a, reference *r, candidate *candidates, int count);
/* Only checks, in the runner if it can: a right candidate is TS_MEASURED, with no samples. */
void judge_check(arena *a, reference *r, candidate *candidates, int count);
/* Times a few candidates again, in turns, so that a change in the machine's speed falls on all of
 * them alike. A round stays on one runner. Each gets the samples of all its `rounds`, and is
 * checked again. */
void judge_compare(arena *a, reference *r, candidate *candidates, int count, int rounds);

/* How many candidates judge_measure can work on at once. */
int judge_capacity(const judge *j);
