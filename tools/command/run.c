/* `tensorsched run`: runs a module on .npy files, or times it. */
#include "base/bytes.h"
#include "command.h"
#include "execution.h"
#include "npy.h"
#include "report.h"
#include "roofline.h"
#include "runtime/image.h"
#include "sizes.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { BENCH_SECONDS = 1, LEAST_BENCH_RUNS = 5 };

typedef struct request {
  const char *module_path, *output_directory;
  const char **bindings; /* NAME=FILE */
  int binding_count;
  ts_onnx_options dims;
  uint32_t threads;
  bool bench, profile, json;
} request;

static request parse_request(arena *a, const arguments *given) {
  enum { INPUT = 1, OUTPUT_DIR, THREADS, DIM, RUNNER, EMULATE, BENCH, PROFILE, JSON };
  static const struct option options[] = {
      {"input", required_argument, NULL, INPUT},
      {"output-dir", required_argument, NULL, OUTPUT_DIR},
      {"threads", required_argument, NULL, THREADS},
      {"dim", required_argument, NULL, DIM},
      {"runner", required_argument, NULL, RUNNER},
      {"emulate", no_argument, NULL, EMULATE},
      {"bench", no_argument, NULL, BENCH},
      {"profile", no_argument, NULL, PROFILE},
      {"json", no_argument, NULL, JSON},
      {0},
  };
  request r = {0};
  for (int option; (option = next_option(given, ":", options)) != -1;)
    switch (option) {
    case INPUT:
      if (!strchr(optarg, '='))
        usage_fail("--input takes NAME=FILE.npy, and not \"%s\"", optarg);
      PUSH(a, r.bindings, r.binding_count, optarg);
      break;
    case OUTPUT_DIR: r.output_directory = optarg; break;
    case THREADS: r.threads = (uint32_t)parse_count("--threads", optarg, 1, MAX_THREADS); break;
    case DIM: parse_dimension(a, &r.dims, optarg); break;
    case RUNNER: unsupported_fail(a, "--runner");
    case EMULATE: unsupported_fail(a, "--emulate");
    case BENCH: r.bench = true; break;
    case PROFILE: r.profile = true; break;
    case JSON: r.json = true; break;
    }
  r.module_path = only_operand(given, "module");
  return r;
}

static const char *list_inputs(arena *a, const ts_module *module) {
  writer w = {.arena = a};
  for (uint32_t i = 0; i < ts_module_input_count(module); i++)
    write_format(&w, "%s\"%s\"", i ? ", " : "", ts_module_input(module, i)->name);
  return w.size ? w.data : "none";
}

/* Both a name and a path may hold an equals sign, so the longest name that fits is meant. */
static void bind_input(arena *a, const ts_module *module, const char *binding, npy_file *files) {
  const char *path = binding;
  uint32_t input = 0;
  for (uint32_t i = 0; i < ts_module_input_count(module); i++) {
    const char *name = ts_module_input(module, i)->name;
    size_t length = strlen(name);
    if (!strncmp(binding, name, length) && binding[length] == '=' && binding + length >= path) {
      path = binding + length + 1;
      input = i;
    }
  }
  if (path == binding)
    arena_fail(a, TS_ERROR_INVALID, "the module has no input \"%.*s\"; it has %s",
               (int)strcspn(binding, "="), binding, list_inputs(a, module));
  if (files[input].path)
    arena_fail(a, TS_ERROR_INVALID, "input \"%s\" is given twice",
               ts_module_input(module, input)->name);
  files[input].path = path;
}

static const npy_file *open_inputs(arena *a, const request *r, const ts_module *module) {
  npy_file *files = NEW_ARRAY(a, npy_file, ts_module_input_count(module));
  for (int i = 0; i < r->binding_count; i++)
    bind_input(a, module, r->bindings[i], files);
  for (uint32_t i = 0; i < ts_module_input_count(module); i++)
    if (files[i].path)
      files[i] = npy_open(a, files[i].path);
  return files;
}

static void fill_inputs(arena *a, const request *r, const npy_file *files, const execution *e) {
  for (uint32_t i = 0; i < ts_module_input_count(e->module); i++) {
    const ts_tensor_info *input = ts_module_input(e->module, i);
    if (files[i].path)
      npy_read(a, &files[i], input, e->inputs[i]);
    else if (r->bench || r->profile)
      execution_randomize(e, i);
    else
      arena_fail(a, TS_ERROR_INVALID, "input \"%s\" (%s%s) is missing; give --input %s=FILE.npy",
                 input->name, ts_type_name(input->type), extents_text(a, input->rank, input->shape),
                 input->name);
  }
}

static void make_directories(arena *a, const char *path) {
  size_t end = 0;
  do {
    end += strspn(path + end, "/");
    end += strcspn(path + end, "/");
    const char *prefix = arena_format(a, "%.*s", (int)end, path);
    if (mkdir(prefix, ACCESSPERMS) && errno != EEXIST)
      arena_fail(a, TS_ERROR_IO, "cannot create the directory \"%s\": %m", prefix);
  } while (path[end]);
}

static void write_outputs(arena *a, const execution *e, const char *directory) {
  make_directories(a, directory);
  for (uint32_t i = 0; i < ts_module_output_count(e->module); i++)
    npy_write(a, arena_format(a, "%s/%u.npy", directory, i), ts_module_output(e->module, i),
              e->outputs[i]);
}

static void report_json(arena *a, const execution *e, const timing *t, const profile *p) {
  json_t *result = json_object();
  json_object_set_new(result, "threads", json_integer(e->executor->threads));
  json_object_set_new(result, "outputs", tensors_json(a, e->module, ts_module_output));
  if (t->runs) {
    json_object_set_new(result, "median_ms", milliseconds_json(t->median_seconds));
    json_object_set_new(result, "min_ms", milliseconds_json(t->least_seconds));
    json_object_set_new(result, "runs", json_integer(t->runs));
  }
  if (p->module)
    json_object_set_new(result, "profile", profile_json(a, p));
  print_json(a, result);
}

static void report_text(arena *a, const execution *e, const timing *t, const profile *p) {
  for (uint32_t i = 0; i < ts_module_output_count(e->module); i++)
    print_tensor(a, "output", i, ts_module_output(e->module, i));
  if (t->runs)
    printf("median %.4g ms, fastest %.4g ms (runs: %d, threads: %u)\n", t->median_seconds * 1e3,
           t->least_seconds * 1e3, t->runs, e->executor->threads);
  if (p->module)
    profile_print(p);
}

void command_run(arena *a, const arguments *given) {
  request r = parse_request(a, given);
  ts_module *module;
  ts_error error = {0};
  if (ts_module_load(r.module_path, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);

  const npy_file *files = open_inputs(a, &r, module);
  execution e = execution_create(a, choose_size(a, module, &r.dims, files),
                                 r.threads ? r.threads : ts_module_threads(module));
  fill_inputs(a, &r, files, &e);

  timing t = {0};
  if (r.bench)
    t = execution_time(a, &e, BENCH_SECONDS, LEAST_BENCH_RUNS);
  else
    execution_run(a, &e);
  if (r.output_directory)
    write_outputs(a, &e, r.output_directory);
  profile p = r.profile ? profile_measure(a, &e) : (profile){0};
  (r.json ? report_json : report_text)(a, &e, &t, &p);
}
