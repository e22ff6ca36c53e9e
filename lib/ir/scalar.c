/* What each operation does to single values of each type, in plain C. */
#include "ir/scalar.h"

#include "base/integer.h"

#include <math.h>
#include <string.h>

static scalar integer(int64_t x) { return (scalar){.integer = x}; }
static scalar real(double x) { return (scalar){.real = x}; }

static uint32_t float_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static float float_from_bits(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/* Shifts right, rounding to nearest, ties to even. */
static uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

enum {
  F16_SIGN = 0x8000,
  F16_INFINITY = 0x7c00,
  F16_QUIET = 0x200,
  F16_SMALLEST_NORMAL = 0x400,
  F16_DROPPED_BITS = 13,
  F16_BIAS_GAP = (127 - 15) << 23, /* between f32's exponent and f16's, in f32's place */
  BF16_QUIET = 0x40,
};

uint16_t f16_from_float(float x) {
  uint32_t sign = float_bits(x) >> 16 & F16_SIGN;
  float size = fabsf(x);
  if (isnan(x))
    return (uint16_t)(sign | F16_INFINITY | F16_QUIET);
  if (size >= 0x1p16F)
    return (uint16_t)(sign | F16_INFINITY);
  if (size < 0x1p-14F)
    return (uint16_t)(sign | (uint32_t)nearbyintf(size * 0x1p24F));
  return (uint16_t)(sign | round_off(float_bits(size) - F16_BIAS_GAP, F16_DROPPED_BITS));
}

float f16_to_float(uint16_t bits) {
  uint32_t rest = bits & (F16_SIGN - 1);
  float size = rest > F16_INFINITY    ? NAN
               : rest == F16_INFINITY ? INFINITY
               : rest < F16_SMALLEST_NORMAL
                   ? (float)rest * 0x1p-24F
                   : float_from_bits((rest << F16_DROPPED_BITS) + F16_BIAS_GAP);
  return bits & F16_SIGN ? -size : size;
}

uint16_t bf16_from_float(float x) {
  return (uint16_t)(isnan(x) ? float_bits(x) >> 16 | BF16_QUIET : round_off(float_bits(x), 16));
}

float bf16_to_float(uint16_t bits) { return float_from_bits((uint32_t)bits << 16); }

scalar scalar_load(ts_type type, const void *elements, int64_t offset) {
  switch (type) {
  case TS_F32: return real(((const float *)elements)[offset]);
  case TS_F64: return real(((const double *)elements)[offset]);
  case TS_F16: return real(f16_to_float(((const uint16_t *)elements)[offset]));
  case TS_BF16: return real(bf16_to_float(((const uint16_t *)elements)[offset]));
  case TS_I8: return integer(((const int8_t *)elements)[offset]);
  case TS_I16: return integer(((const int16_t *)elements)[offset]);
  case TS_I32: return integer(((const int32_t *)elements)[offset]);
  case TS_U8: return integer(((const uint8_t *)elements)[offset]);
  case TS_U16: return integer(((const uint16_t *)elements)[offset]);
  case TS_U32: return integer(((const uint32_t *)elements)[offset]);
  case TS_BOOL: return integer(((const uint8_t *)elements)[offset] != 0);
  default: return integer(((const int64_t *)elements)[offset]);
  }
}

void scalar_store(ts_type type, void *elements, int64_t offset, scalar x) {
  switch (type) {
  case TS_F32: ((float *)elements)[offset] = (float)x.real; break;
  case TS_F64: ((double *)elements)[offset] = x.real; break;
  case TS_F16: ((uint16_t *)elements)[offset] = f16_from_float((float)x.real); break;
  case TS_BF16: ((uint16_t *)elements)[offset] = bf16_from_float((float)x.real); break;
  case TS_I8:
  case TS_U8:
  case TS_BOOL: ((uint8_t *)elements)[offset] = (uint8_t)x.integer; break;
  case TS_I16:
  case TS_U16: ((uint16_t *)elements)[offset] = (uint16_t)x.integer; break;
  case TS_I32:
  case TS_U32: ((uint32_t *)elements)[offset] = (uint32_t)x.integer; break;
  default: ((int64_t *)elements)[offset] = x.integer; break;
  }
}

/* A double has over twice the digits of a float, so to compute + - * / or a square root in double
 * and then round gives exactly what f32 arithmetic does. */
static scalar rounded(ts_type type, double x) {
  switch (type) {
  case TS_F32: return real((float)x);
  case TS_F16: return real(f16_to_float(f16_from_float((float)x)));
  case TS_BF16: return real(bf16_to_float(bf16_from_float((float)x)));
  default: return real(x);
  }
}

static scalar wrapped(ts_type type, uint64_t x) {
  switch (type) {
  case TS_I8: return integer((int8_t)x);
  case TS_I16: return integer((int16_t)x);
  case TS_I32: return integer((int32_t)x);
  case TS_U8: return integer((uint8_t)x);
  case TS_U16: return integer((uint16_t)x);
  case TS_U32: return integer((uint32_t)x);
  case TS_BOOL: return integer((int64_t)(x & 1));
  default: return integer((int64_t)x);
  }
}

scalar scalar_lowest(ts_type type) {
  if (type_is_float(type))
    return real(-INFINITY);
  return wrapped(type, type_is_signed(type) ? (uint64_t)1 << (8 * ts_type_size(type) - 1) : 0);
}

scalar scalar_highest(ts_type type) {
  return type_is_float(type) ? real(INFINITY) : wrapped(type, ~scalar_lowest(type).integer);
}

static scalar integer_to_float(ts_type to, ts_type from, int64_t x) {
  if (to == TS_F64)
    return real(from == TS_U64 ? (double)(uint64_t)x : (double)x);
  /* Straight to float: the way through double would round twice. */
  return rounded(to, from == TS_U64 ? (float)(uint64_t)x : (float)x);
}

static scalar float_to_integer(ts_type to, double x) {
  scalar low = scalar_lowest(to), high = scalar_highest(to);
  if (isnan(x))
    return integer(0);
  if (x <= (double)low.integer)
    return low;
  if (x >= (double)(uint64_t)high.integer)
    return high;
  return integer(to == TS_U64 ? (int64_t)(uint64_t)x : (int64_t)x);
}

scalar scalar_cast(ts_type to, ts_type from, scalar x) {
  if (to == TS_BOOL)
    return integer(type_is_float(from) ? x.real != 0 : x.integer != 0);
  if (type_is_float(from))
    return type_is_float(to) ? rounded(to, x.real) : float_to_integer(to, x.real);
  return type_is_float(to) ? integer_to_float(to, from, x.integer) : wrapped(to, x.integer);
}

scalar scalar_reinterpret(ts_type to, ts_type from, scalar x) {
  /* The copy keeps the compiler from assuming that accesses of two types never meet. */
  _Alignas(double) char stored[sizeof(double)] = {0}, element[sizeof(double)];
  scalar_store(from, stored, 0, x);
  memcpy(element, stored, sizeof element);
  return scalar_load(to, element, 0);
}

static double negate(double x) { return -x; }

static double to_tf32(double x) {
  enum { SPARE = 1 << 13 };
  return isnan(x) ? x : float_from_bits((float_bits((float)x) + SPARE / 2) & -(uint32_t)SPARE);
}

static double (*const float_functions[OP_COUNT])(double) = {
    [OP_NEG] = negate,      [OP_ABS] = fabs,     [OP_FLOOR] = floor, [OP_CEIL] = ceil,
    [OP_ROUND] = nearbyint, [OP_SQRT] = sqrt,    [OP_EXP] = exp,     [OP_LOG] = log,
    [OP_TANH] = tanh,       [OP_ERF] = erf,      [OP_SIN] = sin,     [OP_COS] = cos,
    [OP_ATAN] = atan,       [OP_TF32] = to_tf32,
};

scalar scalar_unary(opcode op, ts_type type, scalar x) {
  if (type_is_float(type))
    return rounded(type, float_functions[op](x.real));
  if (op == OP_NOT)
    return wrapped(type, ~x.integer);
  bool negates = op == OP_NEG || (type_is_signed(type) && x.integer < 0);
  return negates ? wrapped(type, -(uint64_t)x.integer) : x;
}

static double bf16_dot(float x, float y) {
  uint32_t p = float_bits(x), q = float_bits(y);
  return (double)bf16_to_float((uint16_t)p) * bf16_to_float((uint16_t)q) +
         (double)bf16_to_float(p >> 16) * bf16_to_float(q >> 16);
}

static float bf16_pair(float low, float high) {
  return float_from_bits(bf16_from_float(low) | (uint32_t)bf16_from_float(high) << 16);
}

static scalar float_binary(opcode op, ts_type type, double x, double y) {
  switch (op) {
  case OP_ADD: return rounded(type, x + y);
  case OP_SUB: return rounded(type, x - y);
  case OP_MUL: return rounded(type, x * y);
  case OP_DIV: return rounded(type, x / y);
  case OP_BF16_DOT: return rounded(type, bf16_dot((float)x, (float)y));
  case OP_BF16_PAIR: return real(bf16_pair((float)x, (float)y));
  case OP_MIN: return real(isnan(x) || x < y ? x : y);
  case OP_MAX: return real(isnan(x) || x > y ? x : y);
  case OP_EQ: return integer(x == y);
  case OP_NE: return integer(x != y);
  case OP_LT: return integer(x < y);
  default: return integer(x <= y);
  }
}

static uint64_t divide(opcode op, ts_type type, int64_t x, int64_t y) {
  if (y == 0)
    return 0;
  if (!type_is_signed(type))
    return op == OP_FLOOR_MOD ? (uint64_t)x % (uint64_t)y : (uint64_t)x / (uint64_t)y;
  if (y == -1) /* the one divisor that can overflow */
    return op == OP_FLOOR_MOD ? 0 : -(uint64_t)x;
  int64_t quotient = x / y, rest = x % y;
  bool steps_down = op != OP_DIV && rest != 0 && (rest < 0) != (y < 0);
  return op == OP_FLOOR_MOD ? rest + (steps_down ? y : 0) : quotient - steps_down;
}

static bool less(ts_type type, int64_t x, int64_t y) {
  return type == TS_U64 ? (uint64_t)x < (uint64_t)y : x < y;
}

static int64_t quad_dot(opcode op, int64_t x, int64_t y) {
  int64_t sum = 0;
  for (int half = 0; half < 2; half++, x >>= 16, y >>= 16) {
    int pair = op == OP_SIGNED_QUAD_DOT
                   ? (int8_t)x * (int8_t)y + (int8_t)(x >> 8) * (int8_t)(y >> 8)
                   : (uint8_t)x * (int8_t)y + (uint8_t)(x >> 8) * (int8_t)(y >> 8);
    sum += op == OP_SHORT_QUAD_DOT ? min64(max64(pair, INT16_MIN), INT16_MAX) : pair;
  }
  return sum;
}

static scalar integer_binary(opcode op, ts_type type, int64_t x, int64_t y) {
  switch (op) {
  case OP_ADD: return wrapped(type, (uint64_t)x + (uint64_t)y);
  case OP_SUB: return wrapped(type, (uint64_t)x - (uint64_t)y);
  case OP_MUL: return wrapped(type, (uint64_t)x * (uint64_t)y);
  case OP_PAIR_DOT:
    return wrapped(type, (uint64_t)((int16_t)x * (int16_t)y + (x >> 16) * (y >> 16)));
  case OP_QUAD_DOT:
  case OP_SIGNED_QUAD_DOT:
  case OP_SHORT_QUAD_DOT: return integer(quad_dot(op, x, y));
  case OP_MIN: return integer(less(type, x, y) ? x : y);
  case OP_MAX: return integer(less(type, x, y) ? y : x);
  case OP_AND: return integer(x & y);
  case OP_OR: return integer(x | y);
  case OP_XOR: return integer(x ^ y);
  case OP_EQ: return integer(x == y);
  case OP_NE: return integer(x != y);
  case OP_LT: return integer(less(type, x, y));
  case OP_LE: return integer(!less(type, y, x));
  default: return wrapped(type, divide(op, type, x, y));
  }
}

scalar scalar_binary(opcode op, ts_type type, scalar x, scalar y) {
  return type_is_float(type) ? float_binary(op, type, x.real, y.real)
                             : integer_binary(op, type, x.integer, y.integer);
}
