/* Emits exp, log, tanh, erf and rounding as plain arithmetic, so that kernels need no libm. */
#include "codegen/llvm/emitter.h"

#include <math.h>

/* Coefficients, from the constant term up. */
typedef struct polynomial {
  int count;
  double terms[17];
} polynomial;

/* Each polynomial is a least-squares fit at Chebyshev nodes, weighted by its share in the relative
 * error of the result, and has the fewest terms that keep that share under 0.4 ulp. Each
 * coefficient in turn was rounded to the type, and the later ones fitted again. */
typedef struct precision {
  ts_type bits_type;
  int fraction_bits, bias;
  int64_t root_half_bits;   /* of sqrt(1/2) */
  double ln2_high, ln2_low; /* the first is so short that its product with an exponent is exact */
  double exp_limit;         /* just under 2 bias ln 2 */
  double exp_least;         /* below this, exp rounds to 0 */
  double erf_limit;         /* from here on, erf rounds to 1 */
  polynomial exp;           /* (e^r - 1 - r) / r^2, for |r| <= ln 2 / 2 */
  polynomial log;           /* (2 atanh(s) / s - 2) / s^2 in s^2, for |s| <= 3 - 2 sqrt(2) */
  polynomial tanh;          /* (tanh(x) / x - 1) / x^2 in x^2, for |x| <= TANH_SPLIT */
  polynomial erf;           /* erf(x) / x - 1 in x^2, for |x| <= 1 */
  polynomial log_erfc;      /* log(erfc(x)) in x - 1, for x from 1 to erf_limit */
} precision;

#define TANH_SPLIT 0.625

static const precision single_precision = {
    .bits_type = TS_I32,
    .fraction_bits = 23,
    .bias = 127,
    .root_half_bits = 0x3f3504f3,
    .ln2_high = 0x1.62e4p-1,
    .ln2_low = 1.4286068203094173e-06,
    .exp_limit = 176,
    .exp_least = -104,
    .erf_limit = 4,
    .exp = {5, {0.499999881, 0.166665182, 0.0416696556, 0.00836896151, 0.00137448148}},
    .log = {3, {0.666667759, 0.399775743, 0.298712373}},
    .tanh = {5, {-0.333332807, 0.133314192, -0.0537382923, 0.0206354298, -0.00570163503}},
    .erf = {7,
            {0.128379166, -0.376126289, 0.112836182, -0.0268551242, 0.0051907259, -0.000803065428,
             7.91990169e-05}},
    .log_erfc = {6,
                 {-1.84960556, -2.63895965, -0.843220055, -0.0410424247, 0.00904233102,
                  -0.001155996}},
};

static const precision double_precision = {
    .bits_type = TS_I64,
    .fraction_bits = 52,
    .bias = 1023,
    .root_half_bits = 0x3fe6a09e667f3bcd,
    .ln2_high = 0x1.62e42fefa2p-1,
    .ln2_low = 7.371002565167799e-13,
    .exp_limit = 1418,
    .exp_least = -746,
    .erf_limit = 6,
    .exp = {10,
            {0.5000000000000013, 0.16666666666666488, 0.041666666666511976, 0.00833333333344726,
             0.0013888888947727362, 0.00019841269607174817, 2.4801489318727205e-05,
             2.7557497479195075e-06, 2.7631478385462734e-07, 2.5027991964081563e-08}},
    .log = {7,
            {0.6666666666666737, 0.3999999999939863, 0.28571428745551214, 0.22222198273544116,
             0.1818357906686337, 0.1531368752092411, 0.14799487338447104}},
    .tanh = {11,
             {-0.3333333333333285, 0.13333333333261696, -0.05396825393120126, 0.02186948757606972,
              -0.008863221014018957, 0.0035919893245427805, -0.0014549598448376487,
              0.0005863201152168961, -0.00022857197242785423, 7.715357709509668e-05,
              -1.6077188444448463e-05}},
    .erf = {12,
            {0.12837916709551256, -0.3761263890318347, 0.11283791670943219, -0.026866170643026575,
             0.005223977605729029, -0.000854832591965114, 0.0001205529346521502,
             -1.4924712509522804e-05, 1.6447154868122808e-06, -1.6206608356867929e-07,
             1.3712628814674872e-08, -7.783072047256754e-10}},
    .log_erfc = {17,
                 {-1.8496055099332485, -2.6389675142347184, -0.8431072563625249,
                  -0.04156109796024795, 0.01003382448827037, -0.0019778968683618653,
                  0.0002372988534157809, 2.6344548254843926e-05, -2.7291905190383197e-05,
                  9.80012832724981e-06, -2.2618733028317273e-06, 3.007832681712521e-07,
                  6.32900387534113e-09, -1.3385152280938598e-08, 3.1112700516708963e-09,
                  -3.5258832055073823e-10, 1.6891807688204976e-11}},
};

static const precision *precision_of(ts_type type) {
  return type == TS_F64 ? &double_precision : &single_precision;
}

/* From here to twice as much, the type's numbers are the integers. */
static double integer_threshold(const precision *p) {
  return (double)((int64_t)1 << p->fraction_bits);
}

static LLVMValueRef evaluate(emitter *em, const polynomial *p, LLVMValueRef x) {
  LLVMValueRef sum = float_like(em, x, p->terms[p->count - 1]);
  for (int i = p->count - 2; i >= 0; i--)
    sum = multiply_add(em, sum, x, float_like(em, x, p->terms[i]));
  return sum;
}

static LLVMValueRef square(emitter *em, LLVMValueRef x) { return apply(em, LLVMFMul, x, x); }

static LLVMValueRef one_minus(emitter *em, LLVMValueRef x) {
  return apply(em, LLVMFSub, float_like(em, x, 1), x);
}

/* The float whose exponent field has the low bits of `field`. */
static LLVMValueRef power_of_two(emitter *em, ts_type type, LLVMValueRef field) {
  return reinterpret(em, apply_int(em, LLVMShl, field, precision_of(type)->fraction_bits), type);
}

static bool scales_at_once(const emitter *em, ts_type type, LLVMValueRef x) {
  return type == TS_F32 && lanes_of(x) == 16 && em->machine->scale_by_power;
}

/* e^x = 2^n e^r, where r = x - n ln 2, and |x| is at most exp_limit. Unless the result is known to
 * be normal, the power is applied as two factors, each within range, so the last product overflows
 * or underflows as the exact result does. */
static LLVMValueRef bounded_exp(emitter *em, ts_type type, LLVMValueRef x, bool is_normal) {
  const precision *p = precision_of(type);
  /* Adding this rounds to an integer, and leaves the sum of the exponent fields in the low bits. */
  LLVMValueRef rounder =
      float_like(em, x, 1.5 * integer_threshold(p) + (is_normal ? 1 : 2) * p->bias);
  LLVMValueRef rounded = multiply_add(em, x, float_like(em, x, M_LOG2E), rounder);
  LLVMValueRef n = apply(em, LLVMFSub, rounded, rounder);
  LLVMValueRef r = multiply_add(em, n, float_like(em, x, -p->ln2_high), x);
  r = multiply_add(em, n, float_like(em, x, -p->ln2_low), r);

  LLVMValueRef series = evaluate(em, &p->exp, r), one = float_like(em, x, 1);
  LLVMValueRef result = multiply_add(em, multiply_add(em, series, r, one), r, one);

  if (scales_at_once(em, type, x)) {
    enum { CURRENT_ROUNDING = 4 };
    LLVMValueRef arguments[] = {result, n, result, LLVMConstAllOnes(value_type(em, TS_I16, 1)),
                                LLVMConstInt(value_type(em, TS_I32, 1), CURRENT_ROUNDING, false)};
    return call_on_bits(em, em->machine->scale_by_power, COUNT_OF(arguments), arguments);
  }
  LLVMValueRef fields = reinterpret(em, rounded, p->bits_type);
  if (is_normal)
    return apply(em, LLVMFMul, result, power_of_two(em, type, fields));
  LLVMValueRef first_field = apply_int(em, LLVMLShr, fields, 1);
  LLVMValueRef second_field = apply(em, LLVMSub, fields, first_field);
  result = apply(em, LLVMFMul, result, power_of_two(em, type, first_field));
  return apply(em, LLVMFMul, result, power_of_two(em, type, second_field));
}

static LLVMValueRef at_most(emitter *em, ts_type type, LLVMValueRef x, double limit) {
  return emit_binary(em, OP_MIN, type, x, float_like(em, x, limit));
}

/* A product that underflows takes a hundred cycles, and masked attention scores would all do so.
 * Two factors avoid that by being 0 at the lower limit, and one instruction needs a mask. */
LLVMValueRef emit_exp(emitter *em, ts_type type, LLVMValueRef x) {
  const precision *p = precision_of(type);
  if (!scales_at_once(em, type, x)) {
    x = emit_binary(em, OP_MAX, type, x, float_like(em, x, -p->exp_limit));
    return bounded_exp(em, type, at_most(em, type, x, p->exp_limit), false);
  }
  LLVMValueRef vanishes = compare_float(em, LLVMRealOLT, x, p->exp_least),
               zero = float_like(em, x, 0);
  x = choose(em, vanishes, zero, at_most(em, type, x, p->exp_limit));
  return choose(em, vanishes, zero, bounded_exp(em, type, x, false));
}

/* Gives the m from sqrt(1/2) to sqrt(2) for which x = 2^exponent m, where x is positive. */
static LLVMValueRef split_exponent(emitter *em, ts_type type, LLVMValueRef x,
                                   LLVMValueRef *exponent) {
  const precision *p = precision_of(type);
  /* Scaling the small numbers makes the subnormal ones normal. */
  LLVMValueRef small = compare_float(em, LLVMRealOLT, x, 1);
  x = choose(em, small, apply_float(em, LLVMFMul, x, integer_threshold(p)), x);
  LLVMValueRef scaling =
      choose(em, small, float_like(em, x, p->fraction_bits), float_like(em, x, 0));

  LLVMValueRef bits = reinterpret(em, x, p->bits_type);
  LLVMValueRef n =
      apply_int(em, LLVMAShr, apply_int(em, LLVMSub, bits, p->root_half_bits), p->fraction_bits);
  LLVMValueRef n_as_float = emit_cast(em, TS_I32, type, emit_cast(em, p->bits_type, TS_I32, n));
  *exponent = apply(em, LLVMFSub, n_as_float, scaling);
  return reinterpret(em, apply(em, LLVMSub, bits, apply_int(em, LLVMShl, n, p->fraction_bits)),
                     type);
}

/* With f = m - 1 and s = f / (m + 1), log m = 2 atanh s = f - s (f - s^2 P(s^2)). */
LLVMValueRef emit_log(emitter *em, ts_type type, LLVMValueRef x) {
  const precision *p = precision_of(type);
  LLVMValueRef exponent = NULL;
  LLVMValueRef m = split_exponent(em, type, x, &exponent);
  LLVMValueRef f = apply_float(em, LLVMFSub, m, 1);
  LLVMValueRef s = apply(em, LLVMFDiv, f, apply_float(em, LLVMFAdd, m, 1));
  LLVMValueRef s2 = square(em, s);
  LLVMValueRef series = evaluate(em, &p->log, s2);
  LLVMValueRef factor = multiply_add(em, series, s2, emit_unary(em, OP_NEG, type, f));
  LLVMValueRef rest = multiply_add(em, s, factor, apply_float(em, LLVMFMul, exponent, p->ln2_low));
  rest = apply(em, LLVMFAdd, f, rest);
  LLVMValueRef result = multiply_add(em, exponent, float_like(em, x, p->ln2_high), rest);

  LLVMValueRef undefined = choose(em, compare_float(em, LLVMRealOEQ, x, 0),
                                  float_like(em, x, -INFINITY), float_like(em, x, NAN));
  result = choose(em, compare_float(em, LLVMRealOLT, x, INFINITY), result, x);
  return choose(em, compare_float(em, LLVMRealOGT, x, 0), result, undefined);
}

/* Away from zero, tanh x = 1 - 2 / (e^2x + 1). */
LLVMValueRef emit_tanh(emitter *em, ts_type type, LLVMValueRef x) {
  const precision *p = precision_of(type);
  /* The function has reached 1 long before this bound. */
  LLVMValueRef size = at_most(em, type, emit_unary(em, OP_ABS, type, x), p->fraction_bits);
  LLVMValueRef x2 = square(em, size);
  LLVMValueRef series = apply(em, LLVMFMul, evaluate(em, &p->tanh, x2), x2);
  LLVMValueRef near = multiply_add(em, series, size, size);

  LLVMValueRef power = bounded_exp(em, type, apply(em, LLVMFAdd, size, size), true);
  LLVMValueRef far =
      one_minus(em, apply(em, LLVMFDiv, float_like(em, x, 2), apply_float(em, LLVMFAdd, power, 1)));
  return copy_sign(em, choose(em, compare_float(em, LLVMRealOLT, size, TANH_SPLIT), near, far), x);
}

/* Away from zero, erf x = 1 - e^log(erfc x). */
LLVMValueRef emit_erf(emitter *em, ts_type type, LLVMValueRef x) {
  const precision *p = precision_of(type);
  LLVMValueRef size = at_most(em, type, emit_unary(em, OP_ABS, type, x), p->erf_limit);
  LLVMValueRef near = multiply_add(em, evaluate(em, &p->erf, square(em, size)), size, size);

  LLVMValueRef log_erfc = evaluate(em, &p->log_erfc, apply_float(em, LLVMFSub, size, 1));
  LLVMValueRef far = one_minus(em, bounded_exp(em, type, log_erfc, true));
  return copy_sign(em, choose(em, compare_float(em, LLVMRealOLT, size, 1), near, far), x);
}

static LLVMValueRef round_by_adding(emitter *em, ts_type type, LLVMValueRef x) {
  double threshold = integer_threshold(precision_of(type));
  LLVMValueRef size = emit_unary(em, OP_ABS, type, x);
  LLVMValueRef whole =
      apply_float(em, LLVMFSub, apply_float(em, LLVMFAdd, size, threshold), threshold);
  whole = copy_sign(em, whole, x);
  return choose(em, compare_float(em, LLVMRealOLT, size, threshold), whole, x);
}

LLVMValueRef emit_rounding(emitter *em, opcode op, ts_type type, LLVMValueRef x) {
  static const char *const intrinsics[] = {
      [OP_FLOOR] = "llvm.floor", [OP_CEIL] = "llvm.ceil", [OP_ROUND] = "llvm.roundeven"};
  if (em->machine->rounds_floats)
    return float_intrinsic(em, intrinsics[op], x);
  LLVMValueRef nearest = round_by_adding(em, type, x);
  if (op == OP_ROUND)
    return nearest;
  LLVMValueRef overshot =
      LLVMBuildFCmp(em->builder, op == OP_FLOOR ? LLVMRealOGT : LLVMRealOLT, nearest, x, "");
  LLVMValueRef neighbour = apply_float(em, LLVMFAdd, nearest, op == OP_FLOOR ? -1 : 1);
  return copy_sign(em, choose(em, overshot, neighbour, nearest), x);
}
