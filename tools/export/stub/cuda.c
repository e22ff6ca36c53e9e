/* Runs an exported network on a GPU. */
#include "stub.h"

#include "cuda.h"
#include "runtime/cuda/prepared.h"
#include "runtime/overlap.h"

/* ---- The code and the weights ---- */

static pthread_mutex_t preparing = PTHREAD_MUTEX_INITIALIZER;
static arena resources;
static prepared network; /* its `gpu` is null until it is prepared */

static void upload(arena *a, void *data) {
  prepared *p = data;
  *p = prepared_create(a, p->gpu, p->module);
}

static void prepare(arena *a, void *data) {
  prepared p = {gpu_open(a, cuda_load(a), NULL), data};
  ts_error error = {0};
  if (gpu_try(p.gpu, a, upload, &p, &error) != TS_OK)
    arena_raise(a, &error);
  network = p;
}

int net_prepare(void) {
  const ts_module *module;
  ts_status status = stub_module(NULL, &module);
  pthread_mutex_lock(&preparing);
  if (status == TS_OK && !network.gpu)
    status = arena_try(&resources, prepare, (void *)module, stub_error());
  if (status != TS_OK)
    arena_release(&resources);
  pthread_mutex_unlock(&preparing);
  return status;
}

typedef struct request {
  gpu_call call;
  cuda_stream stream;
} request;

static ts_status perform(void (*body)(arena *a, void *data), const int64_t *sizes, request r) {
  ts_status status = stub_module(sizes, &r.call.sized);
  if (status == TS_OK)
    status = net_prepare();
  r.call.prepared = &network;
  return status == TS_OK ? gpu_try(network.gpu, &(arena){0}, body, &r, stub_error()) : status;
}

/* ---- On the caller's stream ---- */

size_t net_gpu_workspace_size(void) {
  const ts_module *module;
  return stub_module(NULL, &module) == TS_OK ? ts_module_workspace_size(module, NULL) : 0;
}

static void enqueue(arena *a, void *data) {
  request *r = data;
  prepared_enqueue(a, r->stream, &r->call);
}

int net_enqueue(const int64_t *sizes, const void *const *inputs, void *const *outputs,
                void *gpu_workspace, void *stream) {
  gpu_call call = {.inputs = inputs, .outputs = outputs, .workspace = gpu_workspace};
  return perform(enqueue, sizes, (request){call, stream});
}

/* ---- Through buffers of our own ---- */

static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
static struct {
  arena memory;
  void **ports; /* the GPU's copy of each input, and then of each output */
  void *room;   /* for module_check_tensors */
  void *workspace;
} own;

static void allocate_own(arena *a, void *unused) {
  (void)unused;
  const ts_module *m = network.module;
  uint32_t count = m->inputs.count + m->outputs.count;
  cuda_pointer copies = gpu_allocate(a, network.gpu, m->area_bytes[AREA_STAGING]);
  own.ports = NEW_ARRAY(a, void *, count);
  for (uint32_t i = 0; i < count; i++)
    own.ports[i] = (void *)(copies + m->staging_offsets[i]);
  own.room = arena_alloc(a, (size_t)overlap_room(m), 1);
  own.workspace = (void *)gpu_allocate(a, network.gpu, net_gpu_workspace_size());
}

static void copy_all(arena *a, const tensor_list *list, void *const *to, const void *const *from) {
  for (uint32_t i = 0; i < list->count; i++)
    gpu_copy(a, network.gpu, gpu_address(to[i]), gpu_address(from[i]), list->items[i].bytes, NULL);
}

static void run_on_copies(arena *a, void *data) {
  const gpu_call *given = &((request *)data)->call;
  const ts_module *m = given->sized;
  ts_error error = {0};
  if (!own.workspace && arena_try(&own.memory, allocate_own, NULL, &error) != TS_OK) {
    arena_release(&own.memory);
    arena_raise(a, &error);
  }
  if (module_check_tensors(m, given->inputs, (const void *const *)given->outputs, own.room, &error))
    arena_raise(a, &error);
  gpu_call call = {&network, m, (const void *const *)own.ports, own.ports + m->inputs.count,
                   own.workspace};
  copy_all(a, &m->inputs, own.ports, given->inputs);
  prepared_enqueue(a, NULL, &call);
  copy_all(a, &m->outputs, given->outputs, (const void *const *)call.outputs);
  gpu_wait(a, network.gpu, NULL);
}

/* It is not 0, for which malloc may give null. */
size_t net_workspace_size(void) { return BUFFER_ALIGNMENT; }

int net_run_sized(const int64_t *sizes, const void *const *inputs, void *const *outputs,
                  void *workspace, const net_executor *executor) {
  (void)workspace, (void)executor;
  pthread_mutex_lock(&running);
  ts_status status =
      perform(run_on_copies, sizes, (request){{.inputs = inputs, .outputs = outputs}});
  pthread_mutex_unlock(&running);
  return status;
}

void net_release(void) {
  arena_release(&own.memory);
  own.workspace = NULL;
  arena_release(&resources);
  network.gpu = NULL;
}
