/* Opens the models and modules that a subcommand is given, and prepares where it writes. */
#include "files.h"

#include "base/file.h"
#include "ir/builder.h"
#include "runtime/module.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

const ts_program *import_model(arena *a, const char *path, const ts_onnx_options *dims) {
  ts_program *model;
  ts_error error = {0};
  if (ts_onnx_import(path, dims, &model, &error) != TS_OK)
    arena_raise(a, &error);
  program_defer(a, model);
  return model;
}

const ts_module *open_module(arena *a, const char *path) {
  ts_module *module;
  ts_error error = {0};
  if (module_open(path, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

static bool is_same_file(const char *path, const char *other) {
  struct stat x, y;
  return !strcmp(path, other) ||
         (!stat(path, &x) && !stat(other, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino);
}

void require_other_file(arena *a, const char *output, const char *path, const char *role) {
  if (is_same_file(output, path))
    arena_fail(a, TS_ERROR_INVALID, "%s: this is the %s itself; give -o another path", output,
               role);
}

void require_writable(arena *a, const char *output) {
  ts_error error = {0};
  if (file_check_replaceable(output, &error) != TS_OK)
    arena_raise(a, &error);
}

void make_directories(arena *a, const char *path) {
  size_t end = 0;
  do {
    end += strspn(path + end, "/");
    end += strcspn(path + end, "/");
    const char *prefix = arena_format(a, "%.*s", (int)end, path);
    if (mkdir(prefix, ACCESSPERMS) && errno != EEXIST)
      arena_fail(a, TS_ERROR_IO, "cannot create the directory \"%s\": %m", prefix);
  } while (path[end]);
}
