/* Runs a module's launches in the caller's memory, on the caller's threads. */
#include "base/box.h"
#include "base/clock.h"
#include "base/sized.h"
#include "runtime/overlap.h"

static size_t module_area_bytes(const ts_module *module, module_area area,
                                const ts_executor *executor) {
  return module->area_bytes[area] * (area == AREA_SCRATCH ? executor_threads(executor) : 1);
}

size_t ts_module_workspace_size(const ts_module *module, const ts_executor *executor) {
  size_t size = BUFFER_ALIGNMENT - 1;
  for (module_area area = 0; area < AREA_COUNT; area++)
    size += module_area_bytes(module, area, executor);
  return size;
}

static ts_status read_executor(ts_executor *known, const ts_executor *given, ts_error *error) {
  ts_status status = sized_read(known, SIZED(ts_executor), given, error);
  if (status == TS_OK && given && !known->parallel_for)
    return error_set(error, TS_ERROR_INVALID, "the executor has no parallel_for");
  return status;
}

static ts_status check_buffers(const tensor_list *list, const void *const *buffers,
                               const char *role, ts_error *error) {
  if (list->count && !buffers)
    return error_set(error, TS_ERROR_INVALID, "the array of %ss is null", role);
  for (uint32_t i = 0; i < list->count; i++) {
    const ts_tensor_info *tensor = &list->items[i];
    if (tensor->bytes && !buffers[i])
      return error_set(error, TS_ERROR_INVALID, "%s \"%s\" is null", role, tensor->name);
    if (tensor->bytes && (uintptr_t)buffers[i] % ts_type_size(tensor->type))
      return error_set(error, TS_ERROR_INVALID, "%s \"%s\" is not aligned for %s", role,
                       tensor->name, ts_type_name(tensor->type));
  }
  return TS_OK;
}

ts_status module_check_tensors(const ts_module *m, const void *const *inputs,
                               const void *const *outputs, void *room, ts_error *error) {
  ts_status status = check_buffers(&m->inputs, inputs, "input", error);
  if (status == TS_OK)
    status = check_buffers(&m->outputs, outputs, "output", error);
  return status == TS_OK ? overlap_check(m, inputs, outputs, room, error) : status;
}

static void *find_value(const ts_module *m, int value, const void *const *inputs,
                        void *const *outputs, char *tensors) {
  const module_value *v = &m->parts.values[value];
  switch (v->kind) {
  case VALUE_INPUT: return (void *)inputs[m->positions[value]];
  case VALUE_OUTPUT: return outputs[m->positions[value]];
  case VALUE_CONSTANT: return (void *)(m->bytes + m->constants_offset + v->offset);
  case VALUE_BY_SIZE:
    return (void *)(m->bytes + m->constants_offset + v->offset +
                    m->row * v->shape.extents[1] * (int64_t)ts_type_size(v->type));
  default: return tensors + m->parameter_bytes + v->offset;
  }
}

/* Copies the inputs to the tensors that stand in for them, or else the outputs from theirs. */
static void copy_ports(const ts_module *m, void *const *buffers, bool inwards, char *tensors) {
  const tensor_list *list = inwards ? &m->inputs : &m->outputs;
  for (uint32_t i = 0; m->stand_ins && i < list->count; i++) {
    int value = m->stand_ins[inwards ? i : m->inputs.count + i];
    const ts_tensor_info *t = &list->items[i];
    if (value < 0 || !t->bytes)
      continue;
    void *sides[] = {buffers[i], find_value(m, value, NULL, NULL, tensors)};
    const int64_t *extents[] = {t->shape, m->parts.values[value].shape.extents};
    box_copy((int)t->rank, t->shape, ts_type_size(t->type), sides[!inwards], extents[!inwards],
             sides[inwards], extents[inwards]);
  }
}

/* `seconds` may be null. */
static ts_status run_in(const ts_module *module, const void *const *inputs, void *const *outputs,
                        void *const areas[AREA_COUNT], const ts_executor *executor, double *seconds,
                        ts_error *error) {
  if (module->refusal)
    return error_set(error, module->refusal->status, "%s", module->refusal->message);
  ts_status status = module_check_tensors(module, inputs, (const void *const *)outputs,
                                          areas[AREA_TENSORS], error);
  if (status != TS_OK)
    return status;
  void **parameters = areas[AREA_TENSORS];
  copy_ports(module, (void *const *)inputs, true, areas[AREA_TENSORS]);
  for (int n = 0; n < module->parts.launch_count; n++) {
    const module_launch *launch = &module->parts.launches[n];
    const image *i = &module->parts.images[launch->image];
    double start = seconds ? clock_seconds() : 0;
    for (int p = 0; p < i->parameter_count; p++)
      parameters[p] = find_value(module, launch->values[p], inputs, outputs, areas[AREA_TENSORS]);
    image_run(i, module->code + module->code_offsets[launch->image], parameters, areas[AREA_SHARED],
              areas[AREA_SCRATCH], executor);
    if (seconds)
      seconds[n] = clock_seconds() - start;
  }
  copy_ports(module, outputs, false, areas[AREA_TENSORS]);
  return TS_OK;
}

ts_status ts_module_profile(const ts_module *module, const void *const *inputs,
                            void *const *outputs, void *workspace, const ts_executor *executor,
                            double *seconds, ts_error *error) {
  if (!module)
    return error_set(error, TS_ERROR_INVALID, "the module is null");
  ts_executor known;
  ts_status status = read_executor(&known, executor, error);
  if (status != TS_OK)
    return status;
  executor = executor ? &known : NULL;
  if (!workspace)
    return error_set(error, TS_ERROR_INVALID, "the workspace is null, and this run needs %zu bytes",
                     ts_module_workspace_size(module, executor));
  void *areas[AREA_COUNT];
  char *next = (char *)workspace + -(uintptr_t)workspace % BUFFER_ALIGNMENT;
  for (module_area area = 0; area < AREA_COUNT; area++) {
    areas[area] = next;
    next += module_area_bytes(module, area, executor);
  }
  return run_in(module, inputs, outputs, areas, executor, seconds, error);
}

ts_status ts_module_run(const ts_module *module, const void *const *inputs, void *const *outputs,
                        void *workspace, const ts_executor *executor, ts_error *error) {
  return ts_module_profile(module, inputs, outputs, workspace, executor, NULL, error);
}
