/* Emits the dot products of the parts of two words, by the target's instructions or written out. */
#include "codegen/llvm/emitter.h"

const char *for_lanes_of(LLVMValueRef x, const char *const names[DOT_WIDTHS]) {
  for (int i = 0; i < DOT_WIDTHS; i++)
    if (lanes_of(x) == 4 << i)
      return names[i];
  return NULL;
}

/* Part number `which` of a word that has parts of so many bits, with its sign. */
static LLVMValueRef signed_part(emitter *em, LLVMValueRef x, int bits, int which) {
  return apply_int(em, LLVMAShr, apply_int(em, LLVMShl, x, 32 - bits * (which + 1)), 32 - bits);
}

static LLVMValueRef pair_dot(emitter *em, LLVMValueRef x, LLVMValueRef y) {
  const char *name = for_lanes_of(x, em->machine->pair_dots);
  if (name)
    return call_on_bits(em, name, 2, (LLVMValueRef[]){x, y});
  LLVMValueRef low = apply(em, LLVMMul, signed_part(em, x, 16, 0), signed_part(em, y, 16, 0));
  return apply(em, LLVMAdd, low,
               apply(em, LLVMMul, signed_part(em, x, 16, 1), signed_part(em, y, 16, 1)));
}

static LLVMValueRef byte_product(emitter *em, opcode op, LLVMValueRef x, LLVMValueRef y,
                                 int which) {
  LLVMValueRef code =
      op == OP_SIGNED_QUAD_DOT
          ? signed_part(em, x, 8, which)
          : apply_int(em, LLVMAnd, apply_int(em, LLVMLShr, x, 8 * which), UINT8_MAX);
  return apply(em, LLVMMul, code, signed_part(em, y, 8, which));
}

static LLVMValueRef half_of_quad(emitter *em, opcode op, LLVMValueRef x, LLVMValueRef y, int half) {
  LLVMValueRef first = byte_product(em, op, x, y, 2 * half);
  LLVMValueRef sum = apply(em, LLVMAdd, first, byte_product(em, op, x, y, 2 * half + 1));
  if (op != OP_SHORT_QUAD_DOT)
    return sum;
  sum = emit_binary(em, OP_MIN, TS_I32, sum, int_like(em, sum, INT16_MAX));
  return emit_binary(em, OP_MAX, TS_I32, sum, int_like(em, sum, INT16_MIN));
}

static LLVMValueRef bf16_half(emitter *em, LLVMValueRef x, int which) {
  x = reinterpret(em, x, TS_I32);
  return reinterpret(
      em, which ? apply_int(em, LLVMAnd, x, ~UINT16_MAX) : apply_int(em, LLVMShl, x, 16), TS_F32);
}

static LLVMValueRef bf16_dot(emitter *em, LLVMValueRef x, LLVMValueRef y) {
  LLVMValueRef halves[2][2];
  for (int i = 0; i < 4; i++)
    halves[i / 2][i % 2] = bf16_half(em, i % 2 ? y : x, i / 2);
  return multiply_add(em, halves[1][0], halves[1][1],
                      apply(em, LLVMFMul, halves[0][0], halves[0][1]));
}

LLVMValueRef emit_bf16_pair(emitter *em, LLVMValueRef low, LLVMValueRef high) {
  low = emit_cast(em, TS_U16, TS_U32, emit_cast(em, TS_F32, TS_BF16, low));
  high = emit_cast(em, TS_U16, TS_U32, emit_cast(em, TS_F32, TS_BF16, high));
  return reinterpret(em, apply(em, LLVMOr, low, apply_int(em, LLVMShl, high, 16)), TS_F32);
}

LLVMValueRef emit_dot(emitter *em, opcode op, LLVMValueRef x, LLVMValueRef y) {
  if (op == OP_BF16_DOT)
    return bf16_dot(em, x, y);
  if (op == OP_PAIR_DOT)
    return pair_dot(em, x, y);
  const char *name = op == OP_SHORT_QUAD_DOT ? for_lanes_of(x, em->machine->short_dots) : NULL;
  if (name)
    return pair_dot(em, call_on_bits(em, name, 2, (LLVMValueRef[]){x, y}),
                    int_like(em, x, 0x10001));
  LLVMValueRef low = half_of_quad(em, op, x, y, 0);
  return apply(em, LLVMAdd, low, half_of_quad(em, op, x, y, 1));
}

LLVMValueRef emit_dot_add(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x,
                          LLVMValueRef y) {
  LLVMValueRef own = em->machine->backend->add_dot(em, op, sum, x, y);
  return own ? own : apply(em, op == OP_BF16_DOT ? LLVMFAdd : LLVMAdd, sum, emit_dot(em, op, x, y));
}
