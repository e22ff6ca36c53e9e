/* Prints an image's instructions. */
#include "codegen/llvm/pipeline.h"

#include <llvm-c/Disassembler.h>
#include <string.h>

/* LLVM puts tabs before and after the mnemonic. */
static void write_instruction(writer *w, size_t offset, char *text) {
  for (char *tab = strchr(text, '\t'); tab; tab = strchr(tab, '\t'))
    *tab = ' ';
  write_format(w, "%6zx: %s\n", offset, text);
}

/* There are no symbols, but being able to ask makes LLVM print a branch's target as an offset. */
static const char *no_symbol(void *data, uint64_t value, uint64_t *kind, uint64_t position,
                             const char **name) {
  (void)data, (void)value, (void)position;
  *kind = LLVMDisassembler_ReferenceType_InOut_None;
  return *name = NULL;
}

const char *disassemble(arena *a, const image *i, const machine *m) {
  LLVMDisasmContextRef decoder = LLVMCreateDisasmCPUFeatures(m->backend->triple, m->cpu,
                                                             m->features, NULL, 0, NULL, no_symbol);
  if (!decoder)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "LLVM has no disassembler for %s", m->backend->triple);
  arena_defer(a, LLVMDisasmDispose, decoder);

  writer w = {.arena = a};
  for (size_t offset = 0; offset < i->text_size;) {
    for (int p = 0; p < i->phase_count; p++)
      if (i->phases[p].entry == offset)
        write_format(&w, "%s:\n", phase_symbol(a, p));
    char text[256];
    size_t size = LLVMDisasmInstruction(decoder, (uint8_t *)i->code + offset, i->text_size - offset,
                                        offset, text, sizeof text);
    if (!size)
      arena_fail(a, TS_ERROR_FORMAT, "the code has no valid instruction at offset %zu", offset);
    write_instruction(&w, offset, text);
    offset += size;
  }
  return w.data ? w.data : "";
}
