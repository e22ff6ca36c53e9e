/* The formulas of powers, remainders, shifts, signs and tests. */
#include "onnx/operators/scalars.h"

#include <math.h>

/* A known exponent up to this is written as products. */
enum { MAX_MULTIPLIED_EXPONENT = 16 };
/* With a longer exponent, the power of any integer but 0, 1 and -1 overflows. */
enum { INTEGER_EXPONENT_BITS = 6 };
/* Of the significand of an f64. */
enum { LOW_HALF_BITS = 27 };

ts_expr is_negative(node *n, ts_expr x) {
  ts_expr minus_zero = both(n, by(n, x, TS_EQ, 0), by(n, from(n, 1, TS_DIV, x), TS_LT, 0));
  return ts_binary(n->b, TS_OR, by(n, x, TS_LT, 0), minus_zero);
}

ts_expr is_infinite(node *n, ts_expr x) {
  return by(n, ts_unary(n->b, TS_ABS, x), TS_EQ, INFINITY);
}

ts_expr negated_if(node *n, ts_expr condition, ts_expr x) {
  return ts_select(n->b, condition, ts_unary(n->b, TS_NEG, x), x);
}

ts_expr reciprocal(node *n, const ts_expr *x) { return from(n, 1, TS_DIV, *x); }
ts_expr where(node *n, const ts_expr *x) { return ts_select(n->b, x[0], x[1], x[2]); }
ts_expr nan_test(node *n, const ts_expr *x) { return is_nan(n, *x); }

ts_expr infinity_test(node *n, const ts_expr *x) {
  ts_expr below = by(n, *x, TS_EQ, node_integer(n, "detect_negative", 1) ? -INFINITY : NAN);
  ts_expr above = by(n, *x, TS_EQ, node_integer(n, "detect_positive", 1) ? INFINITY : NAN);
  return ts_binary(n->b, TS_OR, below, above);
}

ts_expr sign(node *n, const ts_expr *x) {
  ts_expr rest = ts_select(n->b, by(n, *x, TS_LT, 0), like(n, *x, -1), *x);
  return ts_select(n->b, by(n, *x, TS_GT, 0), like(n, *x, 1), rest);
}

/* ---- Powers ---- */

static bool is_multiplied(double exponent) {
  return exponent == floor(exponent) && fabs(exponent) <= MAX_MULTIPLIED_EXPONENT;
}

ts_expr constant_power(node *n, ts_expr x, double exponent) {
  ts_builder *b = n->b;
  if (exponent == 0 || exponent == 1)
    return exponent == 0 ? like(n, x, 1) : x;
  if (!is_multiplied(fabs(exponent) < 1 ? 4 * exponent : exponent))
    return ts_unary(b, TS_EXP, by(n, ts_unary(b, TS_LOG, x), TS_MUL, exponent));
  if (exponent < 0)
    return from(n, 1, TS_DIV, constant_power(n, x, -exponent));
  if (exponent < 1) {
    ts_expr root = ts_unary(b, TS_SQRT, x);
    return exponent == 0.5 ? root : constant_power(n, ts_unary(b, TS_SQRT, root), 4 * exponent);
  }
  ts_expr half = constant_power(n, x, floor(exponent / 2)), square = ts_mul(b, half, half);
  return fmod(exponent, 2) == 0 ? square : ts_mul(b, square, x);
}

/* In f64, with the special cases of C's pow. */
static ts_expr real_power(node *n, ts_expr x, ts_expr y) {
  ts_builder *b = n->b;
  ts_expr size = ts_unary(b, TS_ABS, x), half = by(n, y, TS_MUL, 0.5);
  ts_expr whole = ts_binary(b, TS_EQ, ts_unary(b, TS_FLOOR, y), y);
  ts_expr odd = both(n, whole, ts_binary(b, TS_NE, ts_unary(b, TS_FLOOR, half), half));
  ts_expr result = ts_unary(b, TS_EXP, ts_mul(b, y, ts_unary(b, TS_LOG, size)));
  ts_expr plain = both(n, by(n, size, TS_EQ, 1), is_infinite(n, y));
  plain = ts_binary(b, TS_OR, plain, ts_binary(b, TS_OR, by(n, x, TS_EQ, 1), by(n, y, TS_EQ, 0)));
  ts_expr unreal =
      both(n, both(n, by(n, x, TS_LT, 0), by(n, x, TS_GT, -INFINITY)), ts_unary(b, TS_NOT, whole));
  ts_expr factor = ts_select(b, both(n, odd, is_negative(n, x)), like(n, x, -1), like(n, x, 1));
  factor = ts_select(b, unreal, like(n, x, NAN), factor);
  return ts_select(b, plain, like(n, x, 1), ts_mul(b, factor, result));
}

/* Exact unless it overflows. A negative exponent truncates towards zero. */
static ts_expr integer_power(node *n, ts_expr x, ts_expr y) {
  ts_builder *b = n->b;
  ts_expr result = like(n, x, 1), square = x;
  for (int bit = 0; bit < INTEGER_EXPONENT_BITS; bit++) {
    ts_expr is_set = by(n, by(n, y, TS_AND, 1 << bit), TS_NE, 0);
    result = ts_mul(b, result, ts_select(b, is_set, square, like(n, x, 1)));
    square = ts_mul(b, square, square);
  }
  ts_expr is_unit = by(n, ts_unary(b, TS_ABS, x), TS_EQ, 1);
  ts_expr in_range = both(n, by(n, y, TS_GE, 0), by(n, y, TS_LT, 1 << INTEGER_EXPONENT_BITS));
  return ts_select(b, ts_binary(b, TS_OR, is_unit, in_range), result, like(n, x, 0));
}

ts_expr power(node *n, const ts_expr *x) {
  ts_builder *b = n->b;
  ts_type type = n->inputs[0]->type;
  const value *exponent = n->inputs[1];
  if (exponent->data && shape_elements(&exponent->shape) == 1) {
    double known = node_single(n, exponent, TS_F64).real;
    if (type_is_float(type) ? is_multiplied(known) || fabs(known) == 0.5
                            : is_multiplied(known) && known >= 0)
      return ts_cast(b, type, constant_power(n, widened(n, x[0]), known));
  }
  if (!type_is_float(type) && !type_is_float(exponent->type))
    return integer_power(n, x[0], ts_cast(b, TS_I64, x[1]));
  ts_expr y = real_power(n, ts_cast(b, TS_F64, x[0]), ts_cast(b, TS_F64, x[1]));
  if (type_is_float(type))
    return ts_cast(b, type, y);
  ts_expr is_whole = ts_binary(b, TS_EQ, x[1], ts_unary(b, TS_FLOOR, x[1]));
  /* A root that should be whole must not be truncated to the number below. */
  return ts_select(b, is_whole, integer_power(n, x[0], ts_cast(b, TS_I64, x[1])),
                   ts_cast(b, type, by(n, y, TS_MUL, 1 + 0x1p-46)));
}

/* ---- Remainders ---- */

/* Of two f64 that are not negative. The divisor is cut in two, so that the products are exact
 * while the quotient is under 2^26. */
static ts_expr size_remainder(node *n, ts_expr x, ts_expr y, bool is_wide) {
  ts_builder *b = n->b;
  ts_expr quotient = ts_unary(b, TS_FLOOR, ts_div(b, x, y)), high = y;
  if (is_wide)
    high = ts_reinterpret(b, TS_F64,
                          by(n, ts_reinterpret(b, TS_I64, y), TS_AND, -(1 << LOW_HALF_BITS)));
  ts_expr rest = ts_sub(b, x, ts_mul(b, quotient, high));
  if (is_wide)
    rest = ts_sub(b, rest, ts_mul(b, quotient, ts_sub(b, y, high)));
  rest = ts_select(b, by(n, rest, TS_LT, 0), ts_add(b, rest, y), rest);
  return ts_select(b, ts_binary(b, TS_LT, x, y), x, rest);
}

static ts_expr real_remainder(node *n, const ts_expr *given, bool truncates) {
  ts_builder *b = n->b;
  ts_expr x = ts_cast(b, TS_F64, given[0]), y = ts_cast(b, TS_F64, given[1]);
  ts_expr size = ts_unary(b, TS_ABS, y);
  ts_expr rest = size_remainder(n, ts_unary(b, TS_ABS, x), size, n->inputs[0]->type == TS_F64);
  if (truncates)
    return negated_if(n, is_negative(n, x), rest);
  ts_expr opposed = ts_binary(b, TS_XOR, by(n, x, TS_LT, 0), by(n, y, TS_LT, 0));
  rest = ts_select(b, both(n, opposed, by(n, rest, TS_NE, 0)), ts_sub(b, size, rest), rest);
  return negated_if(n, by(n, y, TS_LT, 0), rest);
}

ts_expr modulo(node *n, const ts_expr *x) {
  bool truncates = node_integer(n, "fmod", 0);
  if (type_is_float(n->inputs[0]->type))
    return real_remainder(n, x, truncates);
  if (!truncates)
    return ts_binary(n->b, TS_FLOOR_MOD, x[0], x[1]);
  ts_expr rest = ts_sub(n->b, x[0], ts_mul(n->b, ts_div(n->b, x[0], x[1]), x[1]));
  return ts_select(n->b, by(n, x[1], TS_EQ, 0), x[1], rest);
}

/* ---- Shifts ---- */

/* A shift is a product with a power of two, or a quotient that is rounded down. */
ts_expr bit_shift(node *n, const ts_expr *x) {
  ts_builder *b = n->b;
  ts_type type = n->inputs[0]->type;
  if (!type_is_integer(type))
    NODE_INVALID(n, "it shifts integers, and not %s", ts_type_name(type));
  node_required_attribute(n, "direction", ATTRIBUTE_TEXT);
  bool right = NODE_CHOICE(n, "direction", "LEFT", "RIGHT");
  int count = 8 * (int)ts_type_size(type) - (right && type_is_signed(type));
  uint64_t *powers = NEW_ARRAY(n->arena, uint64_t, count);
  for (int i = 0; i < count; i++)
    scalar_store(type, powers, i, (scalar){(int64_t)((uint64_t)1 << i)});
  ts_expr factor = TS_AT(b, table(n, type, SHAPE(count), powers).id, ts_cast(b, TS_I64, x[1]));
  ts_expr zero = like(n, x[0], 0);
  ts_expr beyond = right ? ts_select(b, by(n, x[0], TS_LT, 0), like(n, zero, -1), zero) : zero;
  return ts_select(b, both(n, by(n, x[1], TS_GE, 0), by(n, x[1], TS_LT, count)),
                   ts_binary(b, right ? TS_FLOOR_DIV : TS_MUL, x[0], factor), beyond);
}
