/* Moves between the loop IR's vectors and LLVM's scalable ones, which SVE's own operations take. */
#include "codegen/llvm/emitter.h"

static unsigned element_bytes(LLVMTypeRef fixed) {
  LLVMTypeRef element = LLVMGetElementType(fixed);
  switch (LLVMGetTypeKind(element)) {
  case LLVMFloatTypeKind: return sizeof(float);
  case LLVMDoubleTypeKind: return sizeof(double);
  default: return LLVMGetIntTypeWidth(element) / 8;
  }
}

bool fits_scalable(emitter *em, LLVMTypeRef fixed) {
  return LLVMGetTypeKind(fixed) == LLVMVectorTypeKind &&
         LLVMGetVectorSize(fixed) * element_bytes(fixed) <=
             (unsigned)em->machine->least_scale * SHORTEST_VECTOR_BYTES;
}

LLVMTypeRef scalable_type(LLVMTypeRef fixed) {
  return LLVMScalableVectorType(LLVMGetElementType(fixed),
                                SHORTEST_VECTOR_BYTES / element_bytes(fixed));
}

LLVMValueRef to_scalable(emitter *em, LLVMValueRef x) {
  LLVMTypeRef types[] = {scalable_type(LLVMTypeOf(x)), LLVMTypeOf(x)};
  return call_intrinsic(em, "llvm.vector.insert", 2, types, 3,
                        (LLVMValueRef[]){LLVMGetUndef(types[0]), x, index_constant(em, 0)});
}

LLVMValueRef from_scalable(emitter *em, LLVMValueRef x, LLVMTypeRef fixed) {
  return call_intrinsic(em, "llvm.vector.extract", 2, (LLVMTypeRef[]){fixed, LLVMTypeOf(x)}, 2,
                        (LLVMValueRef[]){x, index_constant(em, 0)});
}

LLVMValueRef scalable_first_lanes(emitter *em, const expr *mask, LLVMTypeRef fixed) {
  const expr *clamped = active_lanes(em->arena, mask);
  place from = hoist(em, clamped);
  LLVMValueRef count = emit_expr(em, clamped);
  LLVMTypeRef types[] = {LLVMScalableVectorType(value_type(em, TS_BOOL, 1),
                                                SHORTEST_VECTOR_BYTES / element_bytes(fixed)),
                         LLVMTypeOf(count)};
  LLVMValueRef *slot =
      value_slot(em, (value_key){KEY_PREDICATE, .id = element_bytes(fixed), .operands = {count}});
  if (!*slot)
    *slot = call_intrinsic(em, "llvm.get.active.lane.mask", 2, types, 2,
                           (LLVMValueRef[]){index_constant(em, 0), count});
  move_to(em, from);
  return *slot;
}
