/* What estimates take a GPU to be. The rates are for each core and cycle, as data sheets of the
 * A100 and the H100 give them; none was measured. */
#pragma once

#include "target/target.h"

#include <math.h>

enum { CORE_REGISTERS = 65536, CORE_THREADS = 2048, CORE_BLOCKS = 16, SECTOR_BYTES = 32 };
enum { LAUNCH_CYCLES = 3000, MEMORY_LATENCY = 600 };

/* How much faster wgmma is than mma.sync. */
#define WARPGROUP_GAIN 1.6

typedef struct gpu_rates {
  double cycles_per_second;
  double operations;      /* plain ones, each of one thread */
  double tensor_products; /* of words, each of which holds one, two or four terms */
  double shared_bytes, cache_bytes, memory_bytes;
} gpu_rates;

static inline gpu_rates gpu_rates_of(const target *t) {
  return t->features & FEATURE_SM90 ? (gpu_rates){1.7e9, 128, 640, 128, 32, 14}
                                    : (gpu_rates){1.4e9, 64, 512, 128, 32, 10};
}

/* The busiest of a core's units hides most of the time of the others. */
static inline double overlapped_cycles(const double *units, int count) {
  double most = 0, sum = 0;
  for (int i = 0; i < count; i++) {
    most = fmax(most, units[i]);
    sum += units[i];
  }
  return most + (sum - most) / 8;
}
