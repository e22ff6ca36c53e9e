/* The median of timings. */
#pragma once

#include <stdlib.h>

static inline int compare_doubles(const void *left, const void *right) {
  double x = *(const double *)left, y = *(const double *)right;
  return (x > y) - (x < y);
}

static inline void sort_samples(double *samples, int count) {
  qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
}

/* Leaves the samples sorted. There is at least one. */
static inline double median(double *samples, int count) {
  sort_samples(samples, count);
  return samples[(count - 1) / 2] / 2 + samples[count / 2] / 2;
}
