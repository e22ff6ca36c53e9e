/* Emits casts. Those to and from f16 and bf16 go through f32, and round to nearest even. */
#include "codegen/llvm/emitter.h"

/* Bits of f32 numbers, and of f16 ones. */
enum {
  F32_MAGNITUDE = 0x7fffffff,
  F32_INFINITY = 0x7f800000,
  F32_ONE_HALF = 0x3f000000,
  F32_LEAST_NORMAL_F16 = 0x38800000, /* 2^-14 */
  F32_BEYOND_F16 = 0x47800000,       /* 2^16 */
  F16_SIGN = 0x8000,
  F16_INFINITY = 0x7c00,
  F16_NAN = 0x7e00,
  F16_LEAST_NORMAL = 0x0400,
  F16_SHIFT = 13,                /* the bits of precision that it lacks */
  F16_REBIAS = (127 - 15) << 23, /* the difference of the exponents' biases, in place in an f32 */
  BF16_SHIFT = 16,
  BF16_NAN = 0x7fc0,
};

static LLVMValueRef convert(emitter *em, LLVMOpcode op, LLVMValueRef x, ts_type to) {
  return LLVMBuildCast(em->builder, op, x, value_type(em, to, lanes_of(x)), "");
}

static LLVMTypeRef native_f16_type(emitter *em, int lanes) {
  LLVMTypeRef half = LLVMHalfTypeInContext(em->context);
  return lanes == 1 ? half : LLVMVectorType(half, (unsigned)lanes);
}

static LLVMValueRef shift_right_to_nearest_even(emitter *em, LLVMValueRef x, int shift) {
  LLVMValueRef odd = apply_int(em, LLVMAnd, apply_int(em, LLVMLShr, x, shift), 1);
  LLVMValueRef almost_half_more = apply_int(em, LLVMAdd, x, (1 << (shift - 1)) - 1);
  return apply_int(em, LLVMLShr, apply(em, LLVMAdd, almost_half_more, odd), shift);
}

static LLVMValueRef widen_bf16(emitter *em, LLVMValueRef x) {
  return reinterpret(em, apply_int(em, LLVMShl, convert(em, LLVMZExt, x, TS_U32), BF16_SHIFT),
                     TS_F32);
}

static LLVMValueRef narrow_to_bf16(emitter *em, LLVMValueRef x) {
  LLVMValueRef bits = shift_right_to_nearest_even(em, reinterpret(em, x, TS_U32), BF16_SHIFT);
  bits = choose(em, compare_float(em, LLVMRealUNO, x, 0), int_like(em, bits, BF16_NAN), bits);
  return convert(em, LLVMTrunc, bits, TS_U16);
}

static LLVMValueRef widen_f16(emitter *em, LLVMValueRef x) {
  if (em->machine->converts_f16)
    return convert(em, LLVMFPExt,
                   LLVMBuildBitCast(em->builder, x, native_f16_type(em, lanes_of(x)), ""), TS_F32);
  x = convert(em, LLVMZExt, x, TS_U32);
  LLVMValueRef sign = apply_int(em, LLVMShl, apply_int(em, LLVMAnd, x, F16_SIGN), 16);
  LLVMValueRef magnitude = apply_int(em, LLVMAnd, x, F16_SIGN - 1);
  LLVMValueRef shifted = apply_int(em, LLVMShl, magnitude, F16_SHIFT);
  LLVMValueRef normal = apply_int(em, LLVMAdd, shifted, F16_REBIAS);
  LLVMValueRef special = apply_int(em, LLVMOr, shifted, F32_INFINITY);
  LLVMValueRef subnormal = reinterpret(
      em, apply_float(em, LLVMFMul, convert(em, LLVMSIToFP, magnitude, TS_F32), 0x1p-24), TS_U32);
  LLVMValueRef bits =
      choose(em, compare_int(em, LLVMIntSLT, magnitude, F16_INFINITY), normal, special);
  bits = choose(em, compare_int(em, LLVMIntSLT, magnitude, F16_LEAST_NORMAL), subnormal, bits);
  return reinterpret(em, apply(em, LLVMOr, bits, sign), TS_F32);
}

static LLVMValueRef narrow_to_f16(emitter *em, LLVMValueRef x) {
  if (em->machine->converts_f16)
    return reinterpret(em, LLVMBuildFPTrunc(em->builder, x, native_f16_type(em, lanes_of(x)), ""),
                       TS_U16);
  x = reinterpret(em, x, TS_U32);
  LLVMValueRef sign = apply_int(em, LLVMAnd, apply_int(em, LLVMLShr, x, 16), F16_SIGN);
  LLVMValueRef magnitude = apply_int(em, LLVMAnd, x, F32_MAGNITUDE);
  LLVMValueRef normal =
      shift_right_to_nearest_even(em, apply_int(em, LLVMSub, magnitude, F16_REBIAS), F16_SHIFT);
  /* Above 0.5, f32 numbers are as far apart as the subnormal f16 ones, so the sum rounds right. */
  LLVMValueRef sum = apply_float(em, LLVMFAdd, reinterpret(em, magnitude, TS_F32), 0.5);
  LLVMValueRef subnormal = apply_int(em, LLVMSub, reinterpret(em, sum, TS_U32), F32_ONE_HALF);
  LLVMValueRef bits = choose(em, compare_int(em, LLVMIntSGT, magnitude, F32_INFINITY),
                             int_like(em, x, F16_NAN), int_like(em, x, F16_INFINITY));
  bits = choose(em, compare_int(em, LLVMIntSLT, magnitude, F32_BEYOND_F16), normal, bits);
  bits = choose(em, compare_int(em, LLVMIntSLT, magnitude, F32_LEAST_NORMAL_F16), subnormal, bits);
  return convert(em, LLVMTrunc, apply(em, LLVMOr, bits, sign), TS_U16);
}

static LLVMValueRef narrow_to_f32(emitter *em, LLVMValueRef x) {
  x = convert(em, LLVMFPTrunc, x, TS_F32);
  return em->machine->merges_narrowings ? float_intrinsic(em, "llvm.arithmetic.fence", x) : x;
}

/* A float holds both ends of a narrow type, so it is clamped first. The lower bound of an unsigned
 * one takes NaN too. */
static LLVMValueRef saturate_narrow(emitter *em, LLVMValueRef x, ts_type to) {
  int values = 1 << 8 * ts_type_size(to), least = type_is_signed(to) ? -values / 2 : 0;
  if (least)
    x = choose(em, compare_float(em, LLVMRealUNO, x, 0), float_like(em, x, 0), x);
  x = choose(em, compare_float(em, LLVMRealOGT, x, least), x, float_like(em, x, least));
  x = choose(em, compare_float(em, LLVMRealOLT, x, least + values - 1), x,
             float_like(em, x, least + values - 1));
  return convert(em, LLVMTrunc, convert(em, LLVMFPToSI, x, TS_I32), to);
}

/* LLVM's saturating conversions take a vector apart. A plain one is poison out of range, but a
 * select does not pass on the poison of the side that it rejects. */
static LLVMValueRef saturate(emitter *em, LLVMValueRef x, ts_type to) {
  if (ts_type_size(to) <= 2)
    return saturate_narrow(em, x, to);
  bool is_signed = type_is_signed(to);
  int value_bits = 8 * (int)ts_type_size(to) - is_signed;
  uint64_t greatest = UINT64_MAX >> (64 - value_bits);
  double beyond = 2 * (double)((uint64_t)1 << (value_bits - 1));

  LLVMValueRef result = convert(em, is_signed ? LLVMFPToSI : LLVMFPToUI, x, to);
  LLVMValueRef zero = int_like(em, result, 0);
  result = choose(em, compare_float(em, LLVMRealOGE, x, beyond),
                  int_like(em, zero, (int64_t)greatest), result);
  if (!is_signed)
    return choose(em, compare_float(em, LLVMRealOGT, x, 0), result, zero);
  result = choose(em, compare_float(em, LLVMRealOLT, x, -beyond),
                  int_like(em, zero, (int64_t)~greatest), result);
  return choose(em, compare_float(em, LLVMRealUNO, x, 0), zero, result);
}

/* Folds the bits that an f64 would lose into its last, which leaves the nearest f32 the same. */
static LLVMValueRef round_to_odd(emitter *em, LLVMValueRef x, bool is_signed) {
  const int64_t lost = 0x7ff, exact = (int64_t)1 << 53;
  LLVMValueRef sticky = apply_int(em, LLVMAdd, apply_int(em, LLVMAnd, x, lost), lost);
  LLVMValueRef odd = apply_int(em, LLVMAnd, apply(em, LLVMOr, x, sticky), ~lost);
  LLVMValueRef fits = is_signed
                          ? compare_int(em, LLVMIntULT, apply_int(em, LLVMAdd, x, exact), 2 * exact)
                          : compare_int(em, LLVMIntULT, x, exact);
  return choose(em, fits, x, odd);
}

LLVMValueRef emit_cast(emitter *em, ts_type from, ts_type to, LLVMValueRef x) {
  if (from == to)
    return x;
  if (type_is_half(from))
    return emit_cast(em, TS_F32, to, (from == TS_F16 ? widen_f16 : widen_bf16)(em, x));
  if (type_is_half(to))
    return (to == TS_F16 ? narrow_to_f16 : narrow_to_bf16)(em, emit_cast(em, from, TS_F32, x));
  if (to == TS_BOOL)
    return type_is_float(from) ? compare_float(em, LLVMRealUNE, x, 0)
                               : compare_int(em, LLVMIntNE, x, 0);
  if (type_is_float(from))
    return to == TS_F64   ? convert(em, LLVMFPExt, x, to)
           : to == TS_F32 ? narrow_to_f32(em, x)
                          : saturate(em, x, to);
  if (to == TS_F32 && ts_type_size(from) == 8 && lanes_of(x) > 1 && em->machine->rounds_twice)
    x = round_to_odd(em, x, type_is_signed(from));
  if (type_is_float(to))
    return convert(em, type_is_signed(from) ? LLVMSIToFP : LLVMUIToFP, x, to);
  return LLVMBuildIntCast2(em->builder, x, value_type(em, to, lanes_of(x)), type_is_signed(from),
                           "");
}
