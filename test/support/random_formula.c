/* Random scalar formulas that stay well conditioned. */
#include "support/random_formula.h"

#include <math.h>

ts_type random_type(const dice *d) {
  return one_in(d, 3) ? TS_F32 + (ts_type)roll(d, TS_BOOL) : TS_F32;
}

formula random_constant(const dice *d, ts_type type) {
  ts_expr id = type_is_float(type) ? ts_float(d->builder, type, (double)roll(d, 20) / 10 - 0.95)
                                   : ts_int(d->builder, type, roll(d, type == TS_BOOL ? 2 : 8));
  return (formula){id, {type, true, 1}};
}

static formula scaled(const dice *d, formula x, double scale) {
  x.id = ts_mul(d->builder, x.id, ts_float(d->builder, x.is.type, scale));
  x.is.bound *= scale;
  return x;
}

/* Scales a float by a power of two, so that it lies between -2 and 2. */
static formula formula_tame(const dice *d, formula x) {
  return type_is_float(x.is.type) && x.is.bound > 2 ? scaled(d, x, ldexp(1, -ilogb(x.is.bound)))
                                                    : x;
}

bool can_convert(quality from, ts_type to) {
  static const int digits[TS_BOOL + 1] = {
      [TS_F64] = 53, [TS_F32] = 24, [TS_F16] = 11, [TS_BF16] = 8};
  return from.exact || (type_is_float(to) && digits[to] <= digits[from.type]);
}

formula formula_convert(const dice *d, formula x, ts_type to) {
  ts_builder *b = d->builder;
  x = formula_tame(d, x);
  if (type_is_float(x.is.type) && type_is_integer(to)) {
    x = scaled(d, x, 256); /* far enough for the narrow types to saturate */
  } else if (type_is_integer(x.is.type) && type_is_float(to)) {
    bool whole = to != TS_F16 && one_in(d, 4);
    x.id = whole ? x.id : ts_binary(b, TS_FLOOR_MOD, x.id, ts_int(b, x.is.type, 7));
    x.is.bound = whole ? ldexp(1, 8 * (int)ts_type_size(x.is.type)) : 7;
  } else if (x.is.type == TS_BOOL) {
    x.is.bound = 1;
  }
  return (formula){ts_cast(b, to, x.id), {to, x.is.exact, x.is.bound}};
}

/* From 1 to 3, given a tame float. */
static ts_expr away_from_zero(const dice *d, formula x) {
  ts_builder *b = d->builder;
  return ts_add(b, ts_unary(b, TS_ABS, x.id), ts_float(b, x.is.type, 1));
}

static formula float_unary(const dice *d, formula x) {
  static const struct {
    ts_op op;
    bool exact, steps, needs_positive;
    double bound;
  } functions[] = {
      {TS_NEG, true, .bound = 2},
      {TS_ABS, true, .bound = 2},
      {TS_FLOOR, true, .steps = true, .bound = 2},
      {TS_CEIL, true, .steps = true, .bound = 2},
      {TS_ROUND, true, .steps = true, .bound = 2},
      {TS_SQRT, .needs_positive = true, .bound = 2},
      {TS_LOG, .needs_positive = true, .bound = 2},
      {TS_EXP, .bound = 7.5},
      {TS_TANH, .bound = 1},
      {TS_ERF, .bound = 1},
      {TS_SIN, .bound = 1},
      {TS_COS, .bound = 1},
      {TS_ATAN, .bound = 2},
  };
  int64_t i;
  do
    i = roll(d, COUNT_OF(functions));
  while (functions[i].steps && !x.is.exact);
  ts_expr operand = functions[i].needs_positive ? away_from_zero(d, x) : x.id;
  return (formula){ts_unary(d->builder, functions[i].op, operand),
                   {x.is.type, x.is.exact && functions[i].exact, functions[i].bound}};
}

formula random_unary(const dice *d, formula x) {
  static const ts_op on_integers[] = {TS_NEG, TS_ABS, TS_NOT};
  if (type_is_float(x.is.type))
    return float_unary(d, formula_tame(d, x));
  if (type_is_signed(x.is.type) && one_in(d, 4)) {
    ts_expr bits = ts_reinterpret(d->builder, x.is.type - TS_I8 + TS_U8, x.id);
    x.id = ts_reinterpret(d->builder, x.is.type, bits);
  }
  x.id = ts_unary(d->builder, x.is.type == TS_BOOL ? TS_NOT : PICK(d, on_integers), x.id);
  return x;
}

static formula float_binary(const dice *d, formula x, formula y) {
  static const ts_op ops[] = {TS_ADD, TS_ADD, TS_SUB, TS_MUL, TS_MUL, TS_DIV, TS_MIN, TS_MAX};
  ts_op op = PICK(d, ops);
  bool chooses = op == TS_MIN || op == TS_MAX;
  double bound = op == TS_MUL                   ? x.is.bound * y.is.bound
                 : op == TS_ADD || op == TS_SUB ? x.is.bound + y.is.bound
                                                : fmax(x.is.bound, y.is.bound);
  return (formula){ts_binary(d->builder, op, x.id, op == TS_DIV ? away_from_zero(d, y) : y.id),
                   {x.is.type, chooses && x.is.exact && y.is.exact, bound}};
}

static formula select_by_comparison(const dice *d, formula x, formula y) {
  static const ts_op comparisons[] = {TS_EQ, TS_NE, TS_LT, TS_LE, TS_GT, TS_GE};
  ts_op op = comparisons[roll(d, x.is.type == TS_BOOL ? 2 : COUNT_OF(comparisons))];
  formula other = random_unary(d, y);
  ts_expr id = ts_select(d->builder, ts_binary(d->builder, op, x.id, y.id), x.id, other.id);
  return (formula){id, {x.is.type, other.is.exact, fmax(x.is.bound, other.is.bound)}};
}

/* The first few are all that a bool takes. */
enum { BOOL_OPERATIONS = 3, FOLDING_OPERATIONS = 7 };
static const ts_op integer_operations[] = {TS_AND, TS_OR,        TS_XOR,      TS_ADD,
                                           TS_MUL, TS_MIN,       TS_MAX,      TS_SUB,
                                           TS_DIV, TS_FLOOR_DIV, TS_FLOOR_MOD};

static ts_op integer_operation(const dice *d, ts_type type, int choices) {
  return integer_operations[roll(d, type == TS_BOOL ? BOOL_OPERATIONS : choices)];
}

formula random_binary(const dice *d, formula x, formula y) {
  x = formula_tame(d, x);
  y = formula_tame(d, y);
  if (x.is.exact && y.is.exact && one_in(d, 6))
    return select_by_comparison(d, x, y);
  if (type_is_float(x.is.type))
    return float_binary(d, x, y);
  x.id = ts_binary(d->builder, integer_operation(d, x.is.type, COUNT_OF(integer_operations)), x.id,
                   y.id);
  return x;
}

formula random_fold(const dice *d, formula x, int64_t terms, uint32_t count, const ts_expr *axes) {
  static const ts_op on_floats[] = {TS_ADD, TS_ADD, TS_ADD, TS_MUL, TS_MIN, TS_MAX};
  ts_builder *b = d->builder;
  x = formula_tame(d, x);
  ts_op op = !type_is_float(x.is.type) ? integer_operation(d, x.is.type, FOLDING_OPERATIONS)
             : terms                   ? PICK(d, on_floats)
                                       : on_floats[roll(d, 4)];
  if (type_is_float(x.is.type) && op == TS_MUL) {
    x.id = ts_add(b, scaled(d, x, 0.5 / (double)(terms + 1)).id, ts_float(b, x.is.type, 1));
    x.is = (quality){x.is.type, false, 3};
  } else if (type_is_float(x.is.type) && op == TS_ADD) {
    x.is = (quality){x.is.type, false, x.is.bound * (double)terms};
  }
  x.id = ts_reduce(b, op, x.id, count, axes);
  return x;
}
