/* Times each launch of a whole module. */
#include "runner/profile.h"

#include "base/pages.h"
#include "runner/crowd.h"
#include "runner/execute.h"
#include "runner/gpu/whole.h"
#include "serve/serve.h"

#include <string.h>

static const double PROFILE_SECONDS = 0.4;

static execution *execution_on_zeros(arena *a, const ts_module *module,
                                     const ts_executor *executor) {
  execution e = execution_create(a, module);
  for (uint32_t i = 0; i < ts_module_input_count(module); i++)
    memset(e.inputs[i], 0, ts_module_input(module, i)->bytes);
  e.workspace = pages_alloc(a, ts_module_workspace_size(module, executor));
  e.executor = executor;
  return COPY_ARRAY(a, execution, &e, 1);
}

static void run_neighbour(void *data) {
  const execution *e = data;
  ts_module_run(e->module, (const void *const *)e->inputs, e->outputs, e->workspace, NULL, NULL);
}

static const double *profile_on_cpu(arena *a, const ts_module *module, const core_list *cores,
                                    int count) {
  const execution *e =
      execution_on_zeros(a, module, threads_start(a, cores, (int)ts_module_threads(module)));
  arena *crowd = arena_child(a);
  void **neighbours = NEW_ARRAY(crowd, void *, count);
  for (int i = 0; i < count; i++)
    neighbours[i] = execution_on_zeros(crowd, module, NULL);
  crowd_start(crowd, cores, run_neighbour, neighbours, count);
  const double *seconds = launch_seconds(a, e, PROFILE_SECONDS, UNDISTURBED_QUANTILE);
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
