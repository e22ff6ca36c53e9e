/* The public calls that run a module on a GPU. */
#include "base/sized.h"
#include "runtime/cuda/prepared.h"

#include <stdlib.h>

uint32_t ts_module_is_cuda(const ts_module *module) { return target_is_gpu(&module->parts.target); }

/* ---- Preparing ---- */

struct ts_cuda_module {
  arena memory;
  prepared prepared;
};

typedef struct creation {
  const ts_module *module;
  ts_cuda_options options;
  const gpu *gpu;
  ts_cuda_module *made;
} creation;

static void open_gpu(arena *a, void *data) {
  creation *c = data;
  c->gpu = gpu_open(a, cuda_load(a), c->options.context);
}

static void prepare(arena *a, void *data) {
  const creation *c = data;
  c->made->prepared = prepared_create(a, c->gpu, c->module);
}

ts_status ts_cuda_module_create(const ts_module *module, const ts_cuda_options *options,
                                ts_cuda_module **on_gpu, ts_error *error) {
  if (on_gpu)
    *on_gpu = NULL;
  if (!module || !on_gpu)
    return error_set(error, TS_ERROR_INVALID,
                     "ts_cuda_module_create needs a module, and a place for its result");
  if (!ts_module_is_cuda(module))
    return error_set(error, TS_ERROR_INVALID,
                     "the module is for a CPU (the target \"%s\"); run it with ts_module_run",
                     module->parts.target.name);
  creation c = {module};
  ts_status status = sized_read(&c.options, SIZED(ts_cuda_options), options, error);
  if (status != TS_OK)
    return status;
  c.made = calloc(1, sizeof *c.made);
  if (!c.made)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  status = arena_try(&c.made->memory, open_gpu, &c, error);
  if (status == TS_OK)
    status = gpu_try(c.gpu, &c.made->memory, prepare, &c, error);
  if (status == TS_OK)
    *on_gpu = c.made;
  else
    ts_cuda_module_destroy(c.made);
  return status;
}

void ts_cuda_module_destroy(ts_cuda_module *on_gpu) {
  if (on_gpu)
    arena_release(&on_gpu->memory);
  free(on_gpu);
}

/* ---- Running ---- */

static ts_status find_size(const ts_cuda_module *on_gpu, const int64_t *sizes, gpu_call *call,
                           ts_error *error) {
  call->prepared = &on_gpu->prepared;
  call->sized = on_gpu->prepared.module;
  return sizes ? ts_module_for_sizes(call->sized, sizes, &call->sized, error) : TS_OK;
}

typedef struct direct_run {
  gpu_call call;
  cuda_stream stream;
} direct_run;

static void run_directly(arena *a, void *data) {
  direct_run *r = data;
  prepared_enqueue(a, r->stream, &r->call);
}

ts_status ts_cuda_run(const ts_cuda_module *on_gpu, const int64_t *sizes, const void *const *inputs,
                      void *const *outputs, void *workspace, void *stream, ts_error *error) {
  if (!on_gpu)
    return error_set(error, TS_ERROR_INVALID, "the module is null");
  direct_run r = {{.inputs = inputs, .outputs = outputs, .workspace = workspace}, stream};
  ts_status status = find_size(on_gpu, sizes, &r.call, error);
  return status == TS_OK ? gpu_try(on_gpu->prepared.gpu, &(arena){0}, run_directly, &r, error)
                         : status;
}

/* ---- Graphs ---- */

struct ts_cuda_graph {
  arena memory;
  const gpu *gpu;
  cuda_replay replay;
};

typedef struct recording {
  gpu_call call;
  ts_cuda_graph *made;
} recording;

static void record(arena *a, void *data) {
  recording *r = data;
  r->made->replay = gpu_capture(a, r->made->gpu, prepared_enqueue, &r->call);
}

ts_status ts_cuda_graph_create(const ts_cuda_module *on_gpu, const int64_t *sizes,
                               const void *const *inputs, void *const *outputs, void *workspace,
                               ts_cuda_graph **graph, ts_error *error) {
  if (graph)
    *graph = NULL;
  if (!on_gpu || !graph)
    return error_set(error, TS_ERROR_INVALID,
                     "ts_cuda_graph_create needs a module, and a place for the graph");
  recording r = {{.inputs = inputs, .outputs = outputs, .workspace = workspace}};
  ts_status status = find_size(on_gpu, sizes, &r.call, error);
  if (status != TS_OK)
    return status;
  r.made = calloc(1, sizeof *r.made);
  if (!r.made)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  r.made->gpu = on_gpu->prepared.gpu;
  status = gpu_try(r.made->gpu, &r.made->memory, record, &r, error);
  if (status == TS_OK)
    *graph = r.made;
  else
    ts_cuda_graph_destroy(r.made);
  return status;
}

typedef struct replaying {
  const ts_cuda_graph *graph;
  cuda_stream stream;
} replaying;

static void replay(arena *a, void *data) {
  const replaying *r = data;
  GPU_CALL(a, r->graph->gpu, "launch a graph", replay_launch, r->graph->replay, r->stream);
}

ts_status ts_cuda_graph_launch(ts_cuda_graph *graph, void *stream, ts_error *error) {
  if (!graph)
    return error_set(error, TS_ERROR_INVALID, "the graph is null");
  return gpu_try(graph->gpu, &(arena){0}, replay, &(replaying){graph, stream}, error);
}

void ts_cuda_graph_destroy(ts_cuda_graph *graph) {
  if (graph)
    arena_release(&graph->memory);
  free(graph);
}
