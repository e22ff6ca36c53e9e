/* Emits AArch64's dot products and SVE's indexed multiply-add. */
#include "codegen/aarch64/instructions.h"

#include <string.h>

enum { NEON_WORDS = 4 };

/* `overloads` counts the types that select SVE's variant. NEON's are the sum's and the parts'. */
static const struct dot {
  const char *neon, *sve;
  uint64_t neon_needs, sve_needs;
  int overloads;
} dots[OP_COUNT] = {
    [OP_QUAD_DOT] = {"llvm.aarch64.neon.usdot", "llvm.aarch64.sve.usdot", FEATURE_I8MM,
                     FEATURE_I8MM, 1},
    [OP_SIGNED_QUAD_DOT] = {"llvm.aarch64.neon.sdot", "llvm.aarch64.sve.sdot", FEATURE_DOTPROD,
                            FEATURE_SVE, 1},
    [OP_BF16_DOT] = {"llvm.aarch64.neon.bfdot", "llvm.aarch64.sve.bfdot", FEATURE_BF16,
                     FEATURE_BF16, 0},
};

/* The parts of NEON_WORDS words. */
static LLVMValueRef as_parts(emitter *em, opcode op, LLVMValueRef x, bool scalable) {
  LLVMTypeRef part =
      op == OP_BF16_DOT ? LLVMBFloatTypeInContext(em->context) : value_type(em, TS_I8, 1);
  unsigned count = NEON_WORDS * (op == OP_BF16_DOT ? 2 : 4);
  return LLVMBuildBitCast(em->builder, scalable ? to_scalable(em, x) : x,
                          (scalable ? LLVMScalableVectorType : LLVMVectorType)(part, count), "");
}

LLVMValueRef aarch64_add_dot(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x,
                             LLVMValueRef y) {
  const struct dot *d = &dots[op];
  uint64_t features = em->machine->target->features;
  bool in_neon = lanes_of(sum) == NEON_WORDS && features & d->neon_needs;
  if (!in_neon && !(features & d->sve_needs && fits_scalable(em, LLVMTypeOf(sum))))
    return NULL;
  LLVMValueRef arguments[3] = {in_neon ? sum : to_scalable(em, sum)};
  arguments[1] = as_parts(em, op, x, !in_neon);
  arguments[2] = as_parts(em, op, y, !in_neon);
  LLVMTypeRef types[] = {LLVMTypeOf(arguments[0]), LLVMTypeOf(arguments[1])};
  if (in_neon)
    return call_intrinsic(em, d->neon, 2, types, 3, arguments);
  return from_scalable(em, call_intrinsic(em, d->sve, d->overloads, types, 3, arguments),
                       LLVMTypeOf(sum));
}

/* An index counts within each 128 bits, so those all get a copy of the group. */
LLVMValueRef aarch64_add_indexed(emitter *em, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef group,
                                 int lane) {
  if (lanes_of(sum) == NEON_WORDS || !fits_scalable(em, LLVMTypeOf(sum)))
    return NULL;
  LLVMTypeRef type = scalable_type(LLVMTypeOf(sum));
  LLVMValueRef arguments[4] = {to_scalable(em, sum)};
  arguments[1] = to_scalable(em, x);
  arguments[2] = call_intrinsic(em, "llvm.aarch64.sve.dupq.lane", 1, &type, 2,
                                (LLVMValueRef[]){to_scalable(em, group), index_constant(em, 0)});
  arguments[3] = LLVMConstInt(value_type(em, TS_I32, 1), (unsigned)lane, false);
  return from_scalable(em, call_intrinsic(em, "llvm.aarch64.sve.fmla.lane", 1, &type, 4, arguments),
                       LLVMTypeOf(sum));
}

/* SVE's index reaches only the first registers. LLVM would give those to accumulators, and spill
 * the groups, unless something in the loop seems to overwrite them. */
void aarch64_make_room_for_groups(emitter *em, int groups) {
  if (em->machine->target->vector_bytes == SHORTEST_VECTOR_BYTES)
    return;
  writer clobbers = {.arena = em->arena};
  for (int i = 0; i < groups; i++)
    write_format(&clobbers, "%s~{z%d}", i ? "," : "", i);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(em->context), NULL, 0, false);
  LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, clobbers.data, clobbers.size, true, false,
                                          LLVMInlineAsmDialectATT, false);
  LLVMBuildCall2(em->builder, type, nothing, NULL, 0, "");
}
