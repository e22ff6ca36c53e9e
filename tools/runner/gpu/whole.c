/* Runs and times whole modules on the GPU. */
#include "runner/gpu/whole.h"

#include "runner/gpu/stopwatch.h"
#include "runtime/cuda/prepared.h"

/* What the host may take to enqueue one launch and one event. */
static const double ENQUEUE_SECONDS = 1e-5;
enum { MOST_LEADS = 16 };

typedef struct session {
  prepared prepared;
  gpu_call call;
  stopwatch watch;
  cuda_replay replay;
  int leads; /* the replays that keep the GPU busy until a run with marks is all enqueued */
} session;

static session *session_create(arena *a, const gpu *g, const execution *e) {
  const ts_module *m = e->module;
  session *s = NEW(a, session);
  s->prepared = prepared_create(a, g, m);
  s->watch = stopwatch_create(a, g, gpu_stream(a, g));
  const void **inputs = NEW_ARRAY(a, const void *, m->inputs.count);
  void **outputs = NEW_ARRAY(a, void *, m->outputs.count);
  for (uint32_t i = 0; i < m->inputs.count; i++) {
    size_t bytes = m->inputs.items[i].bytes;
    inputs[i] = (void *)gpu_allocate(a, g, bytes);
    gpu_copy(a, g, gpu_address(inputs[i]), gpu_address(e->inputs[i]), bytes, s->watch.stream);
  }
  for (uint32_t i = 0; i < m->outputs.count; i++)
    outputs[i] = (void *)gpu_allocate(a, g, m->outputs.items[i].bytes);
  void *workspace = (void *)gpu_allocate(a, g, ts_module_workspace_size(m, NULL));
  s->call = (gpu_call){&s->prepared, m, inputs, outputs, workspace};
  return s;
}

static double time_replay(arena *a, void *data) {
  const session *s = data;
  stopwatch_lead(a, &s->watch, s->replay);
  return stopwatch_time(a, &s->watch, s->replay);
}

run_times gpu_execute(arena *a, const gpu *g, const execution *e, run_span span) {
  session *s = session_create(a, g, e);
  run_times times = {0};
  if (span.least_runs) {
    s->replay = gpu_capture(a, g, prepared_enqueue, &s->call);
    times = time_span(a, time_replay, s, span);
  } else {
    prepared_enqueue(a, s->watch.stream, &s->call);
  }
  gpu_wait(a, g, s->watch.stream);
  for (uint32_t i = 0; i < e->module->outputs.count; i++)
    gpu_copy(a, g, gpu_address(e->outputs[i]), gpu_address(s->call.outputs[i]),
             e->module->outputs.items[i].bytes, s->watch.stream);
  gpu_wait(a, g, s->watch.stream);
  return times;
}

static void time_launches(arena *a, void *data, double *launches) {
  session *s = data;
  for (int i = 0; i < s->leads; i++)
    stopwatch_lead(a, &s->watch, s->replay);
  prepared_enqueue(a, s->watch.stream, &s->call);
  gpu_wait(a, s->watch.gpu, s->watch.stream);
  for (int n = 0; n < s->call.sized->parts.launch_count; n++)
    launches[n] = seconds_between(a, s->watch.gpu, s->call.marks[n], s->call.marks[n + 1]);
}

const double *gpu_profile(arena *a, const gpu *g, const ts_module *module, double seconds,
                          double quantile) {
  execution e = execution_create(a, module);
  execution_randomize_all(&e);
  session *s = session_create(a, g, &e);
  s->replay = gpu_capture(a, g, prepared_enqueue, &s->call);
  uint32_t count = ts_module_kernel_count(module);
  double leads = 1 + count * ENQUEUE_SECONDS / time_replay(a, s);
  s->leads = leads < MOST_LEADS ? (int)leads : MOST_LEADS;
  cuda_event *marks = NEW_ARRAY(a, cuda_event, count + 1);
  for (uint32_t i = 0; i <= count; i++)
    marks[i] = gpu_event(a, g);
  s->call.marks = marks;
  return profile_launches(a, &(profiled_run){time_launches, s, count}, seconds, quantile);
}
