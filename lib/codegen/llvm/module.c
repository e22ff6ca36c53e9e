/* Emits all the versions of a kernel into one module, with the functions that choose between them.
 */
#include "codegen/llvm/emitter.h"
#include "codegen/llvm/pipeline.h"
#include "schedule/intrinsic.h"

static void turn_to(emitter *em, const loop_kernel *k, const machine *m) {
  em->kernel = k;
  em->machine = m;
  em->buffer_versions = NEW_ARRAY(em->arena, int64_t, k->buffer_count);
  em->register_versions = NEW_ARRAY(em->arena, int64_t, k->register_count);
}

static LLVMBasicBlockRef pass_on(emitter *em, LLVMValueRef callee) {
  LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(em->context, em->function, "");
  LLVMPositionBuilderAtEnd(em->builder, block);
  unsigned count = LLVMCountParams(em->function);
  LLVMValueRef *arguments = NEW_ARRAY(em->arena, LLVMValueRef, count);
  LLVMGetParams(em->function, arguments);
  LLVMSetTailCall(
      LLVMBuildCall2(em->builder, LLVMGlobalGetValueType(callee), callee, arguments, count, ""),
      true);
  LLVMBuildRetVoid(em->builder);
  return block;
}

static void emit_versions(emitter *em, const loop_kernel *const *kernels, const machine *machines,
                          int count, int index) {
  LLVMValueRef chooser = declare_phase(em, phase_symbol(em->arena, index)),
               versions[MAX_VERSIONS] = {0};
  for (int i = 0; i < count; i++) {
    turn_to(em, kernels[i], &machines[i]);
    versions[i] = emit_phase(em, index, "version");
    LLVMSetLinkage(versions[i], LLVMInternalLinkage);
  }
  em->function = chooser;
  LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(em->context, chooser, "");
  LLVMBasicBlockRef otherwise = pass_on(em, versions[0]);
  LLVMPositionBuilderAtEnd(em->builder, entry);
  LLVMTypeRef number = value_type(em, TS_I64, 1);
  LLVMValueRef choice = LLVMBuildSwitch(
      em->builder, call_intrinsic(em, "llvm.vscale", 1, &number, 0, NULL), otherwise, MAX_VERSIONS);
  for (int i = 1; i < count; i++)
    LLVMAddCase(choice, index_constant(em, machines[i].least_scale), pass_on(em, versions[i]));
}

static void release_context(void *context) { LLVMContextDispose(context); }
static void release_builder(void *builder) { LLVMDisposeBuilder(builder); }

LLVMModuleRef emit_module(arena *a, const loop_kernel *const *kernels, const machine *machines,
                          int versions) {
  const loop_kernel *k = kernels[0];
  emitter em = {.arena = a};
  turn_to(&em, k, machines);
  em.intrinsics = NEW_ARRAY(a, LLVMValueRef, k->intrinsics ? k->intrinsics->number + 1 : 0);
  em.context = LLVMContextCreate();
  arena_defer(a, release_context, em.context); /* It owns the module. */
  LLVMContextSetDiscardValueNames(em.context, true);
  em.module = LLVMModuleCreateWithNameInContext("kernel", em.context);
  em.builder = LLVMCreateBuilderInContext(em.context);
  arena_defer(a, release_builder, em.builder);
  for (int i = 0; i < k->phase_count; i++) {
    if (versions == 1)
      emit_phase(&em, i, phase_symbol(a, i));
    else
      emit_versions(&em, kernels, machines, versions, i);
  }
  return em.module;
}
