/* Summarises noisy timings, and tells whether one set of them is faster than another. */
#include "search/statistics.h"

#include <math.h>

static const double INTERRUPTED_RATIO = 1.5;

summary summarize(const double *samples, uint32_t count) {
  double fastest = INFINITY;
  for (uint32_t i = 0; i < count; i++)
    fastest = fmin(fastest, samples[i]);

  summary s = {0};
  double squares = 0;
  for (uint32_t i = 0; i < count; i++) {
    if (samples[i] > INTERRUPTED_RATIO * fastest)
      continue;
    double deviation = samples[i] - s.mean;
    s.mean += deviation / ++s.count;
    squares += deviation * (samples[i] - s.mean);
  }
  s.variance = s.count > 1 ? squares / (s.count - 1) : 0;
  return s;
}

/* The 95th percentile of Student's t, as a series around the normal one. It is within 1% from two
 * degrees of freedom up, and 5% low at one. */
static double critical_t(double freedom) {
  return 1.6449 + (1.5238 + (1.4202 + (0.9830 + 0.4339 / freedom) / freedom) / freedom) / freedom;
}

/* The variance of the difference of the means, and its degrees of freedom. */
static double difference_variance(summary x, summary y, double *freedom) {
  if (x.count == 1 || y.count == 1) {
    /* A single sample is taken to be as noisy as the other side. */
    *freedom = x.count + y.count - 2;
    return (x.variance + y.variance) * (1.0 / x.count + 1.0 / y.count);
  }
  double from_x = x.variance / x.count, from_y = y.variance / y.count;
  double variance = from_x + from_y;
  *freedom =
      variance * variance / (from_x * from_x / (x.count - 1) + from_y * from_y / (y.count - 1));
  return variance;
}

bool significantly_faster(summary challenger, summary holder) {
  if (!challenger.count || !holder.count)
    return challenger.count > 0;
  double gain = holder.mean - challenger.mean;
  if (challenger.variance == 0 && holder.variance == 0)
    return gain > 0;
  double freedom, variance = difference_variance(challenger, holder, &freedom);
  return gain >= critical_t(freedom) * sqrt(variance);
}
