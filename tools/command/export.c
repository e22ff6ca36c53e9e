/* `tensorsched export`: writes a module as a static library and a header that need only libc. */
#include "export/export.h"
#include "command.h"
#include "files.h"

#include <ctype.h>
#include <stdio.h>

enum { MAX_NAME_LETTERS = 64 };

typedef struct request {
  const char *module, *name, *directory;
  uint32_t threads;
} request;

static const char *parse_name(const char *name) {
  int length = 0;
  while (isalnum((unsigned char)name[length]) || name[length] == '_')
    length++;
  if (!isalpha((unsigned char)*name) || name[length] || length > MAX_NAME_LETTERS)
    usage_fail("--name starts C identifiers, so it takes a letter and then up to %d letters, "
               "digits and underscores, and not \"%s\"",
               MAX_NAME_LETTERS - 1, name);
  return name;
}

static request parse_request(const arguments *given) {
  enum { NAME = 1, OUTPUT_DIR, THREADS };
  static const struct option options[] = {
      {"name", required_argument, NULL, NAME},
      {"output-dir", required_argument, NULL, OUTPUT_DIR},
      {"threads", required_argument, NULL, THREADS},
      {0},
  };
  request r = {0};
  for (int option; (option = next_option(given, ":", options)) != -1;)
    switch (option) {
    case NAME: r.name = parse_name(optarg); break;
    case OUTPUT_DIR: r.directory = optarg; break;
    case THREADS: r.threads = (uint32_t)parse_count("--threads", optarg, 1, MAX_THREADS); break;
    }
  r.module = only_operand(given, "module");
  if (!r.name || !r.directory)
    usage_fail("export needs %s", r.name ? "--output-dir DIR" : "--name NAME");
  return r;
}

/* A library and a header belong together, so none is written unless all can be. */
static void write_files(arena *a, const char *directory, const export_file *files, int count) {
  make_directories(a, directory);
  file_contents *contents = NEW_ARRAY(a, file_contents, count);
  for (int i = 0; i < count; i++)
    contents[i] = (file_contents){arena_format(a, "%s/%s", directory, files[i].name),
                                  files[i].pieces, COUNT_OF(files[i].pieces)};
  file_replace_together(a, contents, count);
  for (int i = 0; i < count; i++)
    fprintf(stderr, "wrote %s\n", contents[i].path);
}

void command_export(arena *a, const arguments *given) {
  request r = parse_request(given);
  const ts_module *module = open_module(a, r.module);
  exported e = {module, r.name, r.threads ? r.threads : ts_module_threads(module)};
  export_file files[3] = {export_archive(a, &e), export_header(a, &e)};
  int count = 2;
  if (ts_module_is_cuda(module))
    files[count++] = export_ptx(a, &e);
  write_files(a, r.directory, files, count);
}
