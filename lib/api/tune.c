/* ts_tune: checks the options, then plans, tunes and assembles. */
#include "api/tune.h"

#include "api/request.h"
#include "base/clock.h"
#include "base/sized.h"
#include "graph/orchestrate.h"
#include "ir/builder.h"
#include "ranges/tune.h"
#include "search/budget.h"
#include "search/strategies.h"
#include "superopt/offer.h"

#include <inttypes.h>
#include <math.h>

typedef struct tune_call {
  const ts_program *program;
  const ts_tune_options *given;
  ts_module **module;
  runner_pool *runners;
  ts_strategy strategy;
  ts_measurer measurer;
  ts_monitor monitor;
  tuning_request request;
} tune_call;

static void check_limits(arena *a, const ts_tune_options *options) {
  if (!isfinite(options->seconds) || options->seconds < 0)
    arena_fail(a, TS_ERROR_INVALID,
               "the option \"seconds\" is negative or not finite; give 0 for no limit of its own");
  if (options->trials < TS_NO_TRIALS)
    arena_fail(a, TS_ERROR_INVALID,
               "the option \"trials\" is %" PRId64
               "; give a count, 0 for no limit of its own, or TS_NO_TRIALS",
               options->trials);
}

static void read_callbacks(arena *a, tune_call *call, const ts_tune_options *options) {
  call->strategy =
      read_strategy(a, options->strategy ? options->strategy : ts_strategy_find(DEFAULT_STRATEGY));
  if (options->measurer)
    call->measurer = read_measurer(a, options->measurer);
  read_struct(a, &call->monitor, SIZED(ts_monitor), options->monitor);
  if (options->monitor && !call->monitor.update)
    arena_fail(a, TS_ERROR_INVALID, "a monitor needs update");
}

static tuning_request read_request(arena *a, tune_call *call) {
  double began = clock_seconds();
  ts_tune_options options = read_options(a, call->given);
  check_limits(a, &options);
  read_callbacks(a, call, &options);
  if (!call->runners && options.trials != TS_NO_TRIALS)
    call->runners = open_runners(a, &options, true);
  tuning_request request = make_request(a, &options, call->runners);
  request.began = began;
  request.seconds = options.seconds;
  request.trials = options.trials;
  request.exploration = options.exploration;
  request.database = options.database;
  request.strategy = &call->strategy;
  request.measurer = options.measurer ? &call->measurer : NULL;
  request.monitor = options.monitor ? &call->monitor : NULL;
  return request;
}

static void tell_who_only_checks(arena *a, const helper_options *helpers, const runner_pool *pool) {
  for (const pool_member *m = pool->members; m < pool->members + pool->count; m++)
    if (m->device.emulated)
      helper_tell(helpers, arena_format(a, "%s is emulated, so it only checks", m->process->title));
    else if (!m->times)
      helper_tell(
          helpers,
          arena_format(a, "%s (%s, %d cores) is unlike the first (%s, %d cores), so it only checks",
                       m->process->title, m->device.model, m->device.cores, pool->device->model,
                       pool->device->cores));
}

/* An emulator's time says nothing of a device's, and unlike devices' times do not compare. */
static void rule_out_timing(arena *a, tuning_request *request) {
  if (request->trials == TS_NO_TRIALS || request->measurer)
    return;
  budget b = budget_of(request);
  helper_options helpers = budget_helpers(&b, NULL);
  if (request->device.emulated) {
    request->trials = TS_NO_TRIALS;
    helper_tell(
        &helpers,
        "there is only an emulator to run on, so the kernels are checked and nothing is timed");
  } else if (request->runners) {
    tell_who_only_checks(a, &helpers, request->runners);
  }
  request->stopped = b.stopped;
}

static module_parts tune_program(arena *a, const program *whole, tuning_request *request) {
  const menu *m = menu_create(a, whole, menu_options_of(request));
  superopt_options superopt = superopt_options_of(request);
  const plan *p = orchestrate(a, offer_discoveries(a, m, request, &superopt), request);
  kernel_set set = distinct_kernels(a, p);
  request->kernels = set.kernels;
  request->kernel_count = set.count;
  tuning_curve curve;
  uint64_t trials = tune_kernels(a, request, &curve);
  module_parts parts = assemble_parts(a, p, &set);
  parts.trials = trials;
  parts.curve = curve;
  return parts;
}

static void tune(arena *a, void *data) {
  tune_call *call = data;
  if (!call->program || !call->module)
    arena_fail(a, TS_ERROR_INVALID, "ts_tune needs a program, and a place for the module");
  tuning_request *request = &call->request;
  *request = read_request(a, call);
  rule_out_timing(a, request);

  const ts_program *given = call->program;
  module_parts parts = given->family ? tune_family(a, given->family, request)
                                     : tune_program(a, given->program, request);
  deliver_module(a, parts, request, call->module);
}

ts_status tune_on(runner_pool *runners, const ts_program *program, const ts_tune_options *options,
                  ts_module **module, ts_error *error) {
  /* They are read first, because one may free the struct that holds another. */
  destructor destructors[3] = {0};
  if (options && options->struct_size >= SIZED(ts_tune_options).least) {
    destructors[0] = DESTRUCTOR_OF(options->strategy, ts_strategy);
    destructors[1] = DESTRUCTOR_OF(options->measurer, ts_measurer);
    destructors[2] = DESTRUCTOR_OF(options->monitor, ts_monitor);
  }
  if (module)
    *module = NULL;

  tune_call call = {program, options, module, runners};
  ts_status status = arena_try_apart(tune, &call, error);
  for (int i = 0; i < COUNT_OF(destructors); i++)
    if (destructors[i].destroy)
      destructors[i].destroy(destructors[i].user);
  return status;
}

ts_status ts_tune(const ts_program *program, const ts_tune_options *options, ts_module **module,
                  ts_error *error) {
  return tune_on(NULL, program, options, module, error);
}
