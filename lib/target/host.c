/* Asks the CPU which instructions it has, and the system which registers it saves. */
#include "target/target.h"

#ifdef __x86_64__
#include <cpuid.h>

/* The bits of the CPUID words that list features, and of XCR0, which lists the saved registers. */
typedef struct cpu_bits {
  uint32_t basic, extended, saved;
  uint32_t extended_more, newer; /* ECX beside `extended`, and EAX of the next sub-leaf */
} cpu_bits;

enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
#define AVX512_BITS (bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)

static const struct {
  uint64_t feature;
  cpu_bits needs;
} known[] = {
    {FEATURE_SSE4_2, {bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT, 0, 0}},
    {FEATURE_AVX, {bit_AVX, 0, SAVES_YMM}},
    {FEATURE_AVX2, {bit_AVX, bit_AVX2, SAVES_YMM}},
    {FEATURE_FMA, {bit_AVX | bit_FMA, 0, SAVES_YMM}},
    {FEATURE_F16C, {bit_AVX | bit_F16C, 0, SAVES_YMM}},
    {FEATURE_BMI2, {0, bit_BMI | bit_BMI2, 0}},
    {FEATURE_AVX512, {bit_AVX, AVX512_BITS, SAVES_ZMM}},
    {FEATURE_AVX512_VNNI, {bit_AVX, AVX512_BITS, SAVES_ZMM, bit_AVX512VNNI}},
    {FEATURE_AVX_VNNI, {bit_AVX, bit_AVX2, SAVES_YMM, 0, bit_AVXVNNI}},
    {FEATURE_AVX512_BF16, {bit_AVX, AVX512_BITS, SAVES_ZMM, 0, bit_AVX512BF16}},
};

static cpu_bits read_cpu_bits(void) {
  cpu_bits bits = {0};
  uint32_t eax, ebx, ecx, edx;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx))
    bits.basic = ecx;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
    bits.extended = ebx;
    bits.extended_more = ecx;
    if (eax >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx))
      bits.newer = eax;
  }
  if (bits.basic & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(bits.saved), "=d"(edx) : "c"(0));
  return bits;
}

uint64_t target_host_features(void) {
  cpu_bits has = read_cpu_bits();
  uint64_t features = 0;
  for (int i = 0; i < COUNT_OF(known); i++) {
    cpu_bits needs = known[i].needs;
    if (!(needs.basic & ~has.basic) && !(needs.extended & ~has.extended) &&
        !(needs.saved & ~has.saved) && !(needs.extended_more & ~has.extended_more) &&
        !(needs.newer & ~has.newer))
      features |= known[i].feature;
  }
  return features;
}
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

static const struct {
  uint64_t feature;
  unsigned long word, bit;
} known[] = {
    {FEATURE_DOTPROD, AT_HWCAP, HWCAP_ASIMDDP}, {FEATURE_I8MM, AT_HWCAP2, HWCAP2_I8MM},
    {FEATURE_BF16, AT_HWCAP2, HWCAP2_BF16},     {FEATURE_SVE, AT_HWCAP, HWCAP_SVE},
    {FEATURE_SVE2, AT_HWCAP2, HWCAP2_SVE2},
};

uint64_t target_host_features(void) {
  uint64_t features = 0;
  for (int i = 0; i < COUNT_OF(known); i++)
    if (getauxval(known[i].word) & known[i].bit)
      features |= known[i].feature;
  if (features & FEATURE_SVE)
    features |= sve_length_feature(prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK);
  return features;
}
#endif

ts_status target_check_host(architecture arch, uint64_t features, ts_error *error) {
  return features_check((instruction_set){arch, features},
                        (instruction_set){HOST_ARCHITECTURE, target_host_features()}, error);
}
