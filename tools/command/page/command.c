/* `tensorsched report`: profiles a module if it can run here, and writes a page about it. */
#include "command/command.h"

#include "base/file.h"
#include "command/files.h"
#include "command/sizes.h"
#include "page.h"
#include "target/device.h"

#include <string.h>

typedef struct request {
  const char *module_path, *output_path;
  ts_onnx_options dims;
  uint32_t threads;
  bool no_run;
} request;

static request parse_request(arena *a, const arguments *given) {
  enum { THREADS = 1, DIM, NO_RUN, OUTPUT = 'o' };
  static const struct option options[] = {
      {"output", required_argument, NULL, OUTPUT},
      {"threads", required_argument, NULL, THREADS},
      {"dim", required_argument, NULL, DIM},
      {"no-run", no_argument, NULL, NO_RUN},
      {0},
  };
  request r = {0};
  for (int option; (option = next_option(given, ":o:", options)) != -1;)
    switch (option) {
    case OUTPUT: r.output_path = optarg; break;
    case THREADS: r.threads = (uint32_t)parse_count("--threads", optarg, 1, MAX_THREADS); break;
    case DIM: parse_dimension(a, &r.dims, optarg); break;
    case NO_RUN: r.no_run = true; break;
    }
  r.module_path = only_operand(given, "module");
  if (!r.output_path)
    usage_fail("report needs -o PAGE.html");
  if (r.no_run && r.threads)
    usage_fail("--threads is for the run, so it does not go with --no-run");
  return r;
}

/* Null if the module is to be profiled. */
static const char *reason_not_to_run(arena *a, const request *r, const ts_module *module) {
  if (r->no_run)
    return "--no-run was given";
  if (ts_module_is_cuda(module))
    return "the module is for a GPU";
  device here = device_here(a);
  ts_error error = {0};
  if (device_check(&here, &module_parts_of(module)->target, &error) != TS_OK)
    return arena_format(a, "%s", error.message);
  return here.emulated ? "an emulator's time says nothing of a device's" : NULL;
}

static void run_module(arena *a, page *p) {
  execution e = execution_create(a, p->module);
  execution_randomize_all(&e);
  execution_equip(a, &e, p->threads);
  p->profile = profile_measure(a, &e);
}

void command_report(arena *a, const arguments *given) {
  request r = parse_request(a, given);
  require_other_file(a, r.output_path, r.module_path, "module");
  require_writable(a, r.output_path);
  const ts_module *module = open_module(a, r.module_path);
  const ts_module *sized = choose_size(a, module, &r.dims, NULL);
  page p = {.html = {.arena = a},
            .title = basename(r.module_path),
            .module = sized,
            .parts = module_parts_of(sized),
            .size = size_text(a, module, &r.dims),
            .not_run = reason_not_to_run(a, &r, module),
            .threads = r.threads ? r.threads : ts_module_threads(module)};
  if (!p.not_run)
    run_module(a, &p);
  else if (!r.no_run)
    fprintf(stderr, "warning: the page has only the times from tuning: %s\n", p.not_run);
  write_page(a, &p);
  ts_error error = {0};
  if (file_replace(r.output_path, &(file_piece){p.html.data, p.html.size}, 1, &error) != TS_OK)
    arena_raise(a, &error);
}
