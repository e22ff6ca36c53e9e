/* What each operation does to single values of each type, in plain C. */
#pragma once

#include "ir/expr.h"

/* A value whose type is known from elsewhere, held as a constant expression holds it. */
typedef union scalar {
  int64_t integer; /* sign- or zero-extended; 0 or 1 for a bool */
  double real;     /* one that the type holds exactly */
} scalar;

/* Narrowing rounds to nearest, ties to even. */
uint16_t f16_from_float(float x);
float f16_to_float(uint16_t bits);
uint16_t bf16_from_float(float x);
float bf16_to_float(uint16_t bits);

/* Element number `offset` of an array of the type. A store rounds a real as a cast does. */
scalar scalar_load(ts_type type, const void *elements, int64_t offset);
void scalar_store(ts_type type, void *elements, int64_t offset, scalar x);

/* Between integers it wraps. From a float to an integer it truncates and saturates, and NaN gives
 * 0. To f16 and bf16 it goes through f32. */
scalar scalar_cast(ts_type to, ts_type from, scalar x);
/* The same bits, as a type of the same size. */
scalar scalar_reinterpret(ts_type to, ts_type from, scalar x);
/* `type` is that of the operands, and one that the operation takes. */
scalar scalar_unary(opcode op, ts_type type, scalar x);
scalar scalar_binary(opcode op, ts_type type, scalar x, scalar y);

static inline scalar scalar_from_double(ts_type type, double x) {
  return scalar_cast(type, TS_F64, (scalar){.real = x});
}

static inline scalar scalar_from_int(ts_type type, int64_t x) {
  return scalar_cast(type, TS_I64, (scalar){.integer = x});
}

static inline double scalar_to_double(ts_type type, scalar x) {
  return scalar_cast(TS_F64, type, x).real;
}

/* The infinities, for floats. */
scalar scalar_lowest(ts_type type);
scalar scalar_highest(ts_type type);

/* Between values and constant expressions. */
static inline scalar scalar_of(const expr *constant) { return (scalar){constant->integer}; }

static inline const expr *expr_scalar(arena *a, ts_type type, scalar x) {
  return expr_make(a, OP_CONSTANT, type, 1, x.integer, 0, NULL);
}
