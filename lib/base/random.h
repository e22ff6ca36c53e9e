/* Seeded random numbers (SplitMix64) and hashes of words, the same on every machine. */
#pragma once

#include <stdint.h>

typedef struct random_state {
  uint64_t state;
} random_state;

/* Scrambles a word so that every bit of the result depends on every bit of it. */
static inline uint64_t mix64(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31);
}

/* Adds a word to a hash. Files hold such hashes, so the formula never changes. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
  return mix64(hash * 3 + word + 1);
}

static inline uint64_t random_bits(random_state *r) {
  return mix64(r->state += 0x9e3779b97f4a7c15U);
}

/* From 0 to limit - 1. */
static inline int64_t random_below(random_state *r, int64_t limit) {
  return (int64_t)(random_bits(r) % (uint64_t)limit);
}

/* From 0 up to, but not including, 1. */
static inline double random_unit(random_state *r) {
  return (double)(random_bits(r) >> 11) * 0x1p-53;
}
