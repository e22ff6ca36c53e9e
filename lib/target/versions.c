/* What follows from the length of a target's vectors. */
#include "target/target.h"

/* SVE's indexed multiply-add reaches only the first eight registers. */
enum { SVE_INDEXED_REGISTERS = 8 };

/* The shortest version has no FEATURE_SVE_128, and so leaves the rest of a longer vector unused. */
int target_versions(const target *t, target versions[MAX_VERSIONS]) {
  versions[0] = *t;
  if (!target_is_agnostic(t))
    return 1;
  for (int i = 0; i < MAX_VERSIONS; i++) {
    versions[i] = *t;
    versions[i].vector_bytes = SHORTEST_VECTOR_BYTES << i;
    versions[i].features |= i ? sve_length_feature(versions[i].vector_bytes) : 0;
  }
  return MAX_VERSIONS;
}

/* The one CPU with 512-bit SVE, the A64FX, takes twice as long over an indexed multiply-add. */
bool target_indexes_rows(const target *t, int64_t rows, int64_t other_registers) {
  return t->architecture == ARCHITECTURE_AARCH64 && !(t->features & FEATURE_SVE_512) &&
         rows + other_registers <= t->vector_registers &&
         (t->vector_bytes == SHORTEST_VECTOR_BYTES || rows <= SVE_INDEXED_REGISTERS);
}
