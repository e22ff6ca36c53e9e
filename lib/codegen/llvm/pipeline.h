/* The steps from a kernel to its code. What they take from LLVM lives as long as the arena. */
#pragma once

#include "codegen/llvm/backend.h"
#include "lower/loops.h"
#include "runtime/image.h"

#include <llvm-c/Types.h>

/* LLVM's registry and options belong to the process, so this is called once, before the rest. */
void start_llvm(const backend *const *backends, int count);

/* The module has a phase_function for each phase, under the name that phase_symbol gives. With
 * several versions, in the order of target_versions, that passes on to the one for the CPU. */
LLVMModuleRef emit_module(arena *a, const loop_kernel *const *kernels, const machine *machines,
                          int versions);
static inline const char *phase_symbol(arena *a, int index) {
  return arena_format(a, "phase%d", index);
}

/* Gives the bytes of an ELF object. */
reader compile_module(arena *a, LLVMModuleRef module, const machine *m);

typedef struct linked_symbol {
  const char *name;
  uint64_t offset;
  bool defined;
} linked_symbol;

typedef struct linked_object {
  uint8_t *code;
  size_t code_size, text_size;
  linked_symbol *symbols;
  int symbol_count;
} linked_object;

/* Fails if the object imports anything, has writable data or cannot be placed anywhere. */
linked_object link_object(arena *a, reader object, const backend *b);
uint64_t symbol_offset(arena *a, const linked_object *linked, const char *name);

const char *disassemble(arena *a, const image *i, const machine *m);
