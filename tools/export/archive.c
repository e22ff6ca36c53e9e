/* Makes an exported network's static library out of a stub and the module. */
#include "base/integer.h"
#include "export/export.h"
#include "export/stub/payload.h"
#include "runtime/loaded.h"

#include <ar.h>
#include <elf.h>
#include <endian.h>
#include <string.h>

/* Of the object, whose size an archive gives in ten digits. */
#define MAX_OBJECT_BYTES ((size_t)9999999999)
/* Linkers for AArch64 put the weights between code and the tables that must reach it in 32 bits. */
#define MAX_AARCH64_OBJECT_BYTES ((size_t)2000 << 20)

/* All of the ELF object but the module's bytes, which follow it. */
typedef struct object {
  writer bytes;
  writer call_names; /* each ends in a NUL */
  uint32_t call_count;
} object;

static void pad(writer *w, int alignment) {
  static const char zeros[BUFFER_ALIGNMENT];
  write_bytes(w, zeros, (size_t)round_up((int64_t)w->size, alignment) - w->size);
}

/* ---- The object ---- */

static const embedded *choose_stub(arena *a, const target *t) {
  if (target_is_gpu(t))
    return &cuda_stub;
  if (t->architecture == HOST_ARCHITECTURE)
    return &native_stub;
  if (t->architecture != ARCHITECTURE_X86_64 && t->architecture != ARCHITECTURE_AARCH64)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "this version does not know the module's architecture");
  if (!foreign_stub.size)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "this tensorsched was built with no cross compiler for the target \"%s\"; install "
               "%s-linux-gnu-gcc and its libc, and build it again",
               t->name, t->architecture == ARCHITECTURE_X86_64 ? "x86_64" : "aarch64");
  return &foreign_stub;
}

/* The stub is our own, so its offsets are trusted. The header lasts until the object grows. */
static Elf64_Shdr *find_section(const object *o, const char *name) {
  const Elf64_Ehdr *file = (const Elf64_Ehdr *)o->bytes.data;
  Elf64_Shdr *sections = (Elf64_Shdr *)(o->bytes.data + file->e_shoff);
  const char *names = o->bytes.data + sections[file->e_shstrndx].sh_offset;
  for (Elf64_Shdr *s = sections; s < sections + file->e_shnum; s++)
    if (!strcmp(names + s->sh_name, name))
      return s;
  arena_fail(o->bytes.arena, TS_ERROR_INTERNAL, "the stub has no section %s", name);
}

/* The section becomes the next `size` bytes, which are those at `contents` unless that is null. */
static void replace_section(object *o, const char *name, const void *contents, size_t size) {
  pad(&o->bytes, BUFFER_ALIGNMENT);
  size_t offset = o->bytes.size;
  if (contents)
    write_bytes(&o->bytes, contents, size);
  Elf64_Shdr *s = find_section(o, name);
  s->sh_offset = offset;
  s->sh_size = size;
}

/* All else that the stub defines is local, so networks and the library can be linked together. */
static void rename_calls(object *o, const char *name) {
  const Elf64_Shdr *table = find_section(o, ".symtab"), *old = find_section(o, ".strtab");
  const char *old_names = o->bytes.data + old->sh_offset;
  Elf64_Sym *symbols = (Elf64_Sym *)(o->bytes.data + table->sh_offset);
  for (Elf64_Sym *s = symbols + table->sh_info; s < symbols + table->sh_size / sizeof *s; s++) {
    if (s->st_shndx == SHN_UNDEF)
      continue;
    const char *call = old_names + s->st_name + strlen("net_");
    s->st_name = (uint32_t)(old->sh_size + o->call_names.size);
    write_format(&o->call_names, "%s_%s%c", name, call, '\0');
    o->call_count++;
  }
  writer names = {.arena = o->bytes.arena};
  write_bytes(&names, old_names, old->sh_size);
  write_bytes(&names, o->call_names.data, o->call_names.size);
  replace_section(o, ".strtab", names.data, names.size);
}

/* What opening the module takes, found by trial: structs are alike on all our architectures. A CPU
 * that cannot run it also needs room for the reason. */
static size_t measure_room(arena *a, const ts_module *module, const uint8_t *code) {
  arena *scratch = arena_child(a);
  for (size_t size = 1 << 16;; size *= 2) {
    char *room = NEW_ARRAY(scratch, char, size);
    ts_module trial = {.memory = arena_within(room, size)};
    ts_error error = {0};
    ts_status status = module_open_linked(&trial, module->bytes, module->size, code, &error);
    size_t used = trial.memory.blocks ? 0 : (size_t)(trial.memory.next - room);
    arena_release(&trial.memory);
    arena_release(scratch);
    if (status != TS_OK)
      arena_raise(a, &error);
    if (used)
      return used + sizeof(ts_error);
  }
}

static object make_object(arena *a, const exported *e) {
  const ts_module *m = e->module;
  const embedded *stub = choose_stub(a, &m->parts.target);
  size_t code_size;
  const uint8_t *code = module_joined_code(a, m, &code_size);
  export_settings settings = {m->size, measure_room(a, m, code), e->threads};

  object o = {{.arena = a}, {.arena = a}};
  write_bytes(&o.bytes, stub->bytes, stub->size);
  rename_calls(&o, e->name);
  find_section(&o, ROOM_SECTION)->sh_size = settings.room_bytes;
  replace_section(&o, SETTINGS_SECTION, &settings, sizeof settings);
  if (!ts_module_is_cuda(m))
    replace_section(&o, CODE_SECTION, code, code_size);
  replace_section(&o, MODULE_SECTION, NULL, m->size);
  return o;
}

static void check_size(arena *a, const object *o, size_t size) {
  bool is_aarch64 = ((const Elf64_Ehdr *)o->bytes.data)->e_machine == EM_AARCH64;
  size_t most = is_aarch64 ? MAX_AARCH64_OBJECT_BYTES : MAX_OBJECT_BYTES;
  if (size > most)
    arena_fail(a, TS_ERROR_LIMIT,
               "the library would have %zu bytes, and one for this machine may have %zu; load the "
               "module with libtensorsched-runtime instead",
               size, most);
}

/* ---- The archive ---- */

/* With no date and no owner, so that equal modules give equal files. */
static void begin_member(writer *w, const char *name, size_t size) {
  write_format(w, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG, name, 0, 0, 0, 644, size);
}

/* It tells the linker that every call is in the member that follows. */
static void write_index(writer *w, object *o) {
  size_t numbers_size = (1 + o->call_count) * sizeof(uint32_t);
  size_t size = (size_t)round_up((int64_t)(numbers_size + o->call_names.size), sizeof(uint64_t));
  begin_member(w, "/", size);
  size_t end = w->size + size;
  write_u32(w, htobe32(o->call_count));
  for (uint32_t i = 0; i < o->call_count; i++)
    write_u32(w, htobe32((uint32_t)end));
  write_bytes(w, o->call_names.data, o->call_names.size);
  write_bytes(w, (char[sizeof(uint64_t)]){0}, end - w->size);
}

export_file export_archive(arena *a, const exported *e) {
  const ts_module *m = e->module;
  object o = make_object(a, e);
  check_size(a, &o, o.bytes.size + m->size);
  writer w = {.arena = a};
  write_format(&w, ARMAG);
  write_index(&w, &o);
  begin_member(&w, arena_format(a, "%.13s.o/", e->name), o.bytes.size + m->size);
  write_bytes(&w, o.bytes.data, o.bytes.size);
  return (export_file){arena_format(a, "lib%s.a", e->name),
                       {{w.data, w.size}, {m->bytes, m->size}}};
}
