/* Describes AArch64 to the shared emitter. */
#include "codegen/aarch64/aarch64.h"

#include "codegen/aarch64/instructions.h"

#include <elf.h>
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

enum { MAX_SVE_SCALE = 16 };

static const struct {
  uint64_t bit;
  const char *name;
} feature_names[] = {
    {FEATURE_DOTPROD, "+dotprod"}, {FEATURE_I8MM, "+i8mm"}, {FEATURE_BF16, "+bf16"},
    {FEATURE_SVE, "+sve"},         {FEATURE_SVE2, "+sve2"},
};

static const char *const options[] = {NULL};
static const char *const attributes[] = {NULL};

static void start(void) {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeAArch64Disassembler();
}

static machine describe(arena *a, const target *t) {
  writer features = {.arena = a};
  write_format(&features, "+neon");
  for (int i = 0; i < COUNT_OF(feature_names); i++)
    if (t->features & feature_names[i].bit)
      write_format(&features, ",%s", feature_names[i].name);
  machine m = {&aarch64_backend,
               t,
               "generic",
               features.data,
               .converts_f16 = true,
               .rounds_floats = true,
               .rounds_twice = LLVM_VERSION_MAJOR < 22};
  if (t->features & FEATURES_SVE_LENGTH) {
    m.least_scale = m.most_scale = features_vector_bytes(t->features) / SHORTEST_VECTOR_BYTES;
  } else if (t->features & FEATURE_SVE) {
    m.least_scale = 1;
    m.most_scale = MAX_SVE_SCALE;
  }
  return m;
}

/* The tiny code model reaches a megabyte each way, and unlike the small one needs no image to start
 * on a page. A load counts that distance in words, and `adr` has its low bits elsewhere. */
static bool relocate(uint8_t *code, relocation r) {
  enum { REACH = 1 << 20, WORDS_MASK = 0x7ffff, WORDS_AT = 5, BYTES_AT = 29 };
  int64_t distance = r.referent - (int64_t)r.position;
  if ((r.type != R_AARCH64_ADR_PREL_LO21 && r.type != R_AARCH64_LD_PREL_LO19) ||
      distance < -REACH || distance >= REACH)
    return false;
  uint32_t instruction;
  memcpy(&instruction, code + r.position, sizeof instruction);
  instruction |= ((uint32_t)distance >> 2 & WORDS_MASK) << WORDS_AT;
  instruction |= ((uint32_t)distance & 3) << BYTES_AT;
  memcpy(code + r.position, &instruction, sizeof instruction);
  return true;
}

const backend aarch64_backend = {.architecture = ARCHITECTURE_AARCH64,
                                 .triple = "aarch64-unknown-linux-gnu",
                                 .code_model = LLVMCodeModelTiny,
                                 .start = start,
                                 .options = options,
                                 .attributes = attributes,
                                 .describe = describe,
                                 .relocate = relocate,
                                 .add_dot = aarch64_add_dot,
                                 .add_indexed = aarch64_add_indexed,
                                 .make_room_for_groups = aarch64_make_room_for_groups};
