/* Runs a whole module on the caller's inputs. */
#include "runner/execute.h"

#include "base/pages.h"
#include "runner/gpu/whole.h"
#include "serve/serve.h"

const ts_module *receive_module(arena *a, size_t size) {
  void *bytes = pages_alloc(a, size);
  serve_receive_data(a, bytes, size);
  ts_module *module;
  ts_error error = {0};
  if (module_borrow(bytes, size, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

static const ts_module *at_size(arena *a, const ts_module *module, int number) {
  int count = (int)ts_module_dim_count(module);
  int64_t *values = NEW_ARRAY(a, int64_t, count);
  if (count)
    size_values(ts_module_dim(module, 0), count, number, values);
  const ts_module *sized;
  ts_error error = {0};
  if (ts_module_for_sizes(module, values, &sized, &error) != TS_OK)
    arena_raise(a, &error);
  return sized;
}

typedef struct job {
  execute_request request;
  execution execution;
  const station *station;
  run_times times;
} job;

static void run(arena *a, void *data) {
  job *j = data;
  if (ts_module_is_cuda(j->execution.module))
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "the module is for a GPU; start the runner with --cuda or --emulate");
  execution_equip(a, &j->execution, j->request.threads);
  j->times = execution_run(a, &j->execution, j->request.span);
}

static void run_on_gpu(arena *a, void *data) {
  job *j = data;
  j->times = gpu_execute(a, j->station->gpu, &j->execution, j->request.span);
}

void answer_execute(reader *request, const station *s) {
  arena *a = request->arena;
  job j = {execute_request_read(request), .station = s};
  const ts_module *module =
      at_size(a, receive_module(a, j.request.module_bytes), j.request.size_number);
  j.execution = execution_create(a, module);
  for (uint32_t i = 0; i < ts_module_input_count(module); i++)
    serve_receive_data(a, j.execution.inputs[i], ts_module_input(module, i)->bytes);

  ts_error error = {0};
  if ((s ? station_try(s, a, run_on_gpu, &j, &error) : arena_try(a, run, &j, &error)) != TS_OK) {
    serve_refuse(a, error.message);
    return;
  }
  writer w = {.arena = a};
  run_times_write(&w, &j.times);
  serve_send(MESSAGE_TIMES, w.data, w.size);
  for (uint32_t i = 0; i < ts_module_output_count(module); i++)
    serve_send(MESSAGE_DATA, j.execution.outputs[i], ts_module_output(module, i)->bytes);
}
