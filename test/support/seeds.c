/* The seeds of a property test, which the environment may choose. */
#include "support/seeds.h"

#include "support/cpu.h"
#include "support/testing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int for_each_seed(int count, void (*check)(arena *a, void *seed)) {
  uint64_t first = 1, last = (uint64_t)count;
  if (cpu_emulated()) { /* each takes a share of the seeds */
    last = (uint64_t)count / 6;
    first = 1 + last * (uint64_t)cpu_emulated()->number;
    last += first;
  }
  char *range = getenv("TENSORSCHED_SEEDS");
  if (range) {
    first = strtoull(range, &range, 10);
    last = *range == '-' ? strtoull(range + 1, NULL, 10) : first;
  }
  for (uint64_t seed = first; seed <= last; seed++) {
    if (range)
      (void)fprintf(stderr, "trying seed %" PRIu64 "\n", seed);
    assert_succeeds(check, &seed);
  }
  return range ? 0 : (int)(last - first + 1);
}
