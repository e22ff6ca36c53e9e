/* A softmax whose maximum is found in the same loop as the sums that it scales. */
#pragma once

#include "schedule/schedule.h"

/* The sums are of exp(x - peak) times anything, where the peak is the maximum of x. */
typedef struct softmax {
  scheduled_stage *weights; /* that exponential */
  int dimension;            /* along which the sums run through it */
  bool spares_masked;       /* whether it is 0, and not NaN, where every x is minus infinity */
} softmax;

/* The first fold is the peak, and the others are the sums. Refuses if they are no such thing. */
softmax find_softmax(const schedule *s, int count, scheduled_stage *const *folds);

/* Has the weights take out the peak of their own step, which the tensor `peaks` holds. */
void weigh_by_steps(schedule *s, const softmax *found, int peaks, int64_t size);

/* Merges tuples of a peak and of sums that are relative to it. */
const combiner *rescaling_combiner(arena *a, ts_type type, int width);

/* What the original sum was, given the accumulated one and its peak. */
const expr *sum_below_peak(arena *a, const softmax *found, const expr *sum, const expr *peak);
