/* Loops that do nothing but multiply and add, or read. */
#include "probes.h"

/* One stream of reads would leave the prefetchers short of work. */
enum { STREAMS = 8 };

#define UNROLLED _Pragma("GCC unroll 16")

#ifdef __x86_64__
#include <immintrin.h>

/* Enough independent chains to hide the latency of two FMA units, and few enough for the sixteen
 * registers of AVX2. */
enum { CHAINS = 12 };

/* Makes the compiler compute a value in a register, and forget what it is. */
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))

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
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>

/* Four units with a latency of four, or two with one of nine, need that many chains. They leave
 * alone the registers 8 to 15, which a function must keep. SVE's vectors have no size in C. */
#define EACH_CHAIN ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27\n"
enum { CHAINS = 20 };
#define RUN_CHAINS(steps, step)                                                                    \
  __asm__ volatile(".arch_extension sve\n" EACH_CHAIN "movi v\\n\\().4s, 0\n.endr\n"               \
                   "movi v28.4s, 0\n1:\n" EACH_CHAIN step "\n.endr\nsubs %0, %0, 1\nb.gt 1b"       \
                   : "+r"(steps)                                                                   \
                   :                                                                               \
                   : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18",    \
                     "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28")

uint64_t multiply_add(uint64_t steps) {
  uint64_t left = steps, bytes = 16;
  if (getauxval(AT_HWCAP) & HWCAP_SVE) {
    __asm__ volatile(".arch_extension sve\ncntb %0\nptrue p0.s" : "=r"(bytes) : : "p0");
    RUN_CHAINS(left, "fmla z\\n\\().s, p0/m, z28.s, z28.s");
  } else {
    RUN_CHAINS(left, "fmla v\\n\\().4s, v28.4s, v28.4s");
  }
  return steps * CHAINS * 2 * (bytes / sizeof(float));
}
#endif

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
