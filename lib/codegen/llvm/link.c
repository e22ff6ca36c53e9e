/* Lays out an ELF object's code and constants as one block that can be loaded anywhere. */
#include "codegen/llvm/pipeline.h"

#include "base/integer.h"

#include <elf.h>
#include <string.h>

typedef struct section {
  Elf64_Shdr header;
  uint64_t offset; /* in the image, if it is loaded */
} section;

typedef struct linker {
  reader object;
  section *sections;
  int section_count;
  linked_object linked;
} linker;

static const void *bytes_at(reader object, uint64_t position, size_t size) {
  read_bytes(&object, position);
  return read_bytes(&object, size);
}

static const void *contents(const linker *l, const section *s) {
  return bytes_at(l->object, s->header.sh_offset, s->header.sh_size);
}

/* The entries of a table, copied so that they are aligned. */
static const void *entries(const linker *l, const section *s, int *count) {
  *count = (int)(s->header.sh_size / s->header.sh_entsize);
  return arena_copy(l->object.arena, contents(l, s), 1, s->header.sh_size);
}

static bool is_loaded(const section *s) { return s->header.sh_flags & SHF_ALLOC; }

static void read_sections(arena *a, linker *l) {
  Elf64_Ehdr file;
  memcpy(&file, bytes_at(l->object, 0, sizeof file), sizeof file);
  l->section_count = file.e_shnum;
  l->sections = NEW_ARRAY(a, section, file.e_shnum);
  for (int i = 0; i < l->section_count; i++) {
    Elf64_Shdr *header = &l->sections[i].header;
    memcpy(header, bytes_at(l->object, file.e_shoff + i * sizeof *header, sizeof *header),
           sizeof *header);
    if (header->sh_flags & SHF_WRITE)
      arena_fail(a, TS_ERROR_INTERNAL, "the kernel has writable data");
  }
}

/* Appends the loaded sections that are, or are not, instructions. */
static void place_sections(linker *l, bool instructions) {
  for (section *s = l->sections; s < l->sections + l->section_count; s++) {
    if (!is_loaded(s) || (bool)(s->header.sh_flags & SHF_EXECINSTR) != instructions)
      continue;
    /* LLVM aligns a constant to its whole length, but reads it one register at a time. */
    int64_t alignment = min64(max64((int64_t)s->header.sh_addralign, 1), BUFFER_ALIGNMENT);
    s->offset = (uint64_t)round_up((int64_t)l->linked.code_size, alignment);
    l->linked.code_size = s->offset + s->header.sh_size;
  }
}

static const section *symbol_table(arena *a, const linker *l) {
  for (int i = 0; i < l->section_count; i++)
    if (l->sections[i].header.sh_type == SHT_SYMTAB)
      return &l->sections[i];
  arena_fail(a, TS_ERROR_INTERNAL, "the kernel has no symbol table");
}

static void read_symbols(arena *a, linker *l) {
  const section *table = symbol_table(a, l);
  const char *names = contents(l, &l->sections[table->header.sh_link]);
  const Elf64_Sym *symbols = entries(l, table, &l->linked.symbol_count);
  l->linked.symbols = NEW_ARRAY(a, linked_symbol, l->linked.symbol_count);
  for (int i = 0; i < l->linked.symbol_count; i++) {
    int home = symbols[i].st_shndx;
    bool defined = home < l->section_count && is_loaded(&l->sections[home]);
    uint64_t offset = defined ? l->sections[home].offset + symbols[i].st_value : 0;
    l->linked.symbols[i] = (linked_symbol){names + symbols[i].st_name, offset, defined};
  }
}

static void apply_relocations(arena *a, linker *l, const section *table, const backend *b) {
  const section *patched = &l->sections[table->header.sh_info];
  int count = 0;
  const Elf64_Rela *records = entries(l, table, &count);
  for (const Elf64_Rela *record = records; record < records + count; record++) {
    const linked_symbol *symbol = &l->linked.symbols[ELF64_R_SYM(record->r_info)];
    if (!symbol->defined)
      arena_fail(a, TS_ERROR_INTERNAL, "the kernel would import \"%s\"", symbol->name);
    relocation r = {ELF64_R_TYPE(record->r_info), patched->offset + record->r_offset,
                    (int64_t)symbol->offset + record->r_addend};
    if (!b->relocate(l->linked.code, r))
      arena_fail(a, TS_ERROR_INTERNAL, "the kernel has a relocation of the unknown type %u",
                 r.type);
  }
}

linked_object link_object(arena *a, reader object, const backend *b) {
  linker l = {.object = object};
  read_sections(a, &l);
  place_sections(&l, true);
  l.linked.text_size = l.linked.code_size;
  place_sections(&l, false);

  l.linked.code = NEW_ARRAY(a, uint8_t, l.linked.code_size);
  const section *end = l.sections + l.section_count;
  for (const section *s = l.sections; s < end; s++)
    if (is_loaded(s))
      memcpy(l.linked.code + s->offset, contents(&l, s), s->header.sh_size);
  read_symbols(a, &l);
  for (const section *s = l.sections; s < end; s++)
    if (s->header.sh_type == SHT_RELA)
      apply_relocations(a, &l, s, b);
  return l.linked;
}

uint64_t symbol_offset(arena *a, const linked_object *linked, const char *name) {
  for (int i = 0; i < linked->symbol_count; i++)
    if (linked->symbols[i].defined && !strcmp(linked->symbols[i].name, name))
      return linked->symbols[i].offset;
  arena_fail(a, TS_ERROR_INTERNAL, "the kernel lacks \"%s\"", name);
}
