/* Times a call, for as long as it takes to tell how fast it is. */
#include "measure/sampling.h"

#include "base/clock.h"

/* A core takes about this long to reach the frequency at which it runs wide vectors. */
#define WARM_UP_SECONDS 0.001
/* Short runs are repeated for this long, so that reading the clock does not count. */
#define SAMPLE_SECONDS 0.0001
/* Sampling ends after the first if it has enough samples, and after the second in any case. */
#define USUAL_SECONDS 0.012
#define MOST_SECONDS 0.25
enum { ENOUGH_SAMPLES = 5, MOST_SAMPLES = 31 };

/* Gives the shortest of its runs. */
static double warm_up(const timed_call *call) {
  double start = clock_seconds(), now = start, shortest = 0;
  for (int runs = 0; now - start < WARM_UP_SECONDS; runs++) {
    double before = now;
    call->run(call->data);
    now = clock_seconds();
    if (!runs || now - before < shortest)
      shortest = now - before;
  }
  return shortest;
}

static double time_runs(const timed_call *call, int repeats) {
  double start = clock_seconds();
  for (int i = 0; i < repeats; i++)
    call->run(call->data);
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

ts_measurement sample_call(arena *a, const timed_call *call, double best_seconds) {
  double *samples = NEW_ARRAY(a, double, MOST_SAMPLES);
  double warm = samples[0] = warm_up(call), shortest = 0, start = clock_seconds();
  bool cold = call->cool != NULL;
  int repeats = cold ? 1 : 1 + (int)(SAMPLE_SECONDS / (warm + 1e-8)), count = 0;
  /* A long warm-up is as good as a sample, if it only has to show a loser. */
  bool done = warm > USUAL_SECONDS && is_clear_loser(warm, 1, best_seconds);
  while (!done) {
    if (cold)
      call->cool(a, call->data);
    samples[count] = call->time ? call->time(a, call->data, repeats) : time_runs(call, repeats);
    if (!count || samples[count] < shortest)
      shortest = samples[count];
    count++;
    done =
        is_clear_loser(shortest, count, best_seconds) || has_enough(count, clock_seconds() - start);
  }
  ts_measurement m = measurement_of(TS_MEASURED, NULL);
  m.samples = samples;
  m.sample_count = count ? (uint32_t)count : 1;
  return m;
}
