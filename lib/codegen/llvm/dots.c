/* Emits the dot products of the parts of two words, by the target's instructions or written out. */
#include "codegen/llvm/emitter.h"

/* Null unless the list, which is for 4, 8 and 16 lanes, has one for these. */
static const char *for_lanes_of(LLVMValueRef x, const char *const names[DOT_WIDTHS]) {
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

static LLVMValueRef byte_product(emitter *em, LLVMValueRef x, LLVMValueRef y, int which) {
  LLVMValueRef code = apply_int(em, LLVMAnd, apply_int(em, LLVMLShr, x, 8 * which), UINT8_MAX);
  return apply(em, LLVMMul, code, signed_part(em, y, 8, which));
}

static LLVMValueRef half_of_quad(emitter *em, opcode op, LLVMValueRef x, LLVMValueRef y, int half) {
  LLVMValueRef first = byte_product(em, x, y, 2 * half);
  LLVMValueRef sum = apply(em, LLVMAdd, first, byte_product(em, x, y, 2 * half + 1));
  if (op == OP_QUAD_DOT)
    return sum;
  sum = emit_binary(em, OP_MIN, TS_I32, sum, int_like(em, sum, INT16_MAX));
  return emit_binary(em, OP_MAX, TS_I32, sum, int_like(em, sum, INT16_MIN));
}

LLVMValueRef emit_dot(emitter *em, opcode op, LLVMValueRef x, LLVMValueRef y) {
  if (op == OP_PAIR_DOT)
    return pair_dot(em, x, y);
  const char *name = op == OP_SHORT_QUAD_DOT ? for_lanes_of(x, em->machine->short_dots) : NULL;
  if (name)
    return pair_dot(em, call_on_bits(em, name, 2, (LLVMValueRef[]){x, y}),
                    int_like(em, x, 0x10001));
  LLVMValueRef low = half_of_quad(em, op, x, y, 0);
  return apply(em, LLVMAdd, low, half_of_quad(em, op, x, y, 1));
}

LLVMValueRef emit_quad_dot_add(emitter *em, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y) {
  const char *name = for_lanes_of(x, em->machine->quad_dots);
  return name ? call_on_bits(em, name, 3, (LLVMValueRef[]){sum, x, y})
              : apply(em, LLVMAdd, sum, emit_dot(em, OP_QUAD_DOT, x, y));
}
