/* Emits sin, cos and atan as plain arithmetic. Both float types are computed in f64. */
#include "codegen/llvm/emitter.h"

#include <math.h>

/* The binary digits of 2 / pi, in pieces so short that a product with half of an f64 is exact. */
enum { PIECE_BITS = 26, SINGLE_PIECES = 8 };
static const uint32_t two_over_pi[] = {0x28be60d, 0x2e4e441, 0x14a7f09, 0x357d1f5, 0xd37703,
                                       0x1b62959, 0x24f10e4, 0x41fe51,  0x18eaf7a, 0x3bc561b};
/* What those digits suffice for: every f32. */
static const double LARGEST_ANGLE = 0x1p128;
/* What M_PI_2 leaves out. */
static const double HALF_PI_REST = 6.123233995736766e-17;

static LLVMValueRef add(emitter *em, LLVMValueRef x, LLVMValueRef y) {
  return apply(em, LLVMFAdd, x, y);
}

static LLVMValueRef subtract(emitter *em, LLVMValueRef x, LLVMValueRef y) {
  return apply(em, LLVMFSub, x, y);
}

static LLVMValueRef times(emitter *em, LLVMValueRef x, double y) {
  return apply_float(em, LLVMFMul, x, y);
}

static LLVMValueRef nearest(emitter *em, LLVMValueRef x) {
  return emit_rounding(em, OP_ROUND, TS_F64, x);
}

/* An angle as whole + part + rest quarter turns, modulo 4, where |part| <= 1/2. */
typedef struct quarters {
  LLVMValueRef whole, part, rest;
} quarters;

/* Loses nothing: what the sum of the parts rounds away goes to the rest. */
static void add_quarters(emitter *em, quarters *q, LLVMValueRef term) {
  term = subtract(em, term, times(em, nearest(em, times(em, term, 0.25)), 4));
  LLVMValueRef sum = add(em, q->part, term), taken = subtract(em, sum, q->part);
  LLVMValueRef lost =
      add(em, subtract(em, q->part, subtract(em, sum, taken)), subtract(em, term, taken));
  LLVMValueRef whole = nearest(em, sum);
  *q = (quarters){add(em, q->whole, whole), subtract(em, sum, whole), add(em, q->rest, lost)};
}

static LLVMValueRef leading_half(emitter *em, LLVMValueRef x) {
  LLVMValueRef bits = apply_int(em, LLVMAnd, reinterpret(em, x, TS_I64), -(2 << PIECE_BITS));
  return reinterpret(em, bits, TS_F64);
}

static quarters in_quarters(emitter *em, ts_type type, LLVMValueRef x) {
  LLVMValueRef high = leading_half(em, x), zero = float_like(em, x, 0);
  quarters q = {zero, zero, zero};
  for (int i = 0; i < (type == TS_F32 ? SINGLE_PIECES : COUNT_OF(two_over_pi)); i++) {
    double piece = ldexp(two_over_pi[i], -PIECE_BITS * (i + 1));
    add_quarters(em, &q, times(em, high, piece));
    if (type == TS_F64)
      add_quarters(em, &q, times(em, subtract(em, x, high), piece));
  }
  return q;
}

/* What is left of the angle without its whole quarters. The leading product is exact. */
static LLVMValueRef in_radians(emitter *em, const quarters *q) {
  const double leading = (float)M_PI_2;
  LLVMValueRef high = leading_half(em, q->part),
               low = add(em, subtract(em, q->part, high), q->rest);
  LLVMValueRef fine =
      add(em, times(em, low, M_PI_2), times(em, high, M_PI_2 - leading + HALF_PI_REST));
  return add(em, times(em, high, leading), fine);
}

/* The Taylor series of sin x / x (first = 1) or cos x (first = 0), less 1, and over x^2. */
static LLVMValueRef wave_series(emitter *em, LLVMValueRef square, int first, int terms) {
  LLVMValueRef sum = float_like(em, square, 0);
  for (int k = terms; k > 0; k--) {
    double coefficient = (k % 2 ? -1 : 1) / tgamma(2 * k + first + 1);
    sum = multiply_add(em, sum, square, float_like(em, square, coefficient));
  }
  return sum;
}

LLVMValueRef emit_wave(emitter *em, opcode op, ts_type type, LLVMValueRef x) {
  x = emit_cast(em, type, TS_F64, x);
  LLVMValueRef size = float_intrinsic(em, "llvm.fabs", x);
  quarters q = in_quarters(em, type, size);
  LLVMValueRef r = choose(em, compare_float(em, LLVMRealOLT, size, 0.75), size, in_radians(em, &q));

  int terms = type == TS_F32 ? 5 : 8;
  LLVMValueRef square = apply(em, LLVMFMul, r, r), cube = apply(em, LLVMFMul, square, r);
  LLVMValueRef sine = multiply_add(em, wave_series(em, square, 1, terms), cube, r);
  LLVMValueRef cosine =
      multiply_add(em, wave_series(em, square, 0, terms), square, float_like(em, x, 1));

  LLVMValueRef quadrant =
      apply_int(em, LLVMAdd, emit_cast(em, TS_F64, TS_I32, q.whole), op == OP_COS);
  LLVMValueRef odd = compare_int(em, LLVMIntNE, apply_int(em, LLVMAnd, quadrant, 1), 0);
  LLVMValueRef below = compare_int(em, LLVMIntNE, apply_int(em, LLVMAnd, quadrant, 2), 0);
  LLVMValueRef y = choose(em, odd, cosine, sine);
  y = choose(em, below, times(em, y, -1), y);
  if (op == OP_SIN)
    y = apply(em, LLVMFMul, y, copy_sign(em, float_like(em, x, 1), x));
  y = choose(em, compare_float(em, LLVMRealOLT, size, LARGEST_ANGLE), y, float_like(em, x, NAN));
  return emit_cast(em, TS_F64, type, y);
}

/* atan x = c + atan t, where c is the nearest of 0, pi / 4 and pi / 2, so |t| <= tan(pi / 8). */
LLVMValueRef emit_atan(emitter *em, ts_type type, LLVMValueRef x) {
  x = emit_cast(em, type, TS_F64, x);
  LLVMValueRef size = float_intrinsic(em, "llvm.fabs", x), one = float_like(em, x, 1);
  LLVMValueRef low = compare_float(em, LLVMRealOLT, size, M_SQRT2 - 1);
  LLVMValueRef high = compare_float(em, LLVMRealOGT, size, M_SQRT2 + 1);
  LLVMValueRef above = choose(em, high, float_like(em, x, -1), subtract(em, size, one));
  LLVMValueRef t = apply(em, LLVMFDiv, above, choose(em, high, size, add(em, size, one)));
  t = choose(em, low, size, t);
  LLVMValueRef share = choose(em, high, one, float_like(em, x, 0.5));
  share = choose(em, low, float_like(em, x, 0), share);

  LLVMValueRef square = apply(em, LLVMFMul, t, t), series = float_like(em, x, 0);
  for (int k = type == TS_F32 ? 10 : 21; k > 0; k--)
    series = multiply_add(em, series, square, float_like(em, x, (k % 2 ? -1.0 : 1) / (2 * k + 1)));
  LLVMValueRef rest =
      multiply_add(em, series, apply(em, LLVMFMul, square, t), times(em, share, HALF_PI_REST));
  LLVMValueRef y = add(em, times(em, share, M_PI_2), add(em, t, rest));
  return emit_cast(em, TS_F64, type, copy_sign(em, y, x));
}
