/* `tensorsched advise`: tells a model's designer what some changes would cost on this machine. */
#include "command.h"
#include "describe.h"
#include "files.h"
#include "ir/builder.h"
#include "measure/execution.h"
#include "target/device.h"
#include "what_ifs.h"

#include <math.h>
#include <stdlib.h>

static const double TIMING_SECONDS = 3;
/* A change that costs less than this is about as large as the noise. */
static const double NEARLY_FREE = 1.05;

typedef struct request {
  const char *path;
  ts_onnx_options dims;
  ts_tune_options options;
  bool json;
} request;

static request parse_request(arena *a, const arguments *given) {
  enum { THREADS = 1, TIME, DIM, JSON };
  static const struct option options[] = {
      {"threads", required_argument, NULL, THREADS},
      {"time", required_argument, NULL, TIME},
      {"dim", required_argument, NULL, DIM},
      {"json", no_argument, NULL, JSON},
      {0},
  };
  request r = {.dims = {TS_ONNX_OPTIONS_SIZE}, .options = {TS_TUNE_OPTIONS_SIZE}};
  for (int option; (option = next_option(given, ":", options)) != -1;)
    switch (option) {
    case THREADS:
      r.options.threads = (uint32_t)parse_count("--threads", optarg, 1, MAX_THREADS);
      break;
    case TIME: r.options.seconds = parse_seconds("--time", optarg); break;
    case DIM: parse_dimension(a, &r.dims, optarg); break;
    case JSON: r.json = true; break;
    }
  r.options.trials = r.options.seconds > 0 ? 0 : TS_NO_TRIALS;
  r.path = only_operand(given, "model");
  require_single_sizes(&r.dims);
  return r;
}

static study study_model(arena *a, const request *r) {
  target host = target_named(a, "host");
  study s = plan_study(a, import_model(a, r->path, &r->dims)->program, &host);
  if (!s.count)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "%s: there is no convolution or matrix product with float32 weights to advise on",
               r->path);
  return s;
}

/* They run in turns, in one module, so that the machine's drift falls on all alike. */
static const double *time_what_ifs(arena *a, const request *r, const study *s) {
  ts_module *module;
  ts_error error = {0};
  if (ts_tune(&(ts_program){.program = s->program}, &r->options, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  execution e = execution_create(a, module);
  execution_equip(a, &e, ts_module_threads(module));
  execution_randomize_all(&e);
  const double *launches = launch_seconds(a, &e, TIMING_SECONDS, UNDISTURBED_QUANTILE);
  double *seconds = NEW_ARRAY(a, double, s->count);
  for (uint32_t i = 0; i < ts_module_kernel_count(module); i++)
    seconds[strtol(ts_module_kernel(module, i)->sources[0], NULL, 10)] += launches[i];
  return seconds;
}

static const char *verdict(const what_if *w, double ratio) {
  if (ratio * NEARLY_FREE < 1)
    return w->work < 1 ? "saves time" : "is faster";
  if (ratio < NEARLY_FREE)
    return w->work < 1 ? "saves nothing" : "is nearly free";
  return ratio * NEARLY_FREE < w->work ? "costs less than its work" : "costs time";
}

static void report_text(const study *s, const double *seconds) {
  for (int i = 0; i < s->count; i++) {
    const what_if *w = &s->items[i];
    double ratio = seconds[i] / seconds[w->baseline];
    if (w->kind == CHANGE_NONE)
      printf("%s%s: %.3g ms with a bias and a ReLU (uses: %d; %.0f%% of the operations)\n",
             i ? "\n" : "", w->layer->name, seconds[i] * 1e3, w->layer->uses,
             100 * w->layer->share);
    else
      printf("  %-28s time %+5.0f%%, products %+5.0f%%, a run %+8.3f ms: %s\n", w->description,
             100 * (ratio - 1), 100 * (w->work - 1),
             (seconds[i] - seconds[w->baseline]) * w->layer->uses * 1e3, verdict(w, ratio));
  }
}

static void report_json(arena *a, const study *s, const double *seconds) {
  static const char *const kinds[] = {[CHANGE_CHANNELS] = "channels",
                                      [CHANGE_ACTIVATION] = "activation",
                                      [CHANGE_POINTWISE] = "pointwise"};
  json_t *advice = json_array();
  for (int i = 0; i < s->count; i++) {
    const what_if *w = &s->items[i];
    if (w->kind != CHANGE_NONE)
      json_array_append_new(advice,
                            json_pack("{so si ss ss sf so so ss}", "layer",
                                      text_json(a, w->layer->name), "uses", w->layer->uses, "kind",
                                      kinds[w->kind], "change", w->description, "work", w->work,
                                      "before_ms", milliseconds_json(seconds[w->baseline]), "ms",
                                      milliseconds_json(seconds[i]), "verdict",
                                      verdict(w, seconds[i] / seconds[w->baseline])));
  }
  print_json(a, json_pack("{so}", "advice", advice));
}

void command_advise(arena *a, const arguments *given) {
  request r = parse_request(a, given);
  if (device_here(a).emulated)
    arena_fail(
        a, TS_ERROR_UNSUPPORTED,
        "this is an emulator, whose time says nothing of a device's; run advise on the device");
  study s = study_model(a, &r);
  (void)fprintf(stderr, "compiling and timing %d what-ifs\n", s.count);
  const double *seconds = time_what_ifs(a, &r, &s);
  if (r.json)
    report_json(a, &s, seconds);
  else
    report_text(&s, seconds);
}
