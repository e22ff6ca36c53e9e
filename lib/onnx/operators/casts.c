/* Conversions between types, those of the narrow types' codes included. */
#include "onnx/operators/codes.h"
#include "onnx/operators/scalars.h"

#include <math.h>

enum { CODES = 256, LEAST_POWER = -160, POWERS = 320 };

ts_expr decoded(node *n, const value *v, ts_expr code) {
  if (!v->narrow || v->narrow->kind < NARROW_FLOAT)
    return code;
  float numbers[CODES];
  for (int i = 0; i < CODES; i++)
    numbers[i] = narrow_number(v->narrow, i);
  return TS_AT(n->b, table(n, TS_F32, SHAPE(CODES), numbers).id, ts_cast(n->b, TS_I64, code));
}

/* Exactly, for a whole f64. */
static ts_expr power_of_two(node *n, ts_expr exponent) {
  double powers[POWERS];
  for (int i = 0; i < POWERS; i++)
    powers[i] = ldexp(1, LEAST_POWER + i);
  ts_expr place = ts_cast(n->b, TS_I64, by(n, exponent, TS_SUB, LEAST_POWER));
  return TS_AT(n->b, table(n, TS_F64, SHAPE(POWERS), powers).id, place);
}

static ts_expr about_log2(node *n, ts_op rounding, ts_expr size, double least) {
  ts_expr logarithm = by(n, ts_unary(n->b, TS_LOG, size), TS_MUL, M_LOG2E);
  return clamped(n, ts_unary(n->b, rounding, logarithm), least, -LEAST_POWER - 16);
}

/* The codes of the sizes count up in steps that double with each exponent. An exponent that is off
 * by one right beside a power of two therefore gives the same code. */
static ts_expr size_code(node *n, const element_type *e, ts_expr size) {
  ts_expr exponent = about_log2(n, TS_FLOOR, size, 1 - e->bias);
  ts_expr steps = ts_mul(n->b, size, power_of_two(n, from(n, e->fraction_bits, TS_SUB, exponent)));
  ts_expr below = by(n, by(n, exponent, TS_SUB, 1 - e->bias), TS_MUL, 1 << e->fraction_bits);
  return ts_add(n->b, below, ts_unary(n->b, TS_ROUND, steps));
}

ts_expr narrow_float_code(node *n, const element_type *e, ts_expr x) {
  ts_builder *b = n->b;
  int sign_bit = 1 << (e->bits - 1), beyond = e->largest;
  if (!node_integer(n, "saturate", 1) && e->nan)
    beyond = e->infinity ? e->infinity : e->nan;
  x = ts_cast(b, TS_F64, x);
  ts_expr code = ts_cast(b, TS_I32, by(n, size_code(n, e, ts_unary(b, TS_ABS, x)), TS_MIN, CODES));
  code = ts_select(b, by(n, code, TS_GT, e->largest), like(n, code, beyond), code);
  /* Where the code of -0 is taken for NaN, zero has no sign. */
  ts_expr is_signed = both(n, is_negative(n, x), e->nan == sign_bit ? by(n, code, TS_NE, 0) : 0);
  code = ts_binary(b, TS_OR, code, by(n, ts_cast(b, TS_I32, is_signed), TS_MUL, sign_bit));
  return ts_cast(b, TS_U8,
                 ts_select(b, is_nan(n, x), like(n, code, e->nan ? e->nan : sign_bit), code));
}

static ts_expr exponent_code(node *n, const element_type *e, ts_expr x, int rounding) {
  /* For each way of rounding: the shares of the nearest power beyond which it goes down and up. */
  static const double down[] = {0, 1, 0.75}, up[] = {1, INFINITY, INFINITY};
  ts_builder *b = n->b;
  ts_expr size = ts_unary(b, TS_ABS, ts_cast(b, TS_F64, x));
  ts_expr near = about_log2(n, TS_ROUND, size, -e->bias - 1);
  ts_expr share = ts_div(b, size, power_of_two(n, near));
  ts_expr code = ts_add(b, by(n, near, TS_ADD, e->bias),
                        ts_cast(b, TS_F64, by(n, share, TS_GT, up[rounding])));
  code = by(n, ts_sub(b, code, ts_cast(b, TS_F64, by(n, share, TS_LT, down[rounding]))), TS_MAX, 0);
  code = by(n, code, TS_MIN, node_integer(n, "saturate", 1) ? e->largest : e->nan);
  return ts_cast(b, TS_U8, ts_select(b, is_nan(n, x), like(n, code, e->nan), code));
}

/* An integer that is out of range wraps. ONNX leaves such a float open, and its tests give 0. */
static ts_expr narrow_integer(node *n, const element_type *e, ts_expr x) {
  ts_expr whole = ts_cast(n->b, TS_I64, x), raised = by(n, whole, TS_SUB, narrow_least(e));
  ts_expr wrapped = by(n, by(n, raised, TS_FLOOR_MOD, 1 << e->bits), TS_ADD, narrow_least(e));
  if (!type_is_float(builder_type(n->b, x)))
    return wrapped;
  return ts_select(n->b, ts_binary(n->b, TS_EQ, wrapped, whole), whole, like(n, whole, 0));
}

ts_tensor give_as(node *n, const element_type *narrow, ts_expr x, const indices *axes) {
  n->outputs[0] = node_value(n, compute(n, x, axes).id);
  n->outputs[0]->narrow = narrow;
  return 0;
}

static ts_tensor cast_to(node *n, ts_type type, const element_type *narrow) {
  node_integer(n, "saturate", 1);
  int rounding = NODE_CHOICE(n, "round_mode", "up", "down", "nearest");
  operand x = input_operand(n, 0);
  if (x.type == type && !narrow && !n->inputs[0]->narrow)
    return x.id;
  indices axes = new_axes(n, &x.shape);
  ts_expr y = decoded(n, n->inputs[0], element(n, &x, &axes));
  if (narrow && narrow->kind == NARROW_FLOAT) {
    y = narrow_float_code(n, narrow, y);
  } else if (narrow && narrow->kind == NARROW_EXPONENT) {
    y = exponent_code(n, narrow, y, rounding);
  } else if (narrow) {
    y = narrow_integer(n, narrow, y);
  }
  return give_as(n, narrow, ts_cast(n->b, type, y), &axes);
}

ts_tensor build_cast(node *n) {
  const element_type *e = element_type_of(n->arena, node_required_integer(n, "to"), "its result");
  return cast_to(n, e->type, narrow_or_null(e));
}

ts_tensor build_cast_like(node *n) { return cast_to(n, n->inputs[1]->type, n->inputs[1]->narrow); }

/* A bool is read as true unless it is 0, and so has no bits of its own. */
ts_tensor build_bit_cast(node *n) {
  ts_type type = plain_type_of(n->arena, node_required_integer(n, "to"), "its result");
  operand x = input_operand(n, 0);
  if (ts_type_size(type) != ts_type_size(x.type))
    NODE_INVALID(n, "%s and %s differ in size", ts_type_name(x.type), ts_type_name(type));
  if (type == TS_BOOL || x.type == TS_BOOL)
    return converted(n, &x, type).id;
  indices axes = new_axes(n, &x.shape);
  return compute(n, ts_reinterpret(n->b, type, element(n, &x, &axes)), &axes).id;
}
