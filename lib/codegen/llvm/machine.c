/* Has LLVM clean a module up and turn it into an object. */
#include "codegen/llvm/pipeline.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* The emitter has already shared subexpressions, hoisted indices and made pointers step. */
static const char clean_up_passes[] = "always-inline,function(mem2reg)";

static const char *const shared_options[] = {
    "tensorsched",
    /* It would trade the emitter's pointers for indexed addresses. */
    "-disable-lsr",
    /* A register tile fits in the order that it is written in, and the CPU reorders anyway. */
    "-enable-misched=false",
    /* These two take a few percent of the time each, to redo or undo what the emitter did. */
    "-disable-cgp",
    "-disable-machine-cse",
    /* When registers run short, reload a constant rather than move it from one to another. */
    "-huge-size-for-split=0",
};

void start_llvm(const backend *const *backends, int count) {
  enum { MAX_OPTIONS = 64 };
  const char *options[MAX_OPTIONS];
  int total = 0;
  for (int i = 0; i < COUNT_OF(shared_options); i++)
    options[total++] = shared_options[i];
  for (int i = 0; i < count; i++) {
    backends[i]->start();
    for (const char *const *option = backends[i]->options; *option; option++)
      options[total++] = *option;
  }
  LLVMParseCommandLineOptions(total, options, NULL);
}

static void release_message(void *message) { LLVMDisposeMessage(message); }
static void release_error_message(void *message) { LLVMDisposeErrorMessage(message); }
static void release_target_machine(void *generator) { LLVMDisposeTargetMachine(generator); }
static void release_buffer(void *object) { LLVMDisposeMemoryBuffer(object); }

/* `message` is where the call that gave `failed` has put its message, if any. */
static void check(arena *a, LLVMBool failed, char **message, const char *step) {
  if (*message)
    arena_defer(a, release_message, *message);
  if (failed)
    arena_fail(a, TS_ERROR_INTERNAL, "LLVM could not %s: %s", step, *message);
  *message = NULL;
}

static LLVMTargetMachineRef create_target_machine(arena *a, const machine *m) {
  const char *triple = m->backend->triple;
  LLVMTargetRef found = NULL;
  char *message = NULL;
  check(a, LLVMGetTargetFromTriple(triple, &found, &message), &message, "find the target");
  LLVMTargetMachineRef generator =
      LLVMCreateTargetMachine(found, triple, m->cpu, m->features, LLVMCodeGenLevelLess,
                              LLVMRelocPIC, m->backend->code_model);
  arena_defer(a, release_target_machine, generator);
  return generator;
}

static void clean_up(arena *a, LLVMModuleRef module, LLVMTargetMachineRef generator,
                     const char *passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, passes, generator, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error)
    return;
  char *message = LLVMGetErrorMessage(error);
  arena_defer(a, release_error_message, message);
  arena_fail(a, TS_ERROR_INTERNAL, "LLVM could not run its passes: %s", message);
}

reader compile_module(arena *a, LLVMModuleRef module, const machine *m) {
  LLVMTargetMachineRef generator = create_target_machine(a, m);
  LLVMTargetDataRef data_layout = LLVMCreateTargetDataLayout(generator);
  LLVMSetModuleDataLayout(module, data_layout);
  LLVMDisposeTargetData(data_layout);
  LLVMSetTarget(module, m->backend->triple);

  /* Malformed IR may become wrong code rather than an error, and verifying it takes little. */
  char *message = NULL;
  check(a, LLVMVerifyModule(module, LLVMReturnStatusAction, &message), &message,
        "accept the kernel");
  clean_up(a, module, generator, clean_up_passes);
  const gpu_backend *gpu = m->backend->gpu;
  if (gpu)
    clean_up(a, module, generator, gpu->clean_up_passes);
  LLVMMemoryBufferRef object = NULL;
  check(a,
        LLVMTargetMachineEmitToMemoryBuffer(
            generator, module, gpu ? LLVMAssemblyFile : LLVMObjectFile, &message, &object),
        &message, "make code");
  arena_defer(a, release_buffer, object);
  return (reader){a, "object", (const uint8_t *)LLVMGetBufferStart(object),
                  LLVMGetBufferSize(object)};
}
