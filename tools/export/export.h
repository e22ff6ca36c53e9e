/* Turns a module into the files of `tensorsched export`.
 *
 * A stub is the runtime and the calls of stub/net.h, compiled as one object when tensorsched is
 * built. Exporting gives its calls the network's name, and fills its empty sections. */
#pragma once

#include "base/file.h"
#include "runtime/module.h"

typedef struct exported {
  const ts_module *module;
  const char *name; /* a C identifier */
  uint32_t threads; /* that the workspace has room for */
} exported;

/* A file's contents are its two pieces. The second borrows the module's bytes, or is empty. */
typedef struct export_file {
  const char *name;
  file_piece pieces[2];
} export_file;

export_file export_archive(arena *a, const exported *e);
export_file export_header(arena *a, const exported *e);
/* All the kernels of a CUDA module, as one PTX module. */
export_file export_ptx(arena *a, const exported *e);

/* A file of embedded.S, with a NUL after it. The foreign stub is empty if it was not built. */
typedef struct embedded {
  uint64_t size;
  char bytes[];
} embedded;
extern const embedded common_declarations, cpu_declarations, cuda_declarations;
extern const embedded native_stub, foreign_stub, cuda_stub;

/* ---- Text ---- */

typedef struct renaming {
  const char *from, *to;
} renaming;

/* Writes `text`, with a new start for each word that starts with a `from`. */
void write_renamed(writer *w, const char *text, const renaming *renamings, int count);
/* A C string literal of printable ASCII, which can also stand in a comment. */
const char *quoted_text(arena *a, const char *text);
