/* What the instructions that are more than a C operator do in one lane. Integers come extended to
 * 64 bits. */
#pragma once

#include "emulator/numbers.h"

static inline bool is_less(type_traits t, uint64_t a, uint64_t b) {
  return t.sign ? (int64_t)a < (int64_t)b : a < b;
}

static inline uint64_t high_product(type_traits t, uint64_t a, uint64_t b) {
  if (t.bits < 64)
    return a * b >> t.bits;
  uint64_t high = (uint64_t)((unsigned __int128)a * b >> 64);
  return high - (a & t.sign ? b : 0) - (b & t.sign ? a : 0);
}

/* A division by 0 does not trap, and its result is the machine's choice. */
static inline uint64_t quotient(type_traits t, uint64_t a, uint64_t b) {
  if (!b)
    return UINT64_MAX;
  return !t.sign ? a / b : b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static inline uint64_t shifted_left(uint64_t a, uint32_t count) {
  return count < 64 ? a << count : 0;
}

static inline uint64_t shifted_right(type_traits t, uint64_t a, uint32_t count) {
  if (t.sign)
    return (uint64_t)((int64_t)a >> (count < 64 ? count : 63));
  return count < 64 ? a >> count : 0;
}

/* A signed field is extended by its last bit, or by the word's if it goes past that. */
static inline uint64_t bit_field(type_traits t, uint64_t a, uint8_t start, uint8_t length) {
  uint64_t field = shifted_right(t, a, start), above = shifted_left(UINT64_MAX, length);
  bool is_negative = t.sign && length && (shifted_right(t, field, length - 1U) & 1);
  return is_negative ? field | above : field & ~above;
}

static inline uint64_t with_field(uint64_t field, uint64_t into, uint8_t start, uint8_t length) {
  uint64_t mask = shifted_left(~shifted_left(UINT64_MAX, length), start);
  return (into & ~mask) | (shifted_left(field, start) & mask);
}

/* Each four bits of the selector name a byte, or with their highest its sign. */
static inline uint64_t permuted(uint64_t bytes, uint64_t selector) {
  uint64_t result = 0;
  for (int n = 0; n < 4; n++, selector >>= 4) {
    uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
    result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * n;
  }
  return result;
}

static inline uint64_t byte_dot(ptx_type left, ptx_type right, uint64_t a, uint64_t b) {
  type_traits x = traits_of(left == S32 ? S8 : U8), y = traits_of(right == S32 ? S8 : U8);
  uint64_t sum = 0;
  for (int n = 0; n < 32; n += 8)
    sum += extended(x, a >> n) * extended(y, b >> n);
  return sum;
}

/* A NaN gives way to a number, and -0 is less than 0. */
static inline double lesser(double a, double b) {
  return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}

static inline double greater(double a, double b) { return -lesser(-a, -b); }

/* The product of two halves is exact in a double. */
static inline double fused(ptx_type type, double a, double b, double c) {
  return type == F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

static inline uint64_t integer_to_real(ptx_type to, ptx_type from, uint64_t bits) {
  type_traits t = traits_of(from);
  uint64_t x = extended(t, bits);
  if (to == F32) /* a double between would round twice */
    return single_bits(t.sign ? (float)(int64_t)x : (float)x);
  return real_bits(to, t.sign ? (double)(int64_t)x : (double)x);
}

/* Saturates a whole number. A NaN gives 0, but the highest bit if either type has 64. */
static inline uint64_t real_to_integer(ptx_type to, ptx_type from, double x) {
  type_traits t = traits_of(to);
  uint64_t highest = t.mask ^ t.mask >> 1, greatest = t.mask ^ t.sign;
  if (isnan(x))
    return from == F64 || t.bits == 64 ? extended(t, highest) : 0;
  if (x >= (double)greatest)
    return greatest;
  if (x <= -(double)t.sign)
    return -t.sign;
  return t.sign ? (uint64_t)(int64_t)x : (uint64_t)x;
}

static inline uint64_t whole_to(ptx_type to, ptx_type from, double x) {
  return to >= F16 ? real_bits(to, x) : real_to_integer(to, from, x);
}

static inline uint64_t pair_of_halves(ptx_type to, uint64_t high, uint64_t low) {
  ptx_type half = to == F16X2 ? F16 : BF16;
  return real_bits(half, single_of(high)) << 16 | real_bits(half, single_of(low));
}
