/* Describes CUDA to the shared emitter: its kernels, its kinds of memory and its limits. */
#include "codegen/cuda/cuda.h"

#include "base/integer.h"
#include "codegen/cuda/collectives.h"
#include "lower/warps.h"

#include <inttypes.h>
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };
enum { MAX_ARGUMENTS = 4096 / 8, MAX_PRIVATE_BYTES = 256 << 10 };

static const char *const options[] = {NULL};

static void start(void) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

/* PTX 7.8, of CUDA 11.8, is the first with sm_90, and PTX 8.4 the first with a wgmma of u8 by s8.
 * But from version 22 on, LLVM widens loads over bytes that are not wanted, and says which those
 * are only in PTX 8.3. cuda_text takes that version back. */
static machine describe(arena *a, const target *t) {
  (void)a;
  return (machine){&cuda_backend,
                   t,
                   t->features & FEATURE_SM90A  ? "sm_90a"
                   : t->features & FEATURE_SM90 ? "sm_90"
                                                : "sm_80",
                   t->features & FEATURE_SM90A ? "+ptx84"
                   : LLVM_VERSION_MAJOR >= 22  ? "+ptx83"
                                               : "+ptx78",
                   .converts_f16 = true,
                   .rounds_floats = true};
}

/* LLVM 21 has attributes where older versions have annotations. */
static void state_bound(emitter *em, LLVMValueRef kernel, const char *attribute,
                        const char *annotation, int value) {
#if LLVM_VERSION_MAJOR >= 21
  (void)annotation;
  LLVMAddTargetDependentFunctionAttr(kernel, attribute, arena_format(em->arena, "%d", value));
#else
  (void)attribute;
  LLVMValueRef note[] = {
      kernel, LLVMMDStringInContext(em->context, annotation, (unsigned)strlen(annotation)),
      LLVMConstInt(value_type(em, TS_I32, 1), (unsigned)value, false)};
  LLVMAddNamedMetadataOperand(em->module, "nvvm.annotations",
                              LLVMMDNodeInContext(em->context, note, 3));
#endif
}

/* ptxas then gives a thread as many registers as let one block start, and does not spill to make
 * room for more blocks. */
static void state_threads(emitter *em, LLVMValueRef kernel, int threads) {
  state_bound(em, kernel, "nvvm.maxntid", "maxntidx", threads);
  state_bound(em, kernel, "nvvm.minctasm", "minctasm", 1);
}

/* Only parameters that are never written may overlap, which `noalias` allows. */
static LLVMValueRef declare_kernel(emitter *em, const phase *p, const char *name) {
  unsigned count = (unsigned)em->kernel->parameter_count + 1;
  unsigned all = count + (unsigned)em->kernel->map_count;
  LLVMTypeRef *pointers = NEW_ARRAY(em->arena, LLVMTypeRef, all);
  for (unsigned i = 0; i < all; i++)
    pointers[i] = LLVMPointerTypeInContext(em->context, i < count ? GLOBAL_SPACE : 0);
  LLVMValueRef kernel = LLVMAddFunction(
      em->module, name, LLVMFunctionType(LLVMVoidTypeInContext(em->context), pointers, all, false));
  LLVMSetFunctionCallConv(kernel, LLVMPTXKernelCallConv);
  for (unsigned i = 1; i <= count; i++)
    LLVMAddAttributeAtIndex(kernel, i, enum_attribute(em, "noalias", 0));
  for (unsigned i = count + 1; i <= all; i++) {
    LLVMAddAttributeAtIndex(
        kernel, i,
        LLVMCreateTypeAttribute(em->context, LLVMGetEnumAttributeKindForName("byval", 5),
                                LLVMArrayType2(value_type(em, TS_U8, 1), MAP_BYTES)));
    LLVMAddAttributeAtIndex(kernel, i, enum_attribute(em, "align", MAP_ALIGNMENT));
  }
  state_threads(em, kernel, p->threads);
  return kernel;
}

static LLVMValueRef block_number(emitter *em) {
  return emit_cast(em, TS_U32, TS_I64,
                   call_intrinsic(em, "llvm.nvvm.read.ptx.sreg.ctaid.x", 0, NULL, 0, NULL));
}

/* The launch says how large it is. */
static LLVMValueRef block_memory(emitter *em) {
  LLVMValueRef memory = LLVMGetNamedGlobal(em->module, "scratch");
  if (!memory) {
    memory = LLVMAddGlobalInAddressSpace(em->module, LLVMArrayType2(value_type(em, TS_U8, 1), 0),
                                         "scratch", SHARED_SPACE);
    LLVMSetAlignment(memory,
                     em->kernel->map_count ? SWIZZLE_ROWS * SWIZZLE_BYTES : 2 * BUFFER_ALIGNMENT);
  }
  return memory;
}

static LLVMValueRef locate_buffer(emitter *em, const buffer *b) {
  LLVMTypeRef byte = value_type(em, TS_U8, 1);
  if (b->storage == STORAGE_PARAMETER)
    return LLVMGetParam(em->function, (unsigned)b->place);
  if (b->storage == STORAGE_PRIVATE) {
    LLVMValueRef own = LLVMBuildAlloca(
        em->builder, LLVMArrayType2(byte, (uint64_t)b->elements * ts_type_size(b->type)), "");
    LLVMSetAlignment(own, GPU_ALIGNMENT);
    return own;
  }
  LLVMValueRef area = b->storage == STORAGE_SHARED
                          ? LLVMGetParam(em->function, (unsigned)em->kernel->parameter_count)
                          : block_memory(em);
  return LLVMBuildGEP2(em->builder, byte, area, (LLVMValueRef[]){index_constant(em, b->place)}, 1,
                       "");
}

/* Vectors serve only to move memory, so LLVM's packed arithmetic on halves and bytes is not used.
 */
static const gpu_backend gpu = {.clean_up_passes = "function(scalarizer)",
                                .declare_phase = declare_kernel,
                                .block_number = block_number,
                                .locate_buffer = locate_buffer,
                                .emit_operation = cuda_emit_operation,
                                .emit_signal = cuda_emit_signal,
                                .start_copy = cuda_start_copy};

const backend cuda_backend = {.architecture = ARCHITECTURE_CUDA,
                              .triple = "nvptx64-nvidia-cuda",
                              .code_model = LLVMCodeModelDefault,
                              .gpu = &gpu,
                              .start = start,
                              .options = options,
                              .describe = describe,
                              .add_dot = cuda_add_dot};

static const char *replaced(arena *a, const char *text, const char *from, const char *to) {
  writer w = {.arena = a};
  for (const char *at; (at = strstr(text, from)); text = at + strlen(from))
    write_format(&w, "%.*s%s", (int)(at - text), text, to);
  write_format(&w, "%s", text);
  return (const char *)w.data;
}

/* The pragma is all that LLVM uses of the later version. The emulator reads it as a comment too. */
const char *cuda_text(arena *a, reader emitted) {
  const char *text = arena_format(a, "%.*s", (int)emitted.size, emitted.data);
  text = replaced(a, text, ".version 8.3", ".version 7.8");
  return replaced(a, text, ".pragma \"used_bytes_mask", "// .pragma \"used_bytes_mask");
}

static void require_at_most(arena *a, int64_t value, int64_t most, const char *what) {
  if (value > most)
    arena_fail(a, TS_ERROR_LIMIT,
               "the kernel would have %" PRId64 " %s, and the GPU takes %" PRId64, value, what,
               most);
}

const image_phase *cuda_launches(arena *a, const loop_kernel *k, const target *t) {
  int64_t private_bytes = 0;
  for (const buffer *b = k->buffers; b < k->buffers + k->buffer_count; b++)
    private_bytes +=
        b->storage == STORAGE_PRIVATE ? b->elements * (int64_t)ts_type_size(b->type) : 0;
  require_at_most(a, private_bytes, MAX_PRIVATE_BYTES, "bytes for each thread");
  require_at_most(a,
                  k->parameter_count + 1 + (int64_t)k->map_count * (MAP_BYTES + MAP_ALIGNMENT) / 8,
                  MAX_ARGUMENTS, "arguments");
  image_phase *launches = NEW_ARRAY(a, image_phase, k->phase_count);
  for (int i = 0; i < k->phase_count; i++) {
    int64_t bytes = phase_scratch_bytes(k, &k->phases[i]);
    require_at_most(a, bytes, t->cache_bytes[BLOCK_MEMORY], "bytes of shared memory in a block");
    require_at_most(a, k->phases[i].tasks, INT32_MAX, "blocks");
    launches[i] =
        (image_phase){0, k->phases[i].tasks, (uint32_t)k->phases[i].threads, (uint32_t)bytes};
  }
  return launches;
}

const tensor_map *cuda_maps(arena *a, const loop_kernel *k) {
  tensor_map *maps = COPY_ARRAY(a, tensor_map, k->maps, k->map_count);
  for (tensor_map *m = maps; m < maps + k->map_count; m++) {
    const buffer *b = &k->buffers[m->source];
    m->source = (uint32_t)(b->storage == STORAGE_SHARED ? k->parameter_count : b->place);
    m->offset += b->storage == STORAGE_SHARED ? (uint64_t)b->place : 0;
  }
  return maps;
}
