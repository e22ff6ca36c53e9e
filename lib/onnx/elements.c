/* Lists ONNX's element types, and decodes the narrow floats. */
#include "onnx/elements.h"

#include <inttypes.h>
#include <math.h>

/* By ONNX's code. Those with no type of ours are listed for the sake of the error. */
static const element_type element_types[] = {
    {"undefined"},
    {"float", TS_F32},
    {"uint8", TS_U8},
    {"int8", TS_I8},
    {"uint16", TS_U16},
    {"int16", TS_I16},
    {"int32", TS_I32},
    {"int64", TS_I64},
    {"string"},
    {"bool", TS_BOOL},
    {"float16", TS_F16},
    {"double", TS_F64},
    {"uint32", TS_U32},
    {"uint64", TS_U64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", TS_BF16},
    {"float8e4m3fn", TS_U8, NARROW_FLOAT, 8, 3, 7, .largest = 0x7e, .nan = 0x7f},
    {"float8e4m3fnuz", TS_U8, NARROW_FLOAT, 8, 3, 8, .largest = 0x7f, .nan = 0x80},
    {"float8e5m2", TS_U8, NARROW_FLOAT, 8, 2, 15, .largest = 0x7b, .nan = 0x7e, .infinity = 0x7c},
    {"float8e5m2fnuz", TS_U8, NARROW_FLOAT, 8, 2, 16, .largest = 0x7f, .nan = 0x80},
    {"uint4", TS_U8, NARROW_UNSIGNED, 4},
    {"int4", TS_I8, NARROW_SIGNED, 4},
    {"float4e2m1", TS_U8, NARROW_FLOAT, 4, 1, 1, .largest = 0x7},
    {"float8e8m0", TS_U8, NARROW_EXPONENT, 8, 0, 127, .largest = 0xfe, .nan = 0xff},
    {"uint2", TS_U8, NARROW_UNSIGNED, 2},
    {"int2", TS_I8, NARROW_SIGNED, 2},
    {"float6e2m3", TS_U8, NARROW_FLOAT, 6, 3, 1, .largest = 0x1f},
    {"float6e3m2", TS_U8, NARROW_FLOAT, 6, 2, 3, .largest = 0x1f},
};

static _Noreturn void refuse(arena *a, const element_type *e, const char *what) {
  arena_fail(a, TS_ERROR_UNSUPPORTED, "%s has the element type %s, which is not supported", what,
             e->name);
}

const element_type *element_type_of(arena *a, int64_t code, const char *what) {
  if (code < 0 || code >= COUNT_OF(element_types))
    arena_fail(a, TS_ERROR_UNSUPPORTED, "%s has the element type %" PRId64 ", which is unknown",
               what, code);
  if (!element_types[code].type)
    refuse(a, &element_types[code], what);
  return &element_types[code];
}

ts_type plain_type_of(arena *a, int64_t code, const char *what) {
  const element_type *e = element_type_of(a, code, what);
  if (narrow_or_null(e))
    refuse(a, e, what);
  return e->type;
}

float narrow_number(const element_type *e, int code) {
  if (e->nan && code == e->nan)
    return NAN;
  if (e->kind == NARROW_EXPONENT)
    return ldexpf(1, code - e->bias);
  int sign = 1 << (e->bits - 1), size = code & (sign - 1), one = 1 << e->fraction_bits;
  int exponent = size / one, significand = size % one + (exponent ? one : 0);
  float number = ldexpf((float)significand, (exponent ? exponent : 1) - e->bias - e->fraction_bits);
  if (size > e->largest)
    number = size == e->infinity ? INFINITY : NAN;
  return code & sign ? -number : number;
}
