/* Has a runner program run a whole module, whose outputs nothing checks. */
#include "measure/errand.h"

#include "measure/runner.h"
#include "runtime/loaded.h"

/* A module is allowed the first, and the second for each operation of each run. */
#define LEAST_TIMEOUT_SECONDS 120
#define SECONDS_PER_OPERATION 1e-9

/* Makes one exchange with the runner, and gives its end. */
typedef ts_measurement errand(arena *a, process *runner, double slowness, void *data);

static double allowed_seconds(const ts_module *module, int runs, double slowness) {
  double operations = 0, bytes = (double)module->size;
  for (int i = 0; i < module->parts.launch_count; i++)
    operations += (double)module->parts.launches[i].info.operations;
  for (int i = 0; i < module->parts.value_count; i++)
    bytes += (double)value_bytes(&module->parts.values[i]);
  return LEAST_TIMEOUT_SECONDS +
         slowness * (runs * operations * SECONDS_PER_OPERATION + bytes / LEAST_BYTES_PER_SECOND);
}

static bool takes_any(void *data, const pool_member *m) {
  (void)data, (void)m;
  return true;
}

/* Runners take turns, so the second try falls to another if there is one. */
static ts_measurement send_on(arena *a, runner_pool *pool, const helper_options *helpers,
                              errand *perform, void *data) {
  bool timed = !pool->device->emulated;
  ts_measurement end = measurement_of(TS_CANCELLED, NULL);
  pool_enter(pool, helpers);
  for (int tries = 2; tries && end.outcome != TS_MEASURED && pool_goes_on(pool, timed);) {
    pool_member *m = pool_take(a, pool, timed, takes_any, NULL);
    if (!m) {
      pool_await(a, pool);
      continue;
    }
    end = perform(a, m->process, member_slowness(m), data);
    pool_return(a, pool, m, &end);
    tries--;
  }
  pool_leave(a, pool);
  if (!end.message)
    end.message = pool->cancelled ? "the run was cancelled" : pool->loss.message;
  return end;
}

/* ---- The time of each launch ---- */

typedef struct profiling {
  const ts_module *module;
  int neighbours;
  ts_measurement launches;
} profiling;

static void parse_profile(reader *r, message kind, void *data) {
  profiling *p = data;
  if (kind != MESSAGE_VERDICT)
    frame_refuse(r, kind);
  p->launches = measurement_read(r);
  if (p->launches.sample_count != ts_module_kernel_count(p->module))
    arena_fail(r->arena, TS_ERROR_FORMAT, "the profile does not have a time for each launch");
}

static ts_measurement profile(arena *a, process *runner, double slowness, void *data) {
  enum { RUNS = 6 };
  profiling *p = data;
  const uint64_t request[] = {p->module->size, (uint64_t)p->neighbours};
  process_begin(a, runner, allowed_seconds(p->module, RUNS, slowness));
  process_send(runner, MESSAGE_PROFILE, request, sizeof request);
  process_send(runner, MESSAGE_DATA, p->module->bytes, p->module->size);
  process_receive(a, runner, parse_profile, p);
  return process_end(a, runner);
}

const double *runner_profile(arena *a, process *runner, const ts_module *module, int neighbours) {
  profiling p = {module, neighbours};
  bool answered = profile(a, runner, 1, &p).outcome == TS_MEASURED;
  if (process_should_repeat(runner))
    return runner_profile(a, runner, module, neighbours);
  return answered ? p.launches.samples : NULL;
}

const double *pool_profile(arena *a, runner_pool *pool, const helper_options *helpers,
                           const ts_module *module, int neighbours) {
  profiling p = {module, neighbours};
  return send_on(a, pool, helpers, profile, &p).outcome == TS_MEASURED ? p.launches.samples : NULL;
}

/* ---- A run on given inputs ---- */

typedef struct executing {
  const execution *execution;
  execute_request request;
  run_times times;
  const char *refusal; /* or null */
} executing;

static void parse_times(reader *r, message kind, void *data) {
  executing *x = data;
  if (kind == MESSAGE_REFUSAL)
    x->refusal = read_string(r);
  else if (kind == MESSAGE_TIMES)
    x->times = run_times_read(r);
  else
    frame_refuse(r, kind);
}

static ts_measurement execute(arena *a, process *runner, double slowness, void *data) {
  executing *x = data;
  const ts_module *module = x->execution->module;
  writer w = {.arena = a};
  execute_request_write(&w, &x->request);
  process_begin(a, runner,
                x->request.span.seconds +
                    allowed_seconds(module, x->request.span.least_runs + 1, slowness));
  process_send(runner, MESSAGE_EXECUTE, w.data, w.size);
  process_send(runner, MESSAGE_DATA, module->bytes, module->size);
  for (uint32_t i = 0; i < module->inputs.count; i++)
    process_send(runner, MESSAGE_DATA, x->execution->inputs[i], module->inputs.items[i].bytes);
  process_receive(a, runner, parse_times, x);
  for (uint32_t i = 0; !x->refusal && i < module->outputs.count; i++)
    process_receive_data(runner, x->execution->outputs[i], module->outputs.items[i].bytes);
  if (x->refusal)
    x->refusal = arena_format(a, "%s cannot run the module: %s", runner->title, x->refusal);
  return process_end(a, runner);
}

/* The loaded module itself stands for the last of its sizes, or for the only one. */
static int size_number(const ts_module *sized) {
  return sized == sized->owner ? sized->parts.ranges.size_count - 1
                               : (int)(sized - sized->owner->views);
}

run_times pool_execute(arena *a, runner_pool *pool, const helper_options *helpers,
                       const execution *e, uint32_t threads, run_span span) {
  executing x = {e,
                 {e->module->size, size_number(e->module), threads,
                  pool->device->emulated ? (run_span){0} : span}};
  ts_measurement end = send_on(a, pool, helpers ? helpers : &(helper_options){0}, execute, &x);
  if (end.outcome != TS_MEASURED)
    arena_fail(a, TS_ERROR_HELPER, "cannot run the module: %s", end.message);
  if (x.refusal)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "%s", x.refusal);
  return x.times;
}
