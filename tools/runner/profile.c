/* Times each launch of a whole module. */
#include "runner/profile.h"

#include "base/pages.h"
#include "runner/crowd.h"
#include "runner/execute.h"
#include "runner/gpu/whole.h"
#include "serve/serve.h"

#include <string.h>

static const double PROFILE_SECONDS = 0.4;

static void **zeroed_buffers(arena *a, const ts_module *module, uint32_t count,
                             const ts_tensor_info *(*tensor_at)(const ts_module *, uint32_t)) {
  void **buffers = NEW_ARRAY(a, void *, count);
  for (uint32_t i = 0; i < count; i++)
    buffers[i] =
        memset(pages_alloc(a, tensor_at(module, i)->bytes), 0, tensor_at(module, i)->bytes);
  return buffers;
}

static module_call *call_on_zeros(arena *a, const ts_module *module, const ts_executor *executor) {
  module_call call = {module,
                      zeroed_buffers(a, module, ts_module_input_count(module), ts_module_input),
                      zeroed_buffers(a, module, ts_module_output_count(module), ts_module_output),
                      pages_alloc(a, ts_module_workspace_size(module, executor)), executor};
  return COPY_ARRAY(a, module_call, &call, 1);
}

static void run_neighbour(void *data) {
  const module_call *call = data;
  ts_module_run(call->module, (const void *const *)call->inputs, call->outputs, call->workspace,
                NULL, NULL);
}

static const double *profile_on_cpu(arena *a, const ts_module *module, const core_list *cores,
                                    int count) {
  const module_call *call =
      call_on_zeros(a, module, threads_start(a, cores, (int)ts_module_threads(module)));
  arena *crowd = arena_child(a);
  void **neighbours = NEW_ARRAY(crowd, void *, count);
  for (int i = 0; i < count; i++)
    neighbours[i] = call_on_zeros(crowd, module, NULL);
  crowd_start(crowd, cores, run_neighbour, neighbours, count);
  const double *seconds = launch_seconds(a, call, PROFILE_SECONDS, UNDISTURBED_QUANTILE);
  arena_release(crowd);
  return seconds;
}

typedef struct job {
  const station *station;
  const ts_module *module;
  const double *seconds;
} job;

static void profile_on_gpu(arena *a, void *data) {
  job *j = data;
  j->seconds = gpu_profile(a, j->station->gpu, j->module, PROFILE_SECONDS, UNDISTURBED_QUANTILE);
}

void answer_profile(reader *request, const core_list *cores, const station *s) {
  arena *a = request->arena;
  size_t size = read_u64(request);
  int neighbours = (int)read_u64(request);
  job j = {s, receive_module(a, size)};
  ts_error error = {0};
  if (!s)
    j.seconds = profile_on_cpu(a, j.module, cores, neighbours);
  else if (station_try(s, a, profile_on_gpu, &j, &error) != TS_OK)
    arena_raise(a, &error);
  ts_measurement launches = measurement_of(TS_MEASURED, NULL);
  launches.samples = j.seconds;
  launches.sample_count = ts_module_kernel_count(j.module);
  writer w = {.arena = a};
  measurement_write(&w, &launches);
  serve_send(MESSAGE_VERDICT, w.data, w.size);
}
