/* Names the features of CPUs, and compares those that code needs with those that a CPU has. */
#include "target/target.h"

#include <stdio.h>
#include <strings.h>

enum {
  WITH_AVX = FEATURE_AVX | FEATURE_SSE4_2,
  WITH_AVX2 = FEATURE_AVX2 | WITH_AVX,
  WITH_AVX512 = FEATURE_AVX512 | FEATURE_FMA | FEATURE_F16C | WITH_AVX2,
};

static const feature known[] = {
    {FEATURE_SSE4_2, ARCHITECTURE_X86_64, "SSE4.2"},
    {FEATURE_AVX, ARCHITECTURE_X86_64, "AVX", WITH_AVX},
    {FEATURE_AVX2, ARCHITECTURE_X86_64, "AVX2", WITH_AVX},
    {FEATURE_FMA, ARCHITECTURE_X86_64, "FMA", WITH_AVX},
    {FEATURE_F16C, ARCHITECTURE_X86_64, "F16C", WITH_AVX},
    {FEATURE_BMI2, ARCHITECTURE_X86_64, "BMI2"},
    {FEATURE_AVX512, ARCHITECTURE_X86_64, "AVX-512", WITH_AVX512},
    {FEATURE_AVX512_VNNI, ARCHITECTURE_X86_64, "AVX512-VNNI", WITH_AVX512},
    {FEATURE_AVX_VNNI, ARCHITECTURE_X86_64, "AVX-VNNI", WITH_AVX2},
    {FEATURE_AVX512_BF16, ARCHITECTURE_X86_64, "AVX512-BF16", WITH_AVX512},
    {FEATURE_DOTPROD, ARCHITECTURE_AARCH64, "DotProd"},
    {FEATURE_I8MM, ARCHITECTURE_AARCH64, "I8MM"},
    {FEATURE_BF16, ARCHITECTURE_AARCH64, "BF16"},
    {FEATURE_SVE, ARCHITECTURE_AARCH64, "SVE"},
    {FEATURE_SVE2, ARCHITECTURE_AARCH64, "SVE2", FEATURE_SVE},
    {FEATURE_SVE_128, ARCHITECTURE_AARCH64, "SVE-128", FEATURE_SVE},
    {FEATURE_SVE_256, ARCHITECTURE_AARCH64, "SVE-256", FEATURE_SVE},
    {FEATURE_SVE_512, ARCHITECTURE_AARCH64, "SVE-512", FEATURE_SVE},
    {FEATURE_SM80, ARCHITECTURE_CUDA, "sm_80"},
    {FEATURE_SM90, ARCHITECTURE_CUDA, "sm_90", FEATURE_SM80},
    {FEATURE_SM90A, ARCHITECTURE_CUDA, "sm_90a", FEATURE_SM80 | FEATURE_SM90},
};

const feature *feature_of_bit(uint64_t bit) {
  for (int i = 0; i < COUNT_OF(known); i++)
    if (known[i].bit == bit)
      return &known[i];
  return NULL;
}

const feature *feature_named(const char *name) {
  for (int i = 0; i < COUNT_OF(known); i++)
    if (!strcasecmp(known[i].name, name))
      return &known[i];
  return NULL;
}

uint64_t sve_length_feature(int vector_bytes) {
  switch (vector_bytes) {
  case 16: return FEATURE_SVE_128;
  case 32: return FEATURE_SVE_256;
  case 64: return FEATURE_SVE_512;
  default: return 0;
  }
}

int features_vector_bytes(uint64_t features) {
  for (int bytes = SHORTEST_VECTOR_BYTES; bytes <= LONGEST_VECTOR_BYTES; bytes *= 2)
    if (features & sve_length_feature(bytes))
      return bytes;
  return features & (FEATURE_AVX512 | FEATURE_SVE) ? 64 : features & FEATURE_AVX ? 32 : 16;
}

static const char *architecture_name(architecture arch) {
  switch (arch) {
  case ARCHITECTURE_X86_64: return "x86-64";
  case ARCHITECTURE_AARCH64: return "AArch64";
  case ARCHITECTURE_CUDA: return "a CUDA GPU";
  default: return "an architecture that this version of tensorsched does not know";
  }
}

static ts_status refuse_length(uint64_t needed, uint64_t present, ts_error *error) {
  char own[32] = "another length";
  if (present & FEATURES_SVE_LENGTH)
    (void)snprintf(own, sizeof own, "%d bits", 8 * features_vector_bytes(present));
  return error_set(error, TS_ERROR_UNSUPPORTED,
                   "the code was built for SVE vectors of %d bits, and this CPU's have %s; tune it "
                   "for this machine, or for any length with the target aarch64-sve",
                   8 * features_vector_bytes(needed), own);
}

ts_status features_check(instruction_set code, instruction_set cpu, ts_error *error) {
  if (code.architecture != cpu.architecture)
    return error_set(error, TS_ERROR_UNSUPPORTED, "the code is for %s, and this machine is %s",
                     architecture_name(code.architecture), architecture_name(cpu.architecture));
  uint64_t missing = code.features & ~cpu.features;
  if (!missing)
    return TS_OK;
  if (missing & FEATURES_SVE_LENGTH && cpu.features & FEATURE_SVE)
    return refuse_length(code.features, cpu.features, error);
  char names[256] = "";
  size_t length = 0;
  for (int i = 0; i < COUNT_OF(known); i++)
    if (missing & known[i].bit) {
      length += (size_t)snprintf(names + length, sizeof names - length, " %s", known[i].name);
      missing &= ~known[i].bit;
    }
  return error_set(error, TS_ERROR_UNSUPPORTED,
                   "the code needs instructions that this %s lacks:%s%s; tune it for this machine",
                   cpu.architecture == ARCHITECTURE_CUDA ? "GPU" : "CPU", names,
                   missing ? " (some unknown to this version of tensorsched)" : "");
}
