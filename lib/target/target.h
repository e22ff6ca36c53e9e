/* Describes a machine that code is made for. */
#pragma once

#include "base/bytes.h"

typedef enum architecture {
  ARCHITECTURE_X86_64 = 1,
  ARCHITECTURE_AARCH64 = 2,
  ARCHITECTURE_CUDA = 3
} architecture;

#if defined __x86_64__
#define HOST_ARCHITECTURE ARCHITECTURE_X86_64
#elif defined __aarch64__ && defined __AARCH64EL__
#define HOST_ARCHITECTURE ARCHITECTURE_AARCH64
#else
#error "tensorsched runs on x86-64 and on little-endian AArch64"
#endif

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
  FEATURE_AVX512_BF16 = 1 << 9,
  FEATURES_VNNI = FEATURE_AVX512_VNNI | FEATURE_AVX_VNNI,

  FEATURE_DOTPROD = 1 << 16,
  FEATURE_I8MM = 1 << 17, /* in SVE too, if there is SVE; likewise the next */
  FEATURE_BF16 = 1 << 18,
  FEATURE_SVE = 1 << 19,
  FEATURE_SVE2 = 1 << 20,
  FEATURE_SVE_128 = 1 << 21, /* vectors of just this many bits */
  FEATURE_SVE_256 = 1 << 22,
  FEATURE_SVE_512 = 1 << 23,
  FEATURES_SVE_LENGTH = FEATURE_SVE_128 | FEATURE_SVE_256 | FEATURE_SVE_512,

  FEATURE_SM80 = 1 << 24, /* a compute capability of at least 8.0 */
  FEATURE_SM90 = 1 << 25,
  FEATURE_SM90A = 1 << 26, /* of just 9.0, which alone has wgmma */

  FEATURES_QUAD_DOT = FEATURES_VNNI | FEATURE_I8MM | FEATURE_SM80,
  FEATURES_SIGNED_QUAD_DOT = FEATURE_DOTPROD | FEATURE_SVE,
  FEATURES_BF16_DOT = FEATURE_AVX512_BF16 | FEATURE_BF16 | FEATURE_SM80,
};

/* What schedules assume of caches and pages, on every target. */
enum { LINE_BYTES = 64, CACHE_WAYS = 8, PAGE_BYTES = 4096 };
enum { SHORTEST_VECTOR_BYTES = 16, LONGEST_VECTOR_BYTES = 64, MAX_VERSIONS = 3 };
enum { WARP_THREADS = 32, MAX_BLOCK_THREADS = 1024 };
/* On a GPU, `cache_bytes` has the most shared memory of a block, that of a core, and the L2. */
enum { BLOCK_MEMORY, CORE_MEMORY };
enum { MAX_CORES = 1 << 16 };
#define MAX_CACHE_BYTES ((int64_t)1 << 40)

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

/* Takes "host", a name of docs/targets.md, or the path of a description that ends in ".json". It
 * is no part of the runtime library. */
ts_status target_find(const char *name, target *found, ts_error *error);
/* The same, but it fails through the arena. */
target target_named(arena *a, const char *name);

static inline bool target_is_gpu(const target *t) { return t->architecture == ARCHITECTURE_CUDA; }

/* Whether its images hold a version for each length of SVE's vectors, and pick one as they run.
 * Its schedules are made for the longest. */
static inline bool target_is_agnostic(const target *t) {
  return t->features & FEATURE_SVE && !(t->features & FEATURES_SVE_LENGTH) &&
         t->vector_bytes > SHORTEST_VECTOR_BYTES;
}
/* Lists the targets that an image has code for, and gives their number. The first runs wherever
 * the others do not. */
int target_versions(const target *t, target versions[MAX_VERSIONS]);

/* Whether a product and a sum of floats are one instruction. */
static inline bool target_fuses(const target *t) {
  return t->architecture != ARCHITECTURE_X86_64 || t->features & FEATURE_FMA;
}

/* How many vectors a function such as exp works on at once, to hide its latency. */
static inline int target_functions_abreast(const target *t) { return target_is_gpu(t) ? 1 : 4; }

/* A multiply-add may take one factor from any of the first INDEXED_LANES lanes of a register, so
 * that one load serves that many steps of a row. */
enum { INDEXED_LANES = 4 };
/* Whether a tile with so many vectors of results and of operands has room for that. */
bool target_indexes_rows(const target *t, int64_t rows, int64_t other_registers);

void target_write(writer *w, const target *t);
target target_read(reader *r);

/* ---- Features ---- */

typedef struct feature {
  uint64_t bit;
  architecture architecture;
  const char *name; /* such as "AVX2" */
  uint64_t implies; /* all that a CPU with it has too */
} feature;

/* Each gives null for what this version does not know. Names match in any case. */
const feature *feature_of_bit(uint64_t bit);
const feature *feature_named(const char *name);

/* The FEATURE_SVE_ bit of that length, or 0. */
uint64_t sve_length_feature(int vector_bytes);
/* Of the widest vectors that schedules can use with these features. */
int features_vector_bytes(uint64_t features);

typedef struct instruction_set {
  architecture architecture;
  uint64_t features;
} instruction_set;

/* Fails, naming what is missing, unless such a CPU can run such code. */
ts_status features_check(instruction_set code, instruction_set cpu, ts_error *error);

/* ---- This CPU ---- */

uint64_t target_host_features(void);
ts_status target_check_host(architecture arch, uint64_t features, ts_error *error);
