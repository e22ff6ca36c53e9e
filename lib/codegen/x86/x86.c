/* Describes x86-64 to the shared emitter. */
#include "codegen/x86/x86.h"

#include "codegen/llvm/emitter.h"

#include <elf.h>
#include <llvm-c/Target.h>
#include <string.h>

static const struct {
  uint64_t bit;
  const char *names;
} feature_names[] = {
    {FEATURE_SSE4_2, "+sse4.2,+popcnt"},
    {FEATURE_AVX, "+avx"},
    {FEATURE_AVX2, "+avx2"},
    {FEATURE_FMA, "+fma"},
    {FEATURE_F16C, "+f16c"},
    {FEATURE_BMI2, "+bmi,+bmi2"},
    {FEATURE_AVX512, "+avx512f,+avx512cd,+avx512bw,+avx512dq,+avx512vl"},
    {FEATURE_AVX512_VNNI, "+avx512vnni"},
    {FEATURE_AVX_VNNI, "+avxvnni"},
    {FEATURE_AVX512_BF16, "+avx512bf16"},
};

static const char *const options[] = {
    "-x86-experimental-pref-innermost-loop-alignment=5",
    /* Skylake decodes a loop anew in each iteration if its branch touches such a boundary. */
    "-x86-branches-within-32B-boundaries",
    NULL,
};

static const char *const attributes[] = {
    "tune-cpu", "generic", "prefer-vector-width", "512", "min-legal-vector-width", "512", NULL,
};

static void start(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86Disassembler();
}

static const char *given(const target *t, uint64_t any_feature, const char *intrinsic) {
  return t->features & any_feature ? intrinsic : NULL;
}

static machine describe(arena *a, const target *t) {
  writer features = {.arena = a};
  write_format(&features, "+sse2");
  for (int i = 0; i < COUNT_OF(feature_names); i++)
    if (t->features & feature_names[i].bit)
      write_format(&features, ",%s", feature_names[i].names);
  return (machine){
      .backend = &x86_backend,
      .target = t,
      .cpu = "x86-64",
      .features = features.data,
      .converts_f16 = t->features & FEATURE_F16C,
      .rounds_floats = t->features & FEATURE_SSE4_2,
      .clusters_loads = true,
      .merges_narrowings = true,
      .overwrites_lone_lanes = t->features & FEATURE_AVX512,
      .masks_stores_slowly = !(t->features & FEATURE_AVX512),
      .pair_dots = {"llvm.x86.sse2.pmadd.wd", given(t, FEATURE_AVX2, "llvm.x86.avx2.pmadd.wd"),
                    given(t, FEATURE_AVX512, "llvm.x86.avx512.pmaddw.d.512")},
      .short_dots = {given(t, FEATURE_SSE4_2, "llvm.x86.ssse3.pmadd.ub.sw.128"),
                     given(t, FEATURE_AVX2, "llvm.x86.avx2.pmadd.ub.sw"),
                     given(t, FEATURE_AVX512, "llvm.x86.avx512.pmaddubs.w.512")},
      .scale_by_power = given(t, FEATURE_AVX512, "llvm.x86.avx512.mask.scalef.ps.512")};
}

static LLVMValueRef add_dot(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x,
                            LLVMValueRef y) {
  const target *t = em->machine->target;
  const char *names[OP_COUNT][DOT_WIDTHS] = {
      [OP_QUAD_DOT] = {given(t, FEATURES_VNNI, "llvm.x86.avx512.vpdpbusd.128"),
                       given(t, FEATURES_VNNI, "llvm.x86.avx512.vpdpbusd.256"),
                       given(t, FEATURE_AVX512_VNNI, "llvm.x86.avx512.vpdpbusd.512")},
      [OP_BF16_DOT] = {given(t, FEATURE_AVX512_BF16, "llvm.x86.avx512bf16.dpbf16ps.128"),
                       given(t, FEATURE_AVX512_BF16, "llvm.x86.avx512bf16.dpbf16ps.256"),
                       given(t, FEATURE_AVX512_BF16, "llvm.x86.avx512bf16.dpbf16ps.512")}};
  const char *name = for_lanes_of(x, names[op]);
  return name ? call_on_bits(em, name, 3, (LLVMValueRef[]){sum, x, y}) : NULL;
}

static bool relocate(uint8_t *code, relocation r) {
  if (r.type != R_X86_64_PC32)
    return false;
  int32_t distance = (int32_t)(r.referent - (int64_t)r.position);
  memcpy(code + r.position, &distance, sizeof distance);
  return true;
}

const backend x86_backend = {.architecture = ARCHITECTURE_X86_64,
                             .triple = "x86_64-unknown-linux-gnu",
                             .code_model = LLVMCodeModelSmall,
                             .start = start,
                             .options = options,
                             .attributes = attributes,
                             .describe = describe,
                             .relocate = relocate,
                             .add_dot = add_dot};
