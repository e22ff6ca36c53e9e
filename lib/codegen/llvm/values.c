/* Short ways to say LLVM's types, constants and instructions, for scalars and vectors alike. */
#include "codegen/llvm/emitter.h"

#include <string.h>

static LLVMTypeRef element_type(emitter *em, ts_type type) {
  switch (type) {
  case TS_F32: return LLVMFloatTypeInContext(em->context);
  case TS_F64: return LLVMDoubleTypeInContext(em->context);
  case TS_BOOL: return LLVMInt1TypeInContext(em->context);
  default: return LLVMIntTypeInContext(em->context, 8 * (unsigned)ts_type_size(type));
  }
}

LLVMTypeRef value_type(emitter *em, ts_type type, int lanes) {
  LLVMTypeRef element = element_type(em, type);
  return lanes == 1 ? element : LLVMVectorType(element, (unsigned)lanes);
}

LLVMTypeRef pointer_type(emitter *em) { return LLVMPointerTypeInContext(em->context, 0); }

int lanes_of(LLVMValueRef x) {
  LLVMTypeRef type = LLVMTypeOf(x);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 1;
}

static LLVMTypeRef element_type_of(LLVMValueRef x) {
  return lanes_of(x) == 1 ? LLVMTypeOf(x) : LLVMGetElementType(LLVMTypeOf(x));
}

LLVMValueRef broadcast(emitter *em, LLVMValueRef x, int lanes) {
  if (lanes_of(x) == lanes)
    return x;
  LLVMValueRef blank = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(x), (unsigned)lanes));
  LLVMValueRef first = LLVMBuildInsertElement(em->builder, blank, x, index_constant(em, 0), "");
  return broadcast_lane(em, first, 0, lanes);
}

LLVMValueRef pick_lanes(emitter *em, LLVMValueRef x, LLVMValueRef y, int count, const int *lanes) {
  LLVMValueRef *picks = NEW_ARRAY(em->arena, LLVMValueRef, count);
  for (int i = 0; i < count; i++)
    picks[i] = LLVMConstInt(element_type(em, TS_I32), (unsigned)lanes[i], false);
  return LLVMBuildShuffleVector(em->builder, x, y, LLVMConstVector(picks, (unsigned)count), "");
}

LLVMValueRef take_lanes(emitter *em, LLVMValueRef x, int first, int count) {
  if (count == 1)
    return LLVMBuildExtractElement(em->builder, x, index_constant(em, first), "");
  int *lanes = NEW_ARRAY(em->arena, int, count);
  for (int i = 0; i < count; i++)
    lanes[i] = first + i;
  return pick_lanes(em, x, x, count, lanes);
}

LLVMValueRef broadcast_lane(emitter *em, LLVMValueRef x, int lane, int lanes) {
  int *picks = NEW_ARRAY(em->arena, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = lane;
  return pick_lanes(em, x, LLVMGetPoison(LLVMTypeOf(x)), lanes, picks);
}

LLVMValueRef index_constant(emitter *em, int64_t value) {
  return LLVMConstInt(element_type(em, TS_I64), (uint64_t)value, true);
}

LLVMValueRef int_like(emitter *em, LLVMValueRef x, int64_t value) {
  LLVMValueRef narrowed = LLVMConstTruncOrBitCast(index_constant(em, value), element_type_of(x));
  return broadcast(em, narrowed, lanes_of(x));
}

LLVMValueRef float_like(emitter *em, LLVMValueRef x, double value) {
  return broadcast(em, LLVMConstReal(element_type_of(x), value), lanes_of(x));
}

LLVMValueRef reinterpret(emitter *em, LLVMValueRef x, ts_type type) {
  return LLVMBuildBitCast(em->builder, x, value_type(em, type, lanes_of(x)), "");
}

LLVMValueRef apply(emitter *em, LLVMOpcode op, LLVMValueRef x, LLVMValueRef y) {
  return LLVMBuildBinOp(em->builder, op, x, y, "");
}

LLVMValueRef apply_int(emitter *em, LLVMOpcode op, LLVMValueRef x, int64_t y) {
  return apply(em, op, x, int_like(em, x, y));
}

LLVMValueRef apply_float(emitter *em, LLVMOpcode op, LLVMValueRef x, double y) {
  return apply(em, op, x, float_like(em, x, y));
}

LLVMValueRef compare_int(emitter *em, LLVMIntPredicate predicate, LLVMValueRef x, int64_t y) {
  return LLVMBuildICmp(em->builder, predicate, x, int_like(em, x, y), "");
}

LLVMValueRef compare_float(emitter *em, LLVMRealPredicate predicate, LLVMValueRef x, double y) {
  return LLVMBuildFCmp(em->builder, predicate, x, float_like(em, x, y), "");
}

LLVMValueRef choose(emitter *em, LLVMValueRef condition, LLVMValueRef then,
                    LLVMValueRef otherwise) {
  if (LLVMIsNull(condition))
    return otherwise;
  return LLVMBuildSelect(em->builder, condition, then, otherwise, "");
}

LLVMValueRef call_intrinsic(emitter *em, const char *name, int overload_count,
                            LLVMTypeRef *overloads, int count, LLVMValueRef *arguments) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  LLVMValueRef callee =
      LLVMGetIntrinsicDeclaration(em->module, id, overloads, (size_t)overload_count);
  return LLVMBuildCall2(em->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                        (unsigned)count, "");
}

LLVMValueRef call_on_bits(emitter *em, const char *name, int count, LLVMValueRef *arguments) {
  LLVMTypeRef result = LLVMTypeOf(arguments[0]), *wanted = NEW_ARRAY(em->arena, LLVMTypeRef, count);
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  LLVMGetParamTypes(LLVMIntrinsicGetType(em->context, id, NULL, 0), wanted);
  for (int i = 0; i < count; i++)
    arguments[i] = LLVMBuildBitCast(em->builder, arguments[i], wanted[i], "");
  return LLVMBuildBitCast(em->builder, call_intrinsic(em, name, 0, NULL, count, arguments), result,
                          "");
}

static LLVMValueRef call_on_floats(emitter *em, const char *name, int count,
                                   LLVMValueRef *arguments) {
  LLVMTypeRef type = LLVMTypeOf(arguments[0]);
  return call_intrinsic(em, name, 1, &type, count, arguments);
}

LLVMValueRef float_intrinsic(emitter *em, const char *name, LLVMValueRef x) {
  return call_on_floats(em, name, 1, &x);
}

LLVMValueRef copy_sign(emitter *em, LLVMValueRef magnitude, LLVMValueRef sign) {
  return call_on_floats(em, "llvm.copysign", 2, (LLVMValueRef[]){magnitude, sign});
}

LLVMValueRef multiply_add(emitter *em, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z) {
  return call_on_floats(em, "llvm.fmuladd", 3, (LLVMValueRef[]){x, y, z});
}

LLVMAttributeRef enum_attribute(emitter *em, const char *name, uint64_t value) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  return LLVMCreateEnumAttribute(em->context, kind, value);
}
