/* The integer arithmetic of sizes and indices. Divisors are positive. */
#pragma once

#include <stdint.h>

static inline int64_t min64(int64_t x, int64_t y) { return x < y ? x : y; }
static inline int64_t max64(int64_t x, int64_t y) { return x > y ? x : y; }
static inline int64_t floor_div(int64_t x, int64_t y) { return x / y - (x % y < 0); }
static inline int64_t floor_mod(int64_t x, int64_t y) { return x % y + (x % y < 0 ? y : 0); }
static inline int64_t ceil_div(int64_t x, int64_t y) { return x / y + (x % y > 0); }
static inline int64_t round_up(int64_t x, int64_t y) { return ceil_div(x, y) * y; }

static inline int64_t gcd64(int64_t x, int64_t y) {
  while (y) {
    int64_t rest = x % y;
    x = y;
    y = rest;
  }
  return x < 0 ? -x : x;
}
