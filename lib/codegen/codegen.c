/* Chooses a target's back end, and takes a kernel through LLVM to an image. */
#include "codegen/codegen.h"

#include "codegen/llvm/pipeline.h"
#include "codegen/x86/x86.h"

#include <llvm-c/Core.h>
#include <pthread.h>

static const backend *const backends[] = {&x86_backend};

static void start_backends(void) { start_llvm(backends, COUNT_OF(backends)); }

static machine describe_machine(arena *a, const target *t) {
  static pthread_once_t started = PTHREAD_ONCE_INIT;
  pthread_once(&started, start_backends);
  for (int i = 0; i < COUNT_OF(backends); i++)
    if (backends[i]->architecture == t->architecture)
      return backends[i]->describe(a, t);
  arena_fail(a, TS_ERROR_UNSUPPORTED, "this build makes no code for the architecture of \"%s\"",
             t->name);
}

const char *generator_version(arena *a) {
  unsigned major, minor, patch;
  LLVMGetVersion(&major, &minor, &patch);
  return arena_format(a, TS_VERSION " revision %d LLVM %u.%u.%u", CODE_REVISION, major, minor,
                      patch);
}

static const layout *parameter_layouts(arena *a, const loop_kernel *k) {
  layout *layouts = NEW_ARRAY(a, layout, k->parameter_count);
  for (int i = 0; i < k->buffer_count; i++)
    if (k->buffers[i].storage == STORAGE_PARAMETER)
      layouts[k->buffers[i].place] = k->buffers[i].layout;
  return layouts;
}

image generate_image(arena *a, const loop_kernel *k, const target *t) {
  machine m = describe_machine(a, t);
  LLVMModuleRef module = emit_module(a, k, &m);
  linked_object linked = link_object(a, compile_module(a, module, &m), m.backend);

  image_phase *phases = NEW_ARRAY(a, image_phase, k->phase_count);
  for (int i = 0; i < k->phase_count; i++)
    phases[i] = (image_phase){symbol_offset(a, &linked, phase_symbol(a, i)), k->phases[i].tasks};
  return (image){.code = linked.code,
                 .code_size = linked.code_size,
                 .text_size = linked.text_size,
                 .phases = phases,
                 .phase_count = k->phase_count,
                 .layouts = parameter_layouts(a, k),
                 .parameter_count = k->parameter_count,
                 .shared_bytes = k->shared_bytes,
                 .scratch_bytes = k->scratch_bytes};
}

const char *disassemble_image(arena *a, const image *i, const target *t) {
  machine m = describe_machine(a, t);
  return disassemble(a, i, &m);
}
