/* Chooses a target's back end, and takes a kernel through LLVM to an image. */
#include "codegen/codegen.h"

#include "base/integer.h"
#include "codegen/aarch64/aarch64.h"
#include "codegen/cuda/cuda.h"
#include "codegen/llvm/pipeline.h"
#include "codegen/x86/x86.h"

#include <llvm-c/Core.h>
#include <pthread.h>
#include <string.h>

static const backend *const backends[] = {&x86_backend, &aarch64_backend, &cuda_backend};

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

static image generate_versions(arena *a, const loop_kernel *const *kernels, const target *targets,
                               int count) {
  machine machines[MAX_VERSIONS] = {0};
  int64_t shared_bytes = 0, scratch_bytes = 0;
  for (int i = 0; i < count; i++) {
    machines[i] = describe_machine(a, &targets[i]);
    shared_bytes = max64(shared_bytes, kernels[i]->shared_bytes);
    scratch_bytes = max64(scratch_bytes, kernels[i]->scratch_bytes);
  }
  LLVMModuleRef module = emit_module(a, kernels, machines, count);
  linked_object linked = link_object(a, compile_module(a, module, machines), machines->backend);

  const loop_kernel *k = kernels[0];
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
                 .shared_bytes = shared_bytes,
                 .scratch_bytes = scratch_bytes};
}

static image generate_ptx(arena *a, const loop_kernel *k, const target *t) {
  const image_phase *phases = cuda_launches(a, k, t);
  machine m = describe_machine(a, t);
  const char *text = cuda_text(a, compile_module(a, emit_module(a, &k, &m, 1), &m));
  size_t size = strlen(text) + 1;
  return (image){.code = (const uint8_t *)text,
                 .code_size = size,
                 .text_size = size,
                 .phases = phases,
                 .phase_count = k->phase_count,
                 .layouts = parameter_layouts(a, k),
                 .parameter_count = k->parameter_count,
                 .shared_bytes = k->shared_bytes,
                 .maps = cuda_maps(a, k),
                 .map_count = k->map_count};
}

image generate_image(arena *a, const loop_kernel *k, const target *t) {
  return target_is_gpu(t) ? generate_ptx(a, k, t) : generate_versions(a, &k, t, 1);
}

static bool same_tasks(const loop_kernel *x, const loop_kernel *y) {
  bool same = x->phase_count == y->phase_count;
  for (int i = 0; same && i < x->phase_count; i++)
    same = x->phases[i].tasks == y->phases[i].tasks;
  return same;
}

image compile_trace(arena *a, const program *p, const char *trace, const target *t,
                    const trimming *trimmed) {
  target versions[MAX_VERSIONS];
  const loop_kernel *kernels[MAX_VERSIONS];
  int count = target_versions(t, versions), done = 0;
  do {
    kernels[done] = lower_trimmed(a, p, trace, &versions[done], trimmed);
    if (!same_tasks(kernels[0], kernels[done]))
      arena_fail(a, TS_ERROR_INVALID,
                 "a parallel loop comes from a scalable split, but code for any length of vectors "
                 "must have one number of tasks");
  } while (++done < count);
  return count == 1 ? generate_image(a, *kernels, t)
                    : generate_versions(a, kernels, versions, count);
}

const char *disassemble_image(arena *a, const image *i, const target *t) {
  if (target_is_gpu(t))
    return arena_format(a, "%.*s", (int)i->code_size, i->code);
  machine m = describe_machine(a, t);
  return disassemble(a, i, &m);
}
