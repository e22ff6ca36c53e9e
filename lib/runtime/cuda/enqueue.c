/* Gives a stream the copies and launches of one run of a prepared module. */
#include "base/box.h"
#include "runtime/cuda/prepared.h"

typedef struct run {
  arena *arena;
  const gpu_call *call;
  const gpu *gpu;
  cuda_stream stream;
  cuda_pointer areas[AREA_COUNT];
  const module_launch *launch; /* the one at hand */
} run;

/* ---- Ports: the inputs, and then the outputs ---- */

static cuda_pointer given_address(const gpu_call *c, uint32_t port) {
  uint32_t inputs = c->sized->inputs.count;
  return gpu_address(port < inputs ? c->inputs[port] : c->outputs[port - inputs]);
}

static cuda_pointer aligned_address(const run *r, uint32_t port) {
  cuda_pointer given = given_address(r->call, port);
  return given % GPU_ALIGNMENT ? r->areas[AREA_STAGING] + r->call->sized->staging_offsets[port]
                               : given;
}

static cuda_pointer value_address(const run *r, int value) {
  const ts_module *m = r->call->sized;
  const module_value *v = &m->parts.values[value];
  const cuda_pointer *stored = r->call->prepared->stored;
  switch (v->kind) {
  case VALUE_INPUT: return aligned_address(r, m->positions[value]);
  case VALUE_OUTPUT: return aligned_address(r, m->inputs.count + m->positions[value]);
  case VALUE_CONSTANT: return stored[value];
  case VALUE_BY_SIZE: return stored[value] + (cuda_pointer)(m->row * prepared_row_bytes(v));
  default: return r->areas[AREA_TENSORS] + (cuda_pointer)v->offset;
  }
}

static void copy_on_gpu(void *data, void *to, const void *from, size_t bytes) {
  const run *r = data;
  gpu_copy(r->arena, r->gpu, gpu_address(to), gpu_address(from), bytes, r->stream);
}

/* Kernels do not see the caller's tensor if it has a stand-in, or if it is not aligned. */
static void copy_port(run *r, uint32_t port, bool inwards) {
  const ts_module *m = r->call->sized;
  const ts_tensor_info *t = module_port(m, port);
  int value = m->stand_ins ? m->stand_ins[port] : -1;
  void *sides[] = {(void *)given_address(r->call, port),
                   (void *)(value < 0 ? aligned_address(r, port) : value_address(r, value))};
  const int64_t *extents[] = {t->shape,
                              value < 0 ? t->shape : m->parts.values[value].shape.extents};
  if (t->bytes && sides[0] != sides[1])
    box_copy_by((copier){copy_on_gpu, r}, (int)t->rank, t->shape, ts_type_size(t->type),
                sides[!inwards], extents[!inwards], sides[inwards], extents[inwards]);
}

/* ---- The run ---- */

static void check_call(arena *a, const gpu_call *c) {
  if (!c->workspace)
    arena_fail(a, TS_ERROR_INVALID, "the workspace is null, and this run needs %zu bytes",
               ts_module_workspace_size(c->sized, NULL));
  ts_error error = {0};
  pthread_mutex_lock(c->prepared->turn);
  ts_status status = module_check_tensors(c->sized, c->inputs, (const void *const *)c->outputs,
                                          c->prepared->room, &error);
  pthread_mutex_unlock(c->prepared->turn);
  if (status != TS_OK)
    arena_raise(a, &error);
}

static void mark(const run *r, int index) {
  if (r->call->marks)
    GPU_CALL(r->arena, r->gpu, "record an event", event_record, r->call->marks[index], r->stream);
}

static void launch(arena *a, void *data) {
  const run *r = data;
  const module_launch *l = r->launch;
  const gpu_kernel *k = &r->call->prepared->kernels[l->image];
  cuda_pointer pointers[MAX_GPU_PARAMETERS + 1];
  for (int p = 0; p < k->image->parameter_count; p++)
    pointers[p] = value_address(r, l->values[p]);
  pointers[k->image->parameter_count] = r->areas[AREA_SHARED];
  gpu_kernel_launch(a, k, pointers, r->stream);
}

void prepared_enqueue(arena *a, cuda_stream stream, void *call) {
  const gpu_call *c = call;
  const ts_module *m = c->sized;
  check_call(a, c);
  run r = {a, c, c->prepared->gpu, stream};
  cuda_pointer next = gpu_address(c->workspace) + -gpu_address(c->workspace) % BUFFER_ALIGNMENT;
  for (module_area area = 0; area < AREA_COUNT; next += m->area_bytes[area++])
    r.areas[area] = next;

  for (uint32_t i = 0; i < m->inputs.count; i++)
    copy_port(&r, i, true);
  for (int n = 0; n < m->parts.launch_count; n++) {
    mark(&r, n);
    r.launch = &m->parts.launches[n];
    ts_error error = {0};
    if (arena_try(a, launch, &r, &error) != TS_OK)
      arena_fail(a, error.status, "at kernel \"%.200s\": %s", r.launch->info.name, error.message);
  }
  mark(&r, m->parts.launch_count);
  for (uint32_t i = 0; i < m->outputs.count; i++)
    copy_port(&r, m->inputs.count + i, false);
}
