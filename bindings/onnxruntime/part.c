/* A module in the place of a fused node, which runs on ONNX Runtime's threads. */
#include "part.h"

#include <inttypes.h>

typedef struct part {
  OrtNodeComputeInfo interface; /* first, since ONNX Runtime hands back a pointer to it */
  const engine *engine;
  const ts_module *module;
  workspace_pool *pool;
  size_t *input_slots, *output_slots; /* the fused node's position for each of the module's */
  place *ranges;                      /* where an input shows the size of each open dimension */
} part;

/* ---- Workspaces ---- */

typedef struct workspace {
  struct workspace *next;
  workspace_pool *pool;
  char bytes[];
} workspace;

static void return_workspace(void *data) {
  workspace *w = data;
  pthread_mutex_lock(&w->pool->lock);
  w->next = w->pool->idle;
  w->pool->idle = w;
  pthread_mutex_unlock(&w->pool->lock);
}

static void *borrow_workspace(scope *s, workspace_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  workspace *w = pool->idle;
  pool->idle = w ? w->next : NULL;
  pthread_mutex_unlock(&pool->lock);
  if (!w && !(w = malloc(sizeof *w + pool->bytes)))
    fail(s, ORT_FAIL, "out of memory for a workspace of %zu bytes", pool->bytes);
  w->pool = pool;
  defer(s, return_workspace, w);
  return w->bytes;
}

void workspace_pool_clear(workspace_pool *pool) {
  for (workspace *w; (w = pool->idle); free(w))
    pool->idle = w->next;
}

/* ---- Threads ---- */

typedef struct run {
  const part *part;
  OrtKernelContext *context;
  OrtStatus *failure; /* of the thread pool */
  ts_job job;
  void *data;
} run;

static void run_job(void *data, size_t index) {
  const run *r = data;
  r->job(r->data, (uint32_t)index);
}

static void parallel_for(void *user, uint32_t count, ts_job job, void *data) {
  run *r = user;
  r->job = job;
  r->data = data;
  if (!r->failure)
    r->failure = r->part->engine->api->KernelContext_ParallelFor(r->context, run_job, count, 0, r);
}

static ts_executor executor_for(const ts_module *module, run *r) {
  return (ts_executor){TS_EXECUTOR_SIZE, ts_module_threads(module), r, parallel_for};
}

/* ---- A run ---- */

static const char *shape_text(scope *s, const int64_t *extents, size_t rank) {
  const char *text = "";
  for (size_t d = 0; d < rank; d++)
    text = format(s, "%s%s%" PRId64, text, d ? "," : "", extents[d]);
  return text;
}

/* An input of too low a rank gives no size, and is refused with the other wrong shapes. */
static const ts_module *choose_size(scope *s, const part *p, const tensor_form *given) {
  uint32_t count = ts_module_dim_count(p->module);
  int64_t *sizes = NEW(s, int64_t, count);
  for (uint32_t d = 0; d < count; d++) {
    const tensor_form *input = &given[p->ranges[d].value];
    size_t axis = (size_t)p->ranges[d].axis;
    sizes[d] = axis < input->rank ? input->extents[axis] : ts_module_dim(p->module, d)->most;
  }
  const ts_module *sized;
  ts_error error = {0};
  require_ours(s, ts_module_for_sizes(p->module, sizes, &sized, &error), &error);
  return sized;
}

static void check_shape(scope *s, const ts_tensor_info *wanted, const tensor_form *given) {
  bool fits = given->rank == wanted->rank;
  for (size_t d = 0; fits && d < given->rank; d++)
    fits = given->extents[d] == wanted->shape[d];
  if (!fits)
    fail(s, ORT_INVALID_ARGUMENT,
         "\"%s\" has the shape [%s], and the session was compiled for [%s]; see the \"dim.\" "
         "options, and the shapes that the model declares",
         wanted->name, shape_text(s, given->extents, given->rank),
         shape_text(s, wanted->shape, wanted->rank));
}

static void **make_outputs(scope *s, const run *r, const ts_module *sized) {
  void **outputs = NEW(s, void *, ts_module_output_count(sized));
  const ts_tensor_info *info;
  for (uint32_t i = 0; (info = ts_module_output(sized, i)); i++) {
    OrtValue *tensor;
    ORT(s, KernelContext_GetOutput, r->context, r->part->output_slots[i], info->shape, info->rank,
        &tensor);
    ORT(s, GetTensorMutableData, tensor, &outputs[i]);
  }
  return outputs;
}

static void run_part(scope *s, void *data) {
  run *r = data;
  const part *p = r->part;
  uint32_t count = ts_module_input_count(p->module);
  const void **inputs = NEW(s, const void *, count);
  tensor_form *given = NEW(s, tensor_form, count);
  for (uint32_t i = 0; i < count; i++) {
    const OrtValue *tensor;
    ORT(s, KernelContext_GetInput, r->context, p->input_slots[i], &tensor);
    ORT(s, GetTensorData, tensor, &inputs[i]);
    given[i] = tensor_describe(s, tensor);
  }
  const ts_module *sized = choose_size(s, p, given);
  for (uint32_t i = 0; i < count; i++)
    check_shape(s, ts_module_input(sized, i), &given[i]);
  void **outputs = make_outputs(s, r, sized);
  ts_executor executor = executor_for(sized, r);
  ts_error error = {0};
  ts_status status =
      ts_module_run(sized, inputs, outputs, borrow_workspace(s, p->pool), &executor, &error);
  require(s, r->failure);
  require_ours(s, status, &error);
}

static OrtStatus *compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context) {
  (void)state;
  const part *p = (const part *)self;
  return scope_run(p->engine, run_part, &(run){p, context});
}

/* ---- Setting up ---- */

static OrtStatus *create_state(OrtNodeComputeInfo *self, OrtNodeComputeContext *context,
                               void **state) {
  (void)context;
  *state = self;
  return NULL;
}

static void release_state(OrtNodeComputeInfo *self, void *state) { (void)self, (void)state; }

static size_t find_slot(scope *s, const OrtValueInfo *const *ports, size_t count, const value *v) {
  for (size_t slot = 0; slot < count; slot++) {
    const char *name;
    ORT(s, GetValueInfoName, ports[slot], &name);
    if (!strcmp(name, v->name))
      return slot;
  }
  fail(s, ORT_EP_FAIL, "ONNX Runtime's fused node lacks the value \"%s\"", v->name);
}

static size_t *find_slots(scope *s, value_list ours, const OrtNode *fused, port_lister lister) {
  size_t count, *slots = NEW(s, size_t, ours.count);
  const OrtValueInfo **ports = list_ports(s, fused, lister, &count);
  for (size_t i = 0; i < ours.count; i++)
    slots[i] = find_slot(s, ports, count, ours.items[i]);
  return slots;
}

OrtNodeComputeInfo *part_create(scope *s, const ts_module *module, const graph *g,
                                const part_model *m, const OrtNode *fused, workspace_pool *pool) {
  part *p = NEW(s, part, 1);
  *p = (part){{INTERFACE_VERSION, create_state, compute, release_state}, s->engine, module, pool};
  p->input_slots = find_slots(s, m->inputs, fused, PORTS(s, Inputs));
  p->output_slots = find_slots(s, m->outputs, fused, PORTS(s, Outputs));
  p->ranges = NEW(s, place, ts_module_dim_count(module));
  const ts_dim_info *dim;
  for (uint32_t d = 0; (dim = ts_module_dim(module, d)); d++)
    p->ranges[d] = find_range(m->inputs, settings_dim(g->settings, dim->name));
  ts_executor executor = executor_for(module, NULL);
  size_t bytes = ts_module_workspace_size(module, &executor);
  pool->bytes = bytes > pool->bytes ? bytes : pool->bytes;
  return &p->interface;
}
