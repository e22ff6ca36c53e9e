/* Calls tensor intrinsics, whose implementations are linked into the module and later inlined. */
#include "codegen/llvm/emitter.h"
#include "schedule/intrinsic.h"

#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

static void release_message(void *message) { LLVMDisposeMessage(message); }

static const char *owned(arena *a, char *message) {
  arena_defer(a, release_message, message);
  return message;
}

/* The context owns the module until it is linked. */
static LLVMModuleRef parse(emitter *em, const intrinsic *i) {
  LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRangeCopy(
      i->implementation, strlen(i->implementation), i->name);
  LLVMModuleRef module = NULL;
  char *message = NULL;
  /* Text refers to values by their names. */
  LLVMContextSetDiscardValueNames(em->context, false);
  LLVMBool failed = LLVMParseIRInContext(em->context, text, &module, &message);
  LLVMContextSetDiscardValueNames(em->context, true);
  if (failed)
    arena_fail(em->arena, TS_ERROR_INVALID, "the implementation of %s is not LLVM assembly: %s",
               i->name, owned(em->arena, message));
  return module;
}

static LLVMValueRef link_implementation(emitter *em, const intrinsic *i, LLVMTypeRef type) {
  LLVMModuleRef module = parse(em, i);
  LLVMValueRef function = LLVMGetNamedFunction(module, "implementation");
  if (!function || LLVMIsDeclaration(function) || LLVMGlobalGetValueType(function) != type)
    arena_fail(em->arena, TS_ERROR_INVALID, "the intrinsic %s must define @implementation as %s",
               i->name, owned(em->arena, LLVMPrintTypeToString(type)));
  const char *name = arena_format(em->arena, "intrinsic.%s", i->name);
  LLVMSetValueName2(function, name, strlen(name));
  LLVMSetLinkage(function, LLVMExternalLinkage);
  if (LLVMLinkModules2(em->module, module))
    arena_fail(em->arena, TS_ERROR_INVALID, "the implementation of %s cannot be linked", i->name);
  function = LLVMGetNamedFunction(em->module, name);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          enum_attribute(em, "alwaysinline", 0));
  return function;
}

LLVMValueRef emit_call(emitter *em, const expr *call) {
  LLVMValueRef arguments[MAX_INTRINSIC_INPUTS + 1];
  LLVMTypeRef parameters[MAX_INTRINSIC_INPUTS + 1];
  for (int i = 0; i < call->count; i++) {
    arguments[i] = emit_expr(em, call->args[i]);
    parameters[i] = LLVMTypeOf(arguments[i]);
  }
  LLVMTypeRef type = LLVMFunctionType(value_type(em, call->type, call->lanes), parameters,
                                      (unsigned)call->count, false);
  LLVMValueRef *function = &em->intrinsics[call->id];
  if (!*function)
    *function = link_implementation(em, intrinsic_numbered(em->kernel->intrinsics, call->id), type);
  return LLVMBuildCall2(em->builder, type, *function, arguments, (unsigned)call->count, "");
}
