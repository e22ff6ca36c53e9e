/* Describes a machine that code is made for. */
#pragma once

#include "base/bytes.h"

typedef enum architecture { ARCHITECTURE_X86_64 = 1 } architecture;

/* Modules store these bits, so each keeps its place. */
enum {
  FEATURE_SSE4_2 = 1 << 0, /* with the rest of x86-64-v2: SSE3, SSSE3, SSE4.1 and POPCNT */
  FEATURE_AVX = 1 << 1,
  FEATURE_AVX2 = 1 << 2,
  FEATURE_FMA = 1 << 3,
  FEATURE_F16C = 1 << 4,
  FEATURE_BMI2 = 1 << 5,   /* with BMI1 */
  FEATURE_AVX512 = 1 << 6, /* F, CD, BW, DQ and VL */
  FEATURE_AVX512_VNNI = 1 << 7,
  FEATURE_AVX_VNNI = 1 << 8,
  FEATURES_VNNI = FEATURE_AVX512_VNNI | FEATURE_AVX_VNNI,
};

/* Of a cache line, on every target. */
enum { LINE_BYTES = 64 };

typedef struct target {
  char name[32];
  architecture architecture;
  uint64_t features;
  /* The width that schedules and lowering work in. If the features lack it, LLVM splits vectors. */
  int vector_bytes;
  int vector_registers;
  int cores; /* the host's are those that this process may use */
  /* One cache of each level. The first two belong to a core, and the third is shared. */
  int64_t cache_bytes[3];
  /* What schedules may call beyond the loop IR's operations, or null. Only compilers need them, so
   * target_write leaves them out. See schedule/intrinsic.h. */
  const struct intrinsic *intrinsics;
} target;

/* Takes "host", "x86-64", "x86-64-v2", "x86-64-v3" or "x86-64-v4". It uses hwloc, and so is no
 * part of the runtime library. */
ts_status target_find(const char *name, target *found, ts_error *error);

uint64_t target_host_features(void);
/* The name of one FEATURE_ bit, such as "AVX2", or null if this version does not know it. */
const char *target_feature_name(uint64_t feature);

/* Fails, naming the missing instructions, unless this CPU can run such code. */
ts_status target_check_host(architecture arch, uint64_t features, ts_error *error);

void target_write(writer *w, const target *t);
target target_read(reader *r);
