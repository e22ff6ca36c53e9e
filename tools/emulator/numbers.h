/* PTX's types, and the numbers that a register's bits stand for. An instruction ignores the bits
 * above those of its type. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* X(name, spelling, bits, is signed) */
#define PTX_TYPES(X)                                                                               \
  X(PRED, "pred", 1, false)                                                                        \
  X(B8, "b8", 8, false)                                                                            \
  X(B16, "b16", 16, false)                                                                         \
  X(B32, "b32", 32, false)                                                                         \
  X(B64, "b64", 64, false)                                                                         \
  X(U8, "u8", 8, false)                                                                            \
  X(U16, "u16", 16, false)                                                                         \
  X(U32, "u32", 32, false)                                                                         \
  X(U64, "u64", 64, false)                                                                         \
  X(S8, "s8", 8, true)                                                                             \
  X(S16, "s16", 16, true)                                                                          \
  X(S32, "s32", 32, true)                                                                          \
  X(S64, "s64", 64, true)                                                                          \
  X(F16, "f16", 16, false)                                                                         \
  X(BF16, "bf16", 16, false)                                                                       \
  X(F32, "f32", 32, false)                                                                         \
  X(F64, "f64", 64, false)                                                                         \
  X(TF32, "tf32", 32, false)                                                                       \
  X(F16X2, "f16x2", 32, false)                                                                     \
  X(BF16X2, "bf16x2", 32, false)

#define TYPE_NAME(name, spelling, bits, is_signed) name,
typedef enum ptx_type { PTX_TYPES(TYPE_NAME) PTX_TYPE_COUNT } ptx_type;
#undef TYPE_NAME

typedef struct type_traits {
  const char *spelling;
  unsigned bits;
  uint64_t mask, sign; /* the sign bit is 0 unless it is a signed integer */
} type_traits;

static inline type_traits traits_of(ptx_type type) {
#define TYPE_TRAITS(name, spelling, bits, is_signed)                                               \
  {spelling, bits, UINT64_MAX >> (64 - (bits)), (uint64_t)(is_signed) << ((bits)-1)},
  static const type_traits all[] = {PTX_TYPES(TYPE_TRAITS)};
#undef TYPE_TRAITS
  return all[type];
}

/* PTX_TYPE_COUNT if the characters spell none. */
static inline ptx_type type_spelled(const char *text, size_t length) {
  ptx_type type = 0;
  while (type < PTX_TYPE_COUNT && !(strlen(traits_of(type).spelling) == length &&
                                    !memcmp(traits_of(type).spelling, text, length)))
    type++;
  return type;
}

static inline uint64_t extended(type_traits type, uint64_t x) {
  return ((x & type.mask) ^ type.sign) - type.sign;
}

static inline float single_of(uint64_t bits) {
  float x;
  memcpy(&x, &(uint32_t){(uint32_t)bits}, sizeof x);
  return x;
}

/* A GPU's arithmetic gives only this one NaN. */
static inline uint64_t single_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return isnan(x) ? 0x7fffffff : bits;
}

static inline float half_of(uint64_t bits) {
  uint64_t sign = (bits & 0x8000) << 16, rest = (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00)
    return single_of(sign | 0x7f800000 | rest);
  return (bits & 0x7c00) ? single_of(sign | (rest + ((127 - 15) << 23)))
                         : (float)(bits & 0x3ff) * (sign ? -0x1p-24F : 0x1p-24F);
}

/* Rounds to 16 bits. A significand that rounds up to 2 carries into the exponent. */
static inline uint64_t half_bits(double x, int fraction_bits, int bias) {
  if (isnan(x))
    return 0x7fff;
  uint64_t sign = signbit(x) ? 0x8000 : 0;
  int exponent = ilogb(x) < 1 - bias ? 1 - bias : ilogb(x);
  if (exponent > bias)
    return sign | (uint64_t)(2 * bias + 1) << fraction_bits;
  uint64_t significand = (uint64_t)rint(ldexp(fabs(x), fraction_bits - exponent));
  return sign | (((uint64_t)(exponent + bias - 1) << fraction_bits) + significand);
}

static inline double real_of(ptx_type type, uint64_t bits) {
  double x;
  switch (type) {
  case F32: return single_of(bits);
  case TF32: return single_of(bits >> 13 << 13);
  case F16: return half_of(bits);
  case BF16: return single_of(bits << 16);
  default: memcpy(&x, &bits, sizeof x); return x;
  }
}

/* A float holds each kind of a factor's element, each product, and a sum of 32 products of bytes.
 */
static inline __attribute__((always_inline)) float element_of(ptx_type type, uint64_t bits) {
  return type == U8 || type == S8 ? (float)(int64_t)extended(traits_of(type), bits)
                                  : (float)real_of(type, bits);
}

/* Rounds to nearest, ties to even. */
static inline uint64_t real_bits(ptx_type type, double x) {
  uint64_t bits;
  switch (type) {
  case F32: return single_bits((float)x);
  case F16: return half_bits(x, 10, 15);
  case BF16: return half_bits(x, 7, 127);
  default: memcpy(&bits, &x, sizeof bits); return bits;
  }
}
