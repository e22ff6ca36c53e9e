/* Carries rounding errors forward through an expression, by one rule for each operation. */
#include "measure/slack.h"

#include <float.h>
#include <math.h>

/* The roundings that an approximated function counts for, in the type that they are computed in. */
enum { FUNCTION_ROUNDINGS = 8 };

static const struct {
  double epsilon, underflow, greatest;
} formats[TS_BOOL + 1] = {
    [TS_F32] = {FLT_EPSILON, FLT_MIN, FLT_MAX},
    [TS_F64] = {DBL_EPSILON, DBL_MIN, DBL_MAX},
    [TS_F16] = {0x1p-10, 0x1p-24, 0x1.ffcp15},
    [TS_BF16] = {0x1p-7, 0x1p-126, 0x1.fep127},
};

double type_epsilon(ts_type type) { return formats[type].epsilon; }
double type_underflow(ts_type type) { return formats[type].underflow; }
double type_greatest(ts_type type) { return formats[type].greatest; }

/* ---- Arithmetic on slack ---- */

const expr *slack_constant(arena *a, double value) { return expr_float(a, TS_F64, value); }

static const expr *widen(arena *a, const expr *x) {
  return x->type == TS_F64 ? x : expr_cast(a, TS_F64, x);
}

static const expr *or_zero(arena *a, const expr *x) { return x ? x : slack_constant(a, 0); }

const expr *slack_add(arena *a, const expr *x, const expr *y) {
  return x && y ? expr_binary(a, OP_ADD, x, y) : x ? x : y;
}

const expr *slack_scale(arena *a, const expr *x, const expr *factor) {
  return x && factor ? expr_binary(a, OP_MUL, x, factor) : NULL;
}

static const expr *times(arena *a, const expr *x, double factor) {
  return factor == 0 ? NULL : slack_scale(a, x, slack_constant(a, factor));
}

const expr *slack_doubt(arena *a, const expr *x) {
  const expr *zero = slack_constant(a, 0);
  return x ? expr_select(a, expr_binary(a, OP_EQ, x, zero), zero, slack_constant(a, INFINITY))
           : NULL;
}

static const expr *size_or(arena *a, const expr *x, double if_not_finite) {
  const expr *size = expr_unary(a, OP_ABS, widen(a, x));
  return expr_select(a, expr_binary(a, OP_LT, size, slack_constant(a, INFINITY)), size,
                     slack_constant(a, if_not_finite));
}

const expr *slack_magnitude(arena *a, const expr *x) { return size_or(a, x, 0); }

const expr *slack_distance(arena *a, const expr *x, const expr *y) {
  return size_or(a, expr_binary(a, OP_SUB, widen(a, x), widen(a, y)), DBL_MAX);
}

/* What a slack can safely be divided by. */
static const expr *as_divisor(arena *a, const expr *x) {
  return expr_binary(a, OP_MAX, size_or(a, x, DBL_MAX), slack_constant(a, DBL_MIN));
}

static const expr *total_or_null(arena *a, slack s, const expr *value) {
  return s.relative == 0
             ? s.absolute
             : slack_add(a, s.absolute, times(a, slack_magnitude(a, value), s.relative));
}

const expr *slack_total(arena *a, slack s, const expr *value) {
  return or_zero(a, total_or_null(a, s, value));
}

/* The factor of 2 covers the terms of higher order, while the share is under 1. */
const expr *slack_share(arena *a, slack s, const expr *value) {
  if (!s.absolute)
    return NULL;
  const expr *share = expr_binary(a, OP_DIV, times(a, s.absolute, 2), as_divisor(a, value));
  return expr_select(a, expr_binary(a, OP_LT, share, slack_constant(a, 1)), share,
                     slack_constant(a, INFINITY));
}

const expr *slack_in_extreme(arena *a, slack s, const expr *operand, const expr *winner) {
  return expr_binary(a, OP_SUB, slack_total(a, s, operand), slack_distance(a, operand, winner));
}

/* ---- The rules ----
 * Each gets the slack of the operands, and leaves out the operation's own rounding. */

typedef slack (*rule)(arena *a, const expr *e, const slack *of);

static const expr *operands_total(arena *a, const expr *e, const slack *of) {
  const expr *sum = NULL;
  for (int i = 0; i < e->count; i++)
    sum = slack_add(a, sum, total_or_null(a, of[i], e->args[i]));
  return sum;
}

static slack unchanged(arena *a, const expr *e, const slack *of) {
  (void)a;
  (void)e;
  return of[0];
}

static slack all_or_nothing(arena *a, const expr *e, const slack *of) {
  return (slack){slack_doubt(a, operands_total(a, e, of))};
}

static slack of_sum(arena *a, const expr *e, const slack *of) {
  return (slack){operands_total(a, e, of)};
}

/* The slack that appears twice is the smaller expression, or a chain of products would explode. */
static slack of_product(arena *a, const expr *e, const slack *of) {
  int twice = of[0].absolute && (!of[1].absolute || of[1].absolute->size < of[0].absolute->size);
  int once = !twice;
  const expr *reach = slack_add(a, slack_magnitude(a, e->args[twice]), of[twice].absolute);
  return (slack){slack_add(a, slack_scale(a, of[once].absolute, reach),
                           slack_scale(a, of[twice].absolute, slack_magnitude(a, e->args[once]))),
                 of[0].relative + of[1].relative};
}

static slack of_quotient(arena *a, const expr *e, const slack *of) {
  const expr *above = times(a, of[0].absolute, 2);
  const expr *below = slack_scale(a, slack_share(a, of[1], e->args[1]), slack_magnitude(a, e));
  return (slack){
      slack_add(a, above ? expr_binary(a, OP_DIV, above, as_divisor(a, e->args[1])) : NULL, below),
      of[0].relative + of[1].relative};
}

static slack of_extreme(arena *a, const expr *e, const slack *of) {
  const expr *most = slack_constant(a, 0);
  for (int i = 0; i < e->count; i++)
    if (!slack_is_exact(of[i]))
      most = expr_binary(a, OP_MAX, most, slack_in_extreme(a, of[i], e->args[i], e));
  return (slack){most};
}

static slack of_root(arena *a, const expr *e, const slack *of) {
  return (slack){slack_scale(a, slack_share(a, of[0], e->args[0]), slack_magnitude(a, e)),
                 of[0].relative};
}

static slack of_logarithm(arena *a, const expr *e, const slack *of) {
  return (slack){
      slack_add(a, slack_share(a, of[0], e->args[0]), slack_constant(a, of[0].relative))};
}

/* exp(x + s) - exp(x) <= exp(x + s) * s, and the cap keeps a masked -1e9 from counting. */
static slack of_exponential(arena *a, const expr *e, const slack *of) {
  const expr *x = widen(a, e->args[0]), *s = slack_total(a, of[0], x);
  const expr *number = expr_select(a, expr_binary(a, OP_EQ, x, x), x, slack_constant(a, 0));
  const expr *most = expr_unary(a, OP_EXP, expr_binary(a, OP_ADD, number, s));
  return (slack){slack_scale(a, most, expr_binary(a, OP_MIN, s, slack_constant(a, 1)))};
}

/* None of tanh, erf, sin, cos and atan is anywhere steeper than this. */
static slack of_gentle_curve(arena *a, const expr *e, const slack *of) {
  return (slack){times(a, operands_total(a, e, of), 1.13)};
}

/* How many integers the operand may step over. */
static slack of_step(arena *a, const expr *e, const slack *of) {
  const expr *size = slack_magnitude(a, e->args[0]), *s = operands_total(a, e, of);
  if (e->op == OP_ROUND)
    size = slack_add(a, size, slack_constant(a, 0.5));
  const expr *above = expr_unary(a, OP_FLOOR, expr_binary(a, OP_ADD, size, s));
  const expr *below = expr_unary(a, OP_FLOOR, expr_binary(a, OP_SUB, size, s));
  return (slack){expr_binary(a, OP_SUB, above, below)};
}

static slack of_comparison(arena *a, const expr *e, const slack *of) {
  const expr *other = e->count == 2 ? e->args[1] : slack_constant(a, 0);
  const expr *settled = expr_binary(a, OP_LE, times(a, operands_total(a, e, of), 2),
                                    slack_distance(a, e->args[0], other));
  return (slack){expr_select(a, settled, slack_constant(a, 0), slack_constant(a, 1))};
}

/* Only the chosen side may be read, so the gap between the two sides is not known. */
static slack of_select(arena *a, const expr *e, const slack *of) {
  const expr *chosen = NULL;
  if (of[1].absolute || of[2].absolute)
    chosen = expr_select(a, e->args[0], or_zero(a, of[1].absolute), or_zero(a, of[2].absolute));
  return (slack){slack_add(a, chosen, slack_doubt(a, of[0].absolute)),
                 fmax(of[1].relative, of[2].relative)};
}

static slack of_cast(arena *a, const expr *e, const slack *of) {
  if (type_is_float(e->type))
    return of[0];
  if (!type_is_float(e->args[0]->type))
    return all_or_nothing(a, e, of);
  return e->type == TS_BOOL ? of_comparison(a, e, of) : of_step(a, e, of);
}

/* It is 0 unless the operand may round the other way. */
static slack of_tf32(arena *a, const expr *e, const slack *of) {
  const expr *x = widen(a, e->args[0]), *s = slack_total(a, of[0], x), *ends[2];
  for (int i = 0; i < 2; i++)
    ends[i] =
        expr_unary(a, OP_TF32, expr_cast(a, TS_F32, expr_binary(a, i ? OP_ADD : OP_SUB, x, s)));
  return (slack){slack_distance(a, ends[0], ends[1])};
}

/* ---- Pairs of bf16. The slack of a pair bounds that of each half, and that of the f32. ---- */

static const expr *as_bf16(arena *a, const expr *x) {
  return expr_cast(a, TS_F32, expr_cast(a, TS_BF16, x));
}

/* It is 0 unless a half may round the other way. The low half is worth 2^-7 of the high one. */
static slack of_bf16_pair(arena *a, const expr *e, const slack *of) {
  const expr *steps = NULL, *zero = slack_constant(a, 0);
  for (int i = 0; i < e->count; i++) {
    if (slack_is_exact(of[i]))
      continue;
    const expr *x = widen(a, e->args[i]), *s = slack_total(a, of[i], x);
    steps = slack_add(a, steps,
                      slack_distance(a, as_bf16(a, expr_binary(a, OP_ADD, x, s)),
                                     as_bf16(a, expr_binary(a, OP_SUB, x, s))));
  }
  const expr *low = times(a, slack_magnitude(a, e), 2 * type_epsilon(TS_BF16));
  return (slack){
      expr_select(a, expr_binary(a, OP_EQ, steps, zero), zero, slack_add(a, steps, low))};
}

static const expr *without_signs(arena *a, const expr *pair) {
  const expr *bits = expr_make(a, OP_REINTERPRET, TS_I32, 1, 0, 1, &pair);
  bits = expr_binary(a, OP_AND, bits, expr_int(a, TS_I32, 0x7fff7fff));
  return expr_make(a, OP_REINTERPRET, TS_F32, 1, 0, 1, &bits);
}

/* Its two products may cancel, and an instruction may round each, and towards zero. */
static slack of_bf16_dot(arena *a, const expr *e, const slack *of) {
  const expr *sizes[] = {without_signs(a, e->args[0]), without_signs(a, e->args[1])};
  const expr *one = expr_float(a, TS_F32, 1), *ones = expr_binary(a, OP_BF16_PAIR, one, one);
  const expr *total = times(a, slack_magnitude(a, expr_binary(a, OP_BF16_DOT, sizes[0], sizes[1])),
                            4 * type_epsilon(TS_F32));
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    const expr *other = slack_magnitude(a, expr_binary(a, OP_BF16_DOT, sizes[1 - i], ones));
    const expr *reach = slack_add(a, other, total_or_null(a, of[1 - i], e->args[1 - i]));
    total = slack_add(a, total, slack_scale(a, total_or_null(a, of[i], e->args[i]), reach));
  }
  return (slack){total};
}

/* An operation with no entry is all or nothing, and so is one that rounds when it is on integers,
 * which wrap instead. */
static const struct {
  rule carry;
  int roundings;
} rules[PROGRAM_OP_COUNT] = {
    [OP_SELECT] = {of_select},
    [OP_CAST] = {of_cast, 1},
    [OP_NEG] = {unchanged},
    [OP_ABS] = {unchanged},
    [OP_FLOOR] = {of_step},
    [OP_CEIL] = {of_step},
    [OP_ROUND] = {of_step},
    [OP_SQRT] = {of_root, 1},
    [OP_EXP] = {of_exponential, FUNCTION_ROUNDINGS},
    [OP_LOG] = {of_logarithm, FUNCTION_ROUNDINGS},
    [OP_TANH] = {of_gentle_curve, FUNCTION_ROUNDINGS},
    [OP_ERF] = {of_gentle_curve, FUNCTION_ROUNDINGS},
    [OP_SIN] = {of_gentle_curve, FUNCTION_ROUNDINGS},
    [OP_COS] = {of_gentle_curve, FUNCTION_ROUNDINGS},
    [OP_ATAN] = {of_gentle_curve, FUNCTION_ROUNDINGS},
    [OP_ADD] = {of_sum, 1},
    [OP_SUB] = {of_sum, 1},
    [OP_MUL] = {of_product, 1},
    [OP_DIV] = {of_quotient, 1},
    [OP_MIN] = {of_extreme},
    [OP_MAX] = {of_extreme},
    [OP_EQ] = {of_comparison},
    [OP_NE] = {of_comparison},
    [OP_LT] = {of_comparison},
    [OP_LE] = {of_comparison},
    [OP_BF16_DOT] = {of_bf16_dot, 1},
    [OP_BF16_PAIR] = {of_bf16_pair},
    [OP_TF32] = {of_tf32},
};

static rule rule_of(const expr *e) {
  bool wraps = rules[e->op].roundings && e->op != OP_CAST && !type_is_float(e->type);
  return rules[e->op].carry && !wraps ? rules[e->op].carry : all_or_nothing;
}

/* Each evaluation may be off by half an epsilon for each rounding, and this allows twice that. */
static slack add_rounding(arena *a, const expr *e, slack s) {
  int roundings = type_is_float(e->type) ? rules[e->op].roundings : 0;
  if (!roundings)
    return s;
  ts_type computed = type_is_half(e->type) ? TS_F32 : e->type;
  s.relative += 2 * (type_epsilon(e->type) + (roundings - 1) * type_epsilon(computed));
  /* Elsewhere, values small enough to lose precision are too rare to spend arithmetic on. */
  if (e->type == TS_F16 || e->op == OP_EXP)
    s.absolute = slack_add(a, s.absolute, slack_constant(a, type_underflow(e->type)));
  return s;
}

static slack of_load(arena *a, const expr *e, const slack *of, tensor_slack stored) {
  const expr *own =
      stored.absolute ? expr_load(a, TS_F64, stored.absolute, e->count, e->args) : NULL;
  return (slack){slack_add(a, own, all_or_nothing(a, e, of).absolute), stored.relative};
}

slack slack_of(arena *a, const expr *e, const tensor_slack *tensors) {
  slack of[MAX_RANK] = {{0}};
  bool exact = true;
  for (int i = 0; i < e->count; i++) {
    of[i] = slack_of(a, e->args[i], tensors);
    exact &= slack_is_exact(of[i]);
  }
  if (e->op == OP_LOAD)
    return of_load(a, e, of, tensors[e->id]);
  /* Every evaluation converts a given value alike. */
  if (exact && e->op == OP_CAST)
    return (slack){0};
  return add_rounding(a, e, exact && e->op != OP_BF16_DOT ? (slack){0} : rule_of(e)(a, e, of));
}
