/* Summarises noisy timings, and tells whether one set of them is faster than another. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A count of 0 stands for something that was never timed. */
typedef struct summary {
  int count;
  double mean, variance;
} summary;

/* Leaves out samples far above the fastest: those runs were interrupted. */
summary summarize(const double *samples, uint32_t count);

/* Welch's one-sided t-test at p <= 0.05. Anything timed is faster than what was not, and two single
 * samples, which show no noise, are simply compared. */
bool significantly_faster(summary challenger, summary holder);
