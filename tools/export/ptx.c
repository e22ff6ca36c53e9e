/* Joins a module's kernels, each a PTX module of its own, into one that ptxas takes. */
#include "export/export.h"

#include <inttypes.h>
#include <string.h>

/* This line ends the directives that a module has only once, and that all its images agree on. */
static const char last_directive[] = ".address_size 64\n";

static void write_image(writer *w, const exported *e, int index) {
  arena *a = w->arena;
  const image *i = &module_parts_of(e->module)->images[index];
  const char *text = arena_format(a, "%.*s", (int)i->code_size, i->code);
  const char *body = strstr(text, last_directive);
  if (!body)
    arena_fail(a, TS_ERROR_FORMAT, "the module is damaged: the code of a kernel is not PTX");
  body += strlen(last_directive);
  if (!index)
    write_bytes(w, text, (size_t)(body - text));

  /* All that the code generator declares outside a kernel. */
  renaming globals[] = {{"phase"}, {"scratch"}, {"zeros"}};
  for (renaming *r = globals; r < globals + COUNT_OF(globals); r++)
    r->to = arena_format(a, "%s_code%d_%s", e->name, index, r->from);
  write_format(w, "\n");
  for (int p = 0; p < i->phase_count; p++)
    write_format(w, "// %s%d: %" PRId64 " blocks of %u threads, with %u bytes of shared memory\n",
                 globals[0].to, p, i->phases[p].tasks, i->phases[p].threads,
                 i->phases[p].block_bytes);
  write_renamed(w, body, globals, COUNT_OF(globals));
}

export_file export_ptx(arena *a, const exported *e) {
  const module_parts *parts = module_parts_of(e->module);
  writer w = {.arena = a};
  write_format(&w, "// The kernels of lib%s.a, which has its own copy. A run launches:\n", e->name);
  for (int n = 0; n < parts->launch_count; n++)
    write_format(&w, "//   %s_code%d for %s\n", e->name, parts->launches[n].image,
                 quoted_text(a, parts->launches[n].info.name));
  for (int i = 0; i < parts->image_count; i++)
    write_image(&w, e, i);
  return (export_file){arena_format(a, "%s.ptx", e->name), {{w.data, w.size}}};
}
