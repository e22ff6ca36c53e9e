/* Loops that do nothing but multiply and add, or read. */
#include "probes.h"

#include <immintrin.h>

/* Enough independent chains to hide the latency of two FMA units, and few enough for the sixteen
 * registers of AVX2. One stream of reads would leave the prefetchers short of work likewise. */
enum { CHAINS = 12, STREAMS = 8 };

/* Makes the compiler compute a value in a register, and forget what it is. */
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))
#define UNROLLED _Pragma("GCC unroll 16")

#define DEFINE_CHAINS(name, instructions, vector, step)                                            \
  __attribute__((target(instructions))) static uint64_t name(uint64_t steps) {                     \
    vector half = (vector){0} + 0.5f, chains[CHAINS];                                              \
    UNROLLED for (int c = 0; c < CHAINS; c++) chains[c] = half + (float)c;                         \
    for (uint64_t i = 0; i < steps; i++) {                                                         \
      UNROLLED for (int c = 0; c < CHAINS; c++) {                                                  \
        chains[c] = step(chains[c], half, half);                                                   \
        OPAQUE(chains[c]);                                                                         \
      }                                                                                            \
    }                                                                                              \
    return steps * CHAINS * 2 * (sizeof(vector) / sizeof(float));                                  \
  }

#define UNFUSED(x, y, z) ((x) * (y) + (z))

DEFINE_CHAINS(chains_avx512, "avx512f", __m512, _mm512_fmadd_ps)
DEFINE_CHAINS(chains_fma, "fma", __m256, _mm256_fmadd_ps)
DEFINE_CHAINS(chains_avx, "avx", __m256, UNFUSED)
DEFINE_CHAINS(chains_sse, "sse2", __m128, UNFUSED)

uint64_t multiply_add(uint64_t steps) {
  if (__builtin_cpu_supports("avx512f"))
    return chains_avx512(steps);
  if (__builtin_cpu_supports("fma"))
    return chains_fma(steps);
  return __builtin_cpu_supports("avx") ? chains_avx(steps) : chains_sse(steps);
}

/* One word of a cache line brings in all of it. */
uint64_t read_memory(const void *memory, size_t size) {
  const volatile struct { uint64_t words[8]; } *lines = memory;
  size_t length = size / sizeof *lines / STREAMS;
  for (size_t i = 0; i < length; i++) {
    UNROLLED for (size_t stream = 0; stream < STREAMS; stream++) {
      (void)lines[stream * length + i].words[0];
    }
  }
  return length * STREAMS * sizeof *lines;
}
