/* `tensorsched run`: runs a module on .npy files, or times it. */
#include "base/bytes.h"
#include "base/extents.h"
#include "command.h"
#include "describe.h"
#include "files.h"
#include "interrupts.h"
#include "measure/errand.h"
#include "npy.h"
#include "roofline.h"
#include "runtime/image.h"
#include "sizes.h"

#include <string.h>

static const run_span bench_span = {.seconds = 1, .least_runs = 5};

typedef struct request {
  const char *module_path, *output_directory, *runner;
  const char **bindings; /* NAME=FILE */
  int binding_count;
  ts_onnx_options dims;
  uint32_t threads;
  bool emulate, bench, profile, json;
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
    case RUNNER:
      if (r.runner)
        usage_fail("run takes one --runner");
      r.runner = optarg;
      break;
    case EMULATE: r.emulate = true; break;
    case BENCH: r.bench = true; break;
    case PROFILE: r.profile = true; break;
    case JSON: r.json = true; break;
    }
  r.module_path = only_operand(given, "module");
  if (r.runner && r.emulate)
    usage_fail("--emulate runs the module here, so it does not go with --runner");
  if (r.runner && r.profile)
    usage_fail("--profile probes this machine's limits, so it does not go with --runner");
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

static void write_outputs(arena *a, const execution *e, const char *directory) {
  make_directories(a, directory);
  for (uint32_t i = 0; i < ts_module_output_count(e->module); i++)
    npy_write(a, arena_format(a, "%s/%u.npy", directory, i), ts_module_output(e->module, i),
              e->outputs[i]);
}

typedef struct result {
  execution execution;
  run_times times; /* no runs without --bench, or on an emulator */
  profile profile;
  const char *gpu; /* its model, or null for a CPU */
} result;

static void report_json(arena *a, const request *r, const result *done) {
  json_t *object = json_object();
  json_object_set_new(object, "threads", json_integer(r->threads));
  json_object_set_new(object, "outputs", tensors_json(a, done->execution.module, ts_module_output));
  if (done->gpu)
    json_object_set_new(object, "gpu", text_json(a, done->gpu));
  if (r->bench) {
    json_object_set_new(object, "median_ms", milliseconds_json(done->times.median_seconds));
    json_object_set_new(object, "min_ms", milliseconds_json(done->times.least_seconds));
    json_object_set_new(object, "runs", json_integer(done->times.runs));
  }
  if (r->profile)
    json_object_set_new(object, "profile",
                        done->profile.module ? profile_json(a, &done->profile) : json_null());
  print_json(a, object);
}

static void report_text(arena *a, const request *r, const result *done) {
  const ts_module *module = done->execution.module;
  const run_times *t = &done->times;
  for (uint32_t i = 0; i < ts_module_output_count(module); i++)
    print_tensor(a, "output", i, ts_module_output(module, i));
  if (t->runs && done->gpu)
    printf("median %.4g ms, fastest %.4g ms (runs: %d, GPU: %s)\n", t->median_seconds * 1e3,
           t->least_seconds * 1e3, t->runs, done->gpu);
  else if (t->runs)
    printf("median %.4g ms, fastest %.4g ms (runs: %d, threads: %u)\n", t->median_seconds * 1e3,
           t->least_seconds * 1e3, t->runs, r->threads);
  if (done->profile.module)
    profile_print(&done->profile);
}

/* With a runner, it is for that to refuse a module. */
static const ts_module *load_module(arena *a, const request *r) {
  if (r->runner)
    return open_module(a, r->module_path);
  ts_module *module;
  ts_error error = {0};
  if (ts_module_load(r->module_path, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

static void check_flags(arena *a, const request *r, const ts_module *module) {
  if (r->emulate && !ts_module_is_cuda(module))
    arena_fail(a, TS_ERROR_INVALID, "%s: --emulate runs CUDA modules, and this one is for \"%s\"",
               r->module_path, module_parts_of(module)->target.name);
  if (r->profile && ts_module_is_cuda(module))
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "%s: --profile probes a CPU's limits, and the module is for a GPU; `tensorsched "
               "inspect` shows each kernel's time from tuning",
               r->module_path);
}

/* Null to run in this process. */
static runner_pool *open_runner(arena *a, const request *r, const ts_module *module) {
  if (r->runner)
    return start_runners(a, &r->runner, 1);
  return ts_module_is_cuda(module) ? pool_open_gpu(a, NULL, r->emulate) : NULL;
}

static void perform(arena *a, const request *r, result *done) {
  runner_pool *pool = open_runner(a, r, done->execution.module);
  if (pool && pool->device->architecture == ARCHITECTURE_CUDA)
    done->gpu = pool->device->model;
  bool emulated = pool ? pool->device->emulated : device_here(a).emulated;
  run_span span = r->bench && !emulated ? bench_span : (run_span){0};
  if (pool) {
    done->times = pool_execute(a, pool, NULL, &done->execution, r->threads, span);
  } else {
    execution_equip(a, &done->execution, r->threads);
    done->times = execution_run(a, &done->execution, span);
  }
  if (r->output_directory)
    write_outputs(a, &done->execution, r->output_directory);
  if (emulated && (r->bench || r->profile))
    fputs("warning: the module ran on an emulator, whose time says nothing of a device's, so "
          "nothing was timed\n",
          stderr);
  else if (r->profile)
    done->profile = profile_measure(a, &done->execution);
}

void command_run(arena *a, const arguments *given) {
  request r = parse_request(a, given);
  const ts_module *module = load_module(a, &r);
  check_flags(a, &r, module);
  r.threads = r.threads ? r.threads : ts_module_threads(module);
  const npy_file *files = open_inputs(a, &r, module);
  result done = {execution_create(a, choose_size(a, module, &r.dims, files))};
  fill_inputs(a, &r, files, &done.execution);
  perform(a, &r, &done);
  (r.json ? report_json : report_text)(a, &r, &done);
}
