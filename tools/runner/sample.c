/* Times a candidate that has been found right. */
#include "runner/sample.h"

#include "base/clock.h"
#include "runner/caches.h"

/* A core takes about this long to reach the frequency at which it runs wide vectors. */
#define WARM_UP_SECONDS 0.001
/* Short runs are repeated for this long, so that reading the clock does not count. */
#define SAMPLE_SECONDS 0.0001
/* Sampling ends after the first if it has enough samples, and after the second in any case. */
#define USUAL_SECONDS 0.012
#define MOST_SECONDS 0.25
enum { ENOUGH_SAMPLES = 5, MOST_SAMPLES = 31 };

/* Gives the shortest of its runs. */
static double warm_up(const launch *l) {
  double start = clock_seconds(), now = start, shortest = 0;
  for (int runs = 0; now - start < WARM_UP_SECONDS; runs++) {
    double before = now;
    launch_run(l);
    now = clock_seconds();
    if (!runs || now - before < shortest)
      shortest = now - before;
  }
  return shortest;
}

static double time_runs(const launch *l, int repeats) {
  double start = clock_seconds();
  for (int i = 0; i < repeats; i++)
    launch_run(l);
  double seconds = clock_seconds() - start;
  return (seconds > 1e-9 ? seconds : 1e-9) / repeats;
}

/* One slow sample may be an interruption, so the fewer there are, the slower they must all be. */
static bool is_clear_loser(double shortest, int count, double best) {
  static const double factors[] = {4, 1.6, 1.25};
  return best > 0 &&
         shortest > best * factors[(count < COUNT_OF(factors) ? count : COUNT_OF(factors)) - 1];
}

static bool has_enough(int count, double seconds) {
  return count == MOST_SAMPLES ||
         seconds > (count >= ENOUGH_SAMPLES ? USUAL_SECONDS : MOST_SECONDS);
}

ts_measurement sample_launch(arena *a, const launch *l, const timing *t, fence *filler) {
  double *samples = NEW_ARRAY(a, double, MOST_SAMPLES);
  double warm = samples[0] = warm_up(l), shortest = 0, start = clock_seconds();
  bool cold = t->weights != WEIGHTS_WARM;
  int repeats = cold ? 1 : 1 + (int)(SAMPLE_SECONDS / (warm + 1e-8)), count = 0;
  /* A long warm-up is as good as a sample, if it only has to show a loser. */
  bool done = warm > USUAL_SECONDS && is_clear_loser(warm, 1, t->best_seconds);
  while (!done) {
    if (cold)
      caches_prepare(a, l, t, filler);
    samples[count] = time_runs(l, repeats);
    if (!count || samples[count] < shortest)
      shortest = samples[count];
    count++;
    done = is_clear_loser(shortest, count, t->best_seconds) ||
           has_enough(count, clock_seconds() - start);
  }
  ts_measurement m = measurement_of(TS_MEASURED, NULL);
  m.samples = samples;
  m.sample_count = count ? (uint32_t)count : 1;
  return m;
}
