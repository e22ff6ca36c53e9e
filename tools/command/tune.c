/* `tensorsched tune`: turns an ONNX model, or a serialised program, into a tuned module. */
#include "api/tune.h"
#include "api/request.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/median.h"
#include "command.h"
#include "describe.h"
#include "files.h"
#include "interrupts.h"
#include "measure/errand.h"
#include "plugins.h"
#include "progress.h"
#include "runtime/module.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The search leaves this much of --time for saving the module and timing it. */
static const double closing_share = 0.05, most_closing_seconds = 0.5;
/* To ts_tune, 0 seconds would mean no limit. */
static const double least_search_seconds = 1e-3;
enum { LEAST_LATENCY_RUNS = 3 };

typedef struct request {
  const char *model_path, *output_path;
  ts_onnx_options dims;
  double seconds; /* infinite without --time */
  ts_tune_options options;
  runner_pool *runners; /* those of the options, once they are started */
  const char **plugins;
  int plugin_count;
  bool emulate, json, history;
} request;

static int64_t parse_trials(const char *text) {
  int64_t trials = (int64_t)parse_count("--trials", text, 0, INT64_MAX);
  return trials ? trials : TS_NO_TRIALS;
}

static const ts_strategy *parse_strategy(const char *name) {
  const ts_strategy *strategy = ts_strategy_find(name);
  if (!strategy)
    usage_fail("this version does not have the strategy \"%s\"; choose hybrid, evolutionary, "
               "droplet, random or template",
               name);
  return strategy;
}

static ts_fusion parse_fusion(const char *name) {
  static const char *const names[] = {[TS_FUSION_SOLVED] = "solved",
                                      [TS_FUSION_GREEDY] = "greedy",
                                      [TS_FUSION_NONE] = "none",
                                      [TS_FUSION_DISCOVERED] = "discovered"};
  for (ts_fusion fusion = 0; fusion < COUNT_OF(names); fusion++)
    if (!strcmp(name, names[fusion]))
      return fusion;
  usage_fail("--fusion takes solved, greedy, none or discovered, and not \"%s\"", name);
}

enum {
  TARGET = 1,
  THREADS,
  TIME,
  TRIALS,
  SEED,
  DB,
  STRATEGY,
  EXPLORE,
  FUSION,
  DIM,
  RUNNER,
  JSON,
  HISTORY,
  NO_WINOGRAD,
  NO_SUPEROPT,
  BF16,
  TF32,
  CONCURRENT,
  PLUGIN,
  EMULATE,
  OUTPUT = 'o'
};

static void check_usage(const request *r) {
  if (!r->output_path)
    usage_fail("tune needs -o OUT.tsm");
  if (r->history && !r->json)
    usage_fail("--history adds to the output of --json, so give that too");
  if (r->emulate && r->options.runner_count)
    usage_fail("--emulate checks the kernels here, so it does not go with --runner");
}

static request parse_request(arena *a, const arguments *given) {
  static const struct option options[] = {
      {"output", required_argument, NULL, OUTPUT},
      {"target", required_argument, NULL, TARGET},
      {"threads", required_argument, NULL, THREADS},
      {"concurrent", required_argument, NULL, CONCURRENT},
      {"time", required_argument, NULL, TIME},
      {"trials", required_argument, NULL, TRIALS},
      {"seed", required_argument, NULL, SEED},
      {"db", required_argument, NULL, DB},
      {"strategy", required_argument, NULL, STRATEGY},
      {"explore", required_argument, NULL, EXPLORE},
      {"fusion", required_argument, NULL, FUSION},
      {"no-winograd", no_argument, NULL, NO_WINOGRAD},
      {"no-superopt", no_argument, NULL, NO_SUPEROPT},
      {"bf16", no_argument, NULL, BF16},
      {"tf32", no_argument, NULL, TF32},
      {"dim", required_argument, NULL, DIM},
      {"runner", required_argument, NULL, RUNNER},
      {"emulate", no_argument, NULL, EMULATE},
      {"plugin", required_argument, NULL, PLUGIN},
      {"json", no_argument, NULL, JSON},
      {"history", no_argument, NULL, HISTORY},
      {0},
  };
  request r = {
      .dims = {TS_ONNX_OPTIONS_SIZE}, .seconds = INFINITY, .options = {TS_TUNE_OPTIONS_SIZE}};
  ts_tune_options *o = &r.options;
  const char **runners = NULL;
  for (int option; (option = next_option(given, ":o:", options)) != -1;)
    switch (option) {
    case OUTPUT: r.output_path = optarg; break;
    case TARGET: o->target = optarg; break;
    case THREADS: o->threads = (uint32_t)parse_count("--threads", optarg, 1, MAX_THREADS); break;
    case CONCURRENT:
      o->concurrent = (uint32_t)parse_count("--concurrent", optarg, 1, MAX_THREADS);
      break;
    case TIME: r.seconds = parse_seconds("--time", optarg); break;
    case TRIALS: o->trials = parse_trials(optarg); break;
    case SEED: o->seed = parse_count("--seed", optarg, 0, UINT64_MAX); break;
    case DB: o->database = optarg; break;
    case STRATEGY: o->strategy = parse_strategy(optarg); break;
    case EXPLORE: o->exploration = parse_count("--explore", optarg, 1, INT64_MAX); break;
    case FUSION: o->fusion = parse_fusion(optarg); break;
    case NO_WINOGRAD: o->forbidden |= TS_WINOGRAD; break;
    case NO_SUPEROPT: o->forbidden |= TS_SUPEROPT; break;
    case BF16: o->allowed |= TS_BF16_PRODUCTS; break;
    case TF32: o->allowed |= TS_TF32_PRODUCTS; break;
    case DIM: parse_dimension(a, &r.dims, optarg); break;
    case RUNNER: PUSH(a, runners, o->runner_count, optarg); break;
    case PLUGIN: PUSH(a, r.plugins, r.plugin_count, optarg); break;
    case EMULATE: r.emulate = true; break;
    case JSON: r.json = true; break;
    case HISTORY: r.history = true; break;
    }
  o->runners = runners;
  r.model_path = only_operand(given, "model");
  check_usage(&r);
  return r;
}

static void check_output(arena *a, const request *r) {
  require_other_file(a, r->output_path, r->model_path, "model");
  if (r->options.database)
    require_other_file(a, r->output_path, r->options.database, "database");
  require_writable(a, r->output_path);
}

static double closing_seconds(const request *r) {
  return fmin(r->seconds * closing_share, most_closing_seconds);
}

static ts_program *read_program(arena *a, const char *path) {
  arena *scratch = arena_child(a);
  size_t size;
  const void *bytes = file_read(scratch, path, &size);
  ts_program *model;
  ts_error error = {0};
  if (ts_program_deserialize(bytes, size, &model, &error) != TS_OK)
    arena_fail(a, error.status, "%s: %s", path, error.message);
  arena_release(scratch);
  return model;
}

static ts_program *read_model(arena *a, const request *r) {
  const char *suffix = strrchr(r->model_path, '.');
  if (suffix && !strcmp(suffix, ".tsp")) {
    if (r->dims.dim_count)
      usage_fail("a .tsp program has no open dimensions for --dim to size");
    return read_program(a, r->model_path);
  }
  ts_program *model;
  ts_error error = {0};
  if (ts_onnx_import(r->model_path, &r->dims, &model, &error) != TS_OK)
    arena_fail(a, error.status, "%s%s", error.message,
               error.status == TS_ERROR_UNSUPPORTED
                   ? "\n`tensorsched check` lists all that is not supported."
                   : "");
  return model;
}

static ts_module *tune_model(arena *a, const request *r, progress *p) {
  ts_program *model = read_model(a, r);
  ts_error error = {0};
  ts_monitor monitor = progress_watch(a, p);
  ts_tune_options options = r->options;
  options.monitor = &monitor;
  if (isfinite(r->seconds))
    options.seconds =
        fmax(p->began + r->seconds - closing_seconds(r) - clock_seconds(), least_search_seconds);
  ts_module *module;
  ts_status status = tune_on(r->runners, model, &options, &module, &error);
  ts_program_destroy(model);
  if (status != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

typedef struct latency_call {
  const request *request;
  execution execution;
  run_span span;
  double seconds;
} latency_call;

static void time_on_runner(arena *a, void *data) {
  latency_call *c = data;
  c->seconds = pool_execute(a, c->request->runners, &until_interrupted, &c->execution,
                            ts_module_threads(c->execution.module), c->span)
                   .median_seconds;
}

static bool can_time(arena *a, const request *r, const target *t) {
  if (r->runners)
    return pool_size(r->runners, true);
  device here = device_here(a);
  return !here.emulated && device_check(&here, t, NULL) == TS_OK;
}

/* 0 if nothing is to be measured, or if there is no device to run the module on. The module is
 * saved by now, so a runner's failure costs only this figure. */
static double measure_latency(arena *a, const request *r, const ts_module *module) {
  if (r->options.trials == TS_NO_TRIALS || !can_time(a, r, &module_parts_of(module)->target))
    return 0;
  latency_call c = {r, execution_create(a, module), {closing_seconds(r) / 2, LEAST_LATENCY_RUNS}};
  execution_randomize_all(&c.execution);
  if (!r->runners) {
    execution_equip(a, &c.execution, ts_module_threads(module));
    return execution_run(a, &c.execution, c.span).median_seconds;
  }
  ts_error error = {0};
  if (arena_try(a, time_on_runner, &c, &error) != TS_OK)
    fprintf(stderr, "warning: the latency is not measured: %s\n", error.message);
  return c.seconds;
}

typedef struct result {
  const ts_module *module;
  const runner_pool *runners;
  progress progress;
  double seconds, latency_seconds;
} result;

static json_t *outcomes_json(const progress *p) {
  json_int_t counts[OUTCOME_COUNT] = {0};
  for (int i = 0; i < p->trial_count; i++)
    counts[p->trials[i].outcome]++;
  json_t *outcomes = json_object();
  for (int i = 0; i < OUTCOME_COUNT; i++)
    json_object_set_new(outcomes, outcome_name(i), json_integer(counts[i]));
  return outcomes;
}

static json_t *history_json(arena *a, const progress *p) {
  json_t *history = json_array();
  for (int i = 0; i < p->trial_count; i++) {
    const trial_note *t = &p->trials[i];
    json_array_append_new(history,
                          json_pack("{so sf ss so}", "kernel", text_json(a, t->kernel), "seconds",
                                    t->ended, "outcome", outcome_name(t->outcome), "ms",
                                    milliseconds_json(t->run_seconds)));
  }
  return history;
}

static json_t *runners_json(arena *a, const runner_pool *pool) {
  json_t *runners = json_array();
  for (int i = 0; pool && i < pool->count; i++) {
    const pool_member *m = &pool->members[i];
    json_array_append_new(
        runners, json_pack("{so so sb sb sI sI sb}", "command", text_json(a, m->process->command),
                           "model", text_json(a, m->device.model), "emulated", m->device.emulated,
                           "times", m->times, "answers", (json_int_t)m->answers, "failures",
                           (json_int_t)m->failures, "retired", m->state == MEMBER_RETIRED));
  }
  return runners;
}

static double median_cost(arena *a, const progress *p) {
  double *costs = NEW_ARRAY(a, double, p->trial_count);
  for (int i = 0; i < p->trial_count; i++)
    costs[i] = p->trials[i].cost_seconds;
  return p->trial_count ? median(costs, p->trial_count) : 0;
}

static void report_json(arena *a, const result *r, bool with_history) {
  const module_parts *parts = module_parts_of(r->module);
  const progress *p = &r->progress;
  json_t *object = json_object();
  json_object_set_new(object, "target", json_string(parts->target.name));
  json_object_set_new(object, "threads", json_integer(parts->threads));
  json_object_set_new(object, "trials", json_integer((json_int_t)parts->trials));
  json_object_set_new(object, "tune_seconds", json_real(r->seconds));
  json_object_set_new(object, "latency_ms", milliseconds_json(r->latency_seconds));
  json_object_set_new(object, "median_trial_ms", milliseconds_json(median_cost(a, p)));
  json_object_set_new(object, "interrupted", json_boolean(was_interrupted()));
  json_object_set_new(object, "outcomes", outcomes_json(p));
  json_object_set_new(object, "runners", runners_json(a, r->runners));
  json_object_set_new(object, "kernels", kernels_json(a, r->module));
  if (with_history)
    json_object_set_new(object, "history", history_json(a, p));
  print_json(a, object);
}

static void report_text(const char *path, const result *r) {
  fprintf(stderr, "%swrote %s in %.1f s (kernels: %u, trials: %" PRIu64 ")",
          was_interrupted() ? "interrupted; " : "", path, r->seconds,
          ts_module_kernel_count(r->module), module_parts_of(r->module)->trials);
  if (r->latency_seconds > 0)
    fprintf(stderr, "; a run takes %.4g ms", r->latency_seconds * 1e3);
  fputc('\n', stderr);
}

static runner_pool *open_emulator(arena *a, const ts_tune_options *options) {
  target t = target_named(a, options->target ? options->target : "host");
  if (!target_is_gpu(&t))
    usage_fail("--emulate runs CUDA code, so give --target cuda-sm80 or cuda-sm90 too");
  if (options->measurer)
    usage_fail("--emulate checks the kernels here, so it does not go with a plugin's measurer");
  return pool_open_gpu(a, NULL, true);
}

void command_tune(arena *a, const arguments *given) {
  double start = clock_seconds();
  request r = parse_request(a, given);
  check_output(a, &r);

  plugins_load(a, r.plugins, r.plugin_count, &r.options);
  r.options = read_options(a, &r.options);
  if (r.emulate)
    r.runners = open_emulator(a, &r.options);
  else if (r.options.runner_count)
    r.runners = start_runners(a, r.options.runners, r.options.runner_count);
  else if (r.options.trials != TS_NO_TRIALS)
    r.runners = open_runners(a, &r.options, true);

  result done = {.runners = r.runners, .progress.began = start};
  done.module = tune_model(a, &r, &done.progress);
  check_output(a, &r); /* again, since the database may be new */
  ts_error error = {0};
  if (ts_module_save(done.module, r.output_path, &error) != TS_OK)
    arena_raise(a, &error);
  done.latency_seconds = measure_latency(a, &r, done.module);
  done.seconds = clock_seconds() - start;
  report_text(r.output_path, &done);
  if (r.json)
    report_json(a, &done, r.history);
}
