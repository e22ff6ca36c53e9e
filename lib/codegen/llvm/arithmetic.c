/* Emits the operations on numbers and bools, with a defined result for all operands. */
#include "codegen/llvm/emitter.h"

static const LLVMOpcode float_instructions[OP_COUNT] = {
    [OP_ADD] = LLVMFAdd, [OP_SUB] = LLVMFSub, [OP_MUL] = LLVMFMul, [OP_DIV] = LLVMFDiv};

static const LLVMOpcode integer_instructions[OP_COUNT] = {
    [OP_ADD] = LLVMAdd, [OP_SUB] = LLVMSub, [OP_MUL] = LLVMMul,
    [OP_AND] = LLVMAnd, [OP_OR] = LLVMOr,   [OP_XOR] = LLVMXor};

static const struct {
  LLVMRealPredicate on_floats;
  LLVMIntPredicate on_signed, on_unsigned;
} predicates[OP_COUNT] = {
    [OP_EQ] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
    [OP_NE] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
    [OP_LT] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
    [OP_LE] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
};

static ts_type working_type(ts_type type) { return type_is_half(type) ? TS_F32 : type; }

static LLVMValueRef compare(emitter *em, opcode op, ts_type type, LLVMValueRef x, LLVMValueRef y) {
  if (type_is_float(type))
    return LLVMBuildFCmp(em->builder, predicates[op].on_floats, x, y, "");
  LLVMIntPredicate predicate =
      type_is_signed(type) ? predicates[op].on_signed : predicates[op].on_unsigned;
  return LLVMBuildICmp(em->builder, predicate, x, y, "");
}

/* The first select is one instruction, and keeps a NaN in x. The second keeps one in y, and folds
 * away when y is a constant. */
static LLVMValueRef extreme(emitter *em, opcode op, ts_type type, LLVMValueRef x, LLVMValueRef y) {
  if (LLVMIsConstant(x) && !LLVMIsConstant(y))
    return extreme(em, op, type, y, x);
  LLVMValueRef y_wins =
      op == OP_MIN ? compare(em, OP_LT, type, y, x) : compare(em, OP_LT, type, x, y);
  LLVMValueRef winner = choose(em, y_wins, y, x);
  if (!type_is_float(type))
    return winner;
  return choose(em, LLVMBuildFCmp(em->builder, LLVMRealUNO, y, y, ""), y, winner);
}

/* Divisors of 0 and -1 could trap, so 1 stands in for them, and leaves the right remainder. */
static LLVMValueRef divide(emitter *em, opcode op, ts_type type, LLVMValueRef x, LLVMValueRef y) {
  LLVMValueRef zero = int_like(em, x, 0), one = int_like(em, x, 1);
  LLVMValueRef by_zero = compare_int(em, LLVMIntEQ, y, 0);
  x = choose(em, by_zero, zero, x);
  y = choose(em, by_zero, one, y);
  if (!type_is_signed(type))
    return apply(em, op == OP_FLOOR_MOD ? LLVMURem : LLVMUDiv, x, y);

  LLVMValueRef by_minus_one = compare_int(em, LLVMIntEQ, y, -1);
  x = choose(em, by_minus_one, apply(em, LLVMSub, zero, x), x);
  y = choose(em, by_minus_one, one, y);
  LLVMValueRef quotient = apply(em, LLVMSDiv, x, y);
  if (op == OP_DIV)
    return quotient;

  LLVMValueRef remainder = apply(em, LLVMSub, x, apply(em, LLVMMul, quotient, y));
  LLVMValueRef inexact = compare_int(em, LLVMIntNE, remainder, 0);
  LLVMValueRef negative = compare_int(em, LLVMIntSLT, apply(em, LLVMXor, x, y), 0);
  LLVMValueRef rounded_up = apply(em, LLVMAnd, inexact, negative);
  if (op == OP_FLOOR_DIV)
    return choose(em, rounded_up, apply(em, LLVMSub, quotient, one), quotient);
  return choose(em, rounded_up, apply(em, LLVMAdd, remainder, y), remainder);
}

/* For a negative x, floor(x / d) is ~(~x / d). LLVM turns the division into a product. */
LLVMValueRef emit_floor_by(emitter *em, opcode op, LLVMValueRef x, int64_t divisor) {
  if (!(divisor & (divisor - 1)))
    return op == OP_FLOOR_DIV ? apply_int(em, LLVMAShr, x, __builtin_ctzll((uint64_t)divisor))
                              : apply_int(em, LLVMAnd, x, divisor - 1);
  LLVMValueRef sign =
      LLVMBuildSExt(em->builder, compare_int(em, LLVMIntSLT, x, 0), LLVMTypeOf(x), "");
  LLVMValueRef quotient = apply_int(em, LLVMUDiv, apply(em, LLVMXor, x, sign), divisor);
  quotient = apply(em, LLVMXor, quotient, sign);
  if (op == OP_FLOOR_DIV)
    return quotient;
  return apply(em, LLVMSub, x, apply_int(em, LLVMMul, quotient, divisor));
}

static LLVMValueRef float_unary(emitter *em, opcode op, ts_type type, LLVMValueRef x) {
  switch (op) {
  case OP_NEG: return LLVMBuildFNeg(em->builder, x, "");
  case OP_ABS: return float_intrinsic(em, "llvm.fabs", x);
  case OP_SQRT: return float_intrinsic(em, "llvm.sqrt", x);
  case OP_EXP: return emit_exp(em, type, x);
  case OP_LOG: return emit_log(em, type, x);
  case OP_TANH: return emit_tanh(em, type, x);
  case OP_ERF: return emit_erf(em, type, x);
  case OP_SIN:
  case OP_COS: return emit_wave(em, op, type, x);
  case OP_ATAN: return emit_atan(em, type, x);
  default: return emit_rounding(em, op, type, x);
  }
}

static LLVMValueRef integer_unary(emitter *em, opcode op, ts_type type, LLVMValueRef x) {
  if (op == OP_NOT)
    return LLVMBuildNot(em->builder, x, "");
  if (op == OP_ABS && !type_is_signed(type))
    return x;
  LLVMValueRef negated = LLVMBuildNeg(em->builder, x, "");
  return op == OP_NEG ? negated : choose(em, compare_int(em, LLVMIntSLT, x, 0), negated, x);
}

static LLVMValueRef round_to_tf32(emitter *em, LLVMValueRef x) {
  enum { SPARE = 1 << 13 };
  LLVMValueRef bits =
      apply_int(em, LLVMAnd, apply_int(em, LLVMAdd, reinterpret(em, x, TS_U32), SPARE / 2), -SPARE);
  return choose(em, compare_float(em, LLVMRealUNO, x, 0), float_like(em, x, __builtin_nan("")),
                reinterpret(em, bits, TS_F32));
}

LLVMValueRef emit_unary(emitter *em, opcode op, ts_type type, LLVMValueRef x) {
  if (op == OP_TF32)
    return round_to_tf32(em, x);
  if (!type_is_float(type))
    return integer_unary(em, op, type, x);
  ts_type working = working_type(type);
  return emit_cast(em, working, type,
                   float_unary(em, op, working, emit_cast(em, type, working, x)));
}

/* `type` is not a half. */
static LLVMValueRef combine(emitter *em, opcode op, ts_type type, LLVMValueRef x, LLVMValueRef y) {
  if (op == OP_MIN || op == OP_MAX)
    return extreme(em, op, type, x, y);
  if (op_is_dot(op))
    return emit_dot(em, op, x, y);
  if (op == OP_BF16_PAIR)
    return emit_bf16_pair(em, x, y);
  LLVMOpcode instruction = (type_is_float(type) ? float_instructions : integer_instructions)[op];
  return instruction ? apply(em, instruction, x, y) : divide(em, op, type, x, y);
}

LLVMValueRef emit_binary(emitter *em, opcode op, ts_type type, LLVMValueRef x, LLVMValueRef y) {
  ts_type working = working_type(type);
  x = emit_cast(em, type, working, x);
  y = emit_cast(em, type, working, y);
  if (op_is_comparison(op))
    return compare(em, op, working, x, y);
  return emit_cast(em, working, type, combine(em, op, working, x, y));
}

LLVMValueRef emit_fold(emitter *em, opcode op, ts_type type, LLVMValueRef x) {
  ts_type working = working_type(type);
  x = emit_cast(em, type, working, x);
  for (int half = lanes_of(x) / 2; half >= 1; half /= 2) {
    LLVMValueRef low = take_lanes(em, x, 0, half);
    x = combine(em, op, working, low, take_lanes(em, x, half, half));
  }
  return emit_cast(em, working, type, x);
}
