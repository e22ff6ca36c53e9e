/* Writes an exported network's header: macros for its tensors, and then the stub's declarations. */
#include "base/extents.h"
#include "export/export.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_NAME_LETTERS = 80 };

typedef struct header {
  writer text;
  const char *capitals; /* of the network's name */
  const char **macros;  /* all that the model's names have given so far */
  int macro_count;
} header;

/* ---- Macros from the model's names ---- */

/* The ASCII letters and digits in capitals, with one underscore before each run of them. */
static const char *macro_suffix(arena *a, const char *name) {
  char suffix[MAX_NAME_LETTERS + 2] = "";
  int length = 0;
  bool in_run = false;
  for (const unsigned char *c = (const unsigned char *)name; *c && length < MAX_NAME_LETTERS; c++) {
    bool kept = isascii(*c) && isalnum(*c);
    if (kept && !in_run)
      suffix[length++] = '_';
    if (kept)
      suffix[length++] = (char)toupper(*c);
    in_run = kept;
  }
  return arena_format(a, "%s", suffix);
}

/* Each name has companions such as X_BYTES, so a name may not be another's companion either. */
static bool is_companion(const char *macro, const char *of) {
  size_t length = strlen(of);
  return !strncmp(macro, of, length) &&
         (!macro[length] || !strcmp(macro + length, "_BYTES") ||
          !strcmp(macro + length, "_LEAST") || !strcmp(macro + length, "_MOST"));
}

static bool is_taken(const header *h, const char *macro) {
  for (int i = 0; i < h->macro_count; i++)
    if (is_companion(macro, h->macros[i]) || is_companion(h->macros[i], macro))
      return true;
  return false;
}

/* Defines the macro for item number `index`, and returns it. */
static const char *define_index(header *h, const char *role, uint32_t index, const char *name) {
  arena *a = h->text.arena;
  const char *suffix = macro_suffix(a, name);
  const char *macro = arena_format(a, "%s_%s%s", h->capitals, role, suffix);
  for (bool unnamed = !*suffix; unnamed || is_taken(h, macro); unnamed = false)
    macro = arena_format(a, "%s_%u", macro, index);
  PUSH(a, h->macros, h->macro_count, macro);
  write_format(&h->text, "#define %s %u\n", macro, index);
  return macro;
}

static void define_tensors(header *h, const ts_module *module, const char *role,
                           const ts_tensor_info *(*tensor_at)(const ts_module *, uint32_t)) {
  arena *a = h->text.arena;
  uint32_t count = 0;
  for (const ts_tensor_info *t; (t = tensor_at(module, count)); count++) {
    write_format(&h->text, "/* %s: %s%s */\n", quoted_text(a, t->name), ts_type_name(t->type),
                 extents_text(a, t->rank, t->shape));
    const char *macro = define_index(h, role, count, t->name);
    write_format(&h->text, "#define %s_BYTES %" PRIu64 "\n", macro, t->bytes);
  }
  write_format(&h->text, "#define %s_%sS %u\n\n", h->capitals, role, count);
}

static void define_dims(header *h, const ts_module *module) {
  uint32_t count = 0;
  for (const ts_dim_info *d; (d = ts_module_dim(module, count)); count++) {
    write_format(&h->text, "/* %s */\n", quoted_text(h->text.arena, d->name));
    const char *macro = define_index(h, "DIM", count, d->name);
    write_format(&h->text, "#define %s_LEAST %" PRId64 "\n#define %s_MOST %" PRId64 "\n", macro,
                 d->least, macro, d->most);
  }
  write_format(&h->text, "#define %s_DIMS %u\n\n", h->capitals, count);
}

/* ---- The file ---- */

static const char *in_capitals(arena *a, const char *name) {
  char *capitals = arena_format(a, "%s", name);
  for (char *c = capitals; *c; c++)
    *c = (char)toupper((unsigned char)*c);
  return capitals;
}

static void declare_calls(header *h, const exported *e) {
  writer *w = &h->text;
  renaming names[] = {{"net_", arena_format(w->arena, "%s_", e->name)},
                      {"NET_", arena_format(w->arena, "%s_", h->capitals)}};
  write_format(w, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
  write_renamed(w, common_declarations.bytes, names, COUNT_OF(names));
  write_format(w, "\n");
  write_renamed(w, ts_module_is_cuda(e->module) ? cuda_declarations.bytes : cpu_declarations.bytes,
                names, COUNT_OF(names));
  write_format(w, "\n#ifdef __cplusplus\n}\n#endif\n");
}

export_file export_header(arena *a, const exported *e) {
  header h = {{.arena = a}, in_capitals(a, e->name)};
  write_format(&h.text,
               "/* The network of lib%s.a, for the target %s. tensorsched %s wrote this file. */\n"
               "#ifndef TENSORSCHED_EXPORTED_%s_H\n#define TENSORSCHED_EXPORTED_%s_H\n\n"
               "/* ---- Places in `inputs`, `outputs` and `sizes`; and bytes at the largest sizes "
               "---- */\n\n",
               e->name, quoted_text(a, module_parts_of(e->module)->target.name), ts_version(),
               e->name, e->name);
  define_tensors(&h, e->module, "INPUT", ts_module_input);
  define_tensors(&h, e->module, "OUTPUT", ts_module_output);
  define_dims(&h, e->module);
  write_format(&h.text, "#define %s_THREADS %u\n\n", h.capitals, e->threads);
  declare_calls(&h, e);
  write_format(&h.text, "\n#endif\n");
  return (export_file){arena_format(a, "%s.h", e->name), {{h.text.data, h.text.size}}};
}
