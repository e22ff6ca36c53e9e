/* Asks the CPU which instructions it has, and the system which registers it saves. */
#include "target/target.h"

#include <cpuid.h>
#include <stdio.h>

/* The bits of the CPUID words that list features, and of XCR0, which lists the saved registers. */
typedef struct cpu_bits {
  uint32_t basic, extended, saved;
  uint32_t extended_more, newer; /* ECX beside `extended`, and EAX of the next sub-leaf */
} cpu_bits;

enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
#define AVX512_BITS (bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)

static const struct {
  uint64_t feature;
  const char *name;
  cpu_bits needs;
} known[] = {
    {FEATURE_SSE4_2, "SSE4.2", {bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT, 0, 0}},
    {FEATURE_AVX, "AVX", {bit_AVX, 0, SAVES_YMM}},
    {FEATURE_AVX2, "AVX2", {bit_AVX, bit_AVX2, SAVES_YMM}},
    {FEATURE_FMA, "FMA", {bit_AVX | bit_FMA, 0, SAVES_YMM}},
    {FEATURE_F16C, "F16C", {bit_AVX | bit_F16C, 0, SAVES_YMM}},
    {FEATURE_BMI2, "BMI2", {0, bit_BMI | bit_BMI2, 0}},
    {FEATURE_AVX512, "AVX-512", {bit_AVX, AVX512_BITS, SAVES_ZMM}},
    {FEATURE_AVX512_VNNI, "AVX512-VNNI", {bit_AVX, AVX512_BITS, SAVES_ZMM, bit_AVX512VNNI}},
    {FEATURE_AVX_VNNI, "AVX-VNNI", {bit_AVX, bit_AVX2, SAVES_YMM, 0, bit_AVXVNNI}},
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

const char *target_feature_name(uint64_t feature) {
  for (int i = 0; i < COUNT_OF(known); i++)
    if (known[i].feature == feature)
      return known[i].name;
  return NULL;
}

ts_status target_check_host(architecture arch, uint64_t features, ts_error *error) {
  if (arch != ARCHITECTURE_X86_64)
    return error_set(error, TS_ERROR_UNSUPPORTED,
                     "the code is for architecture number %u, and this machine is x86-64",
                     (unsigned)arch);
  uint64_t missing = features & ~target_host_features();
  if (!missing)
    return TS_OK;
  char names[256] = "";
  size_t length = 0;
  for (int i = 0; i < COUNT_OF(known); i++)
    if (missing & known[i].feature) {
      length += (size_t)snprintf(names + length, sizeof names - length, " %s", known[i].name);
      missing &= ~known[i].feature;
    }
  return error_set(error, TS_ERROR_UNSUPPORTED,
                   "the code needs instructions that this CPU lacks:%s%s; tune it for this machine",
                   names, missing ? " (some unknown to this version of tensorsched)" : "");
}
