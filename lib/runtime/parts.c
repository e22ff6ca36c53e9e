/* Checks that a module's parts agree with each other. */
#include "runtime/parts.h"

int64_t value_bytes(const module_value *v) {
  return layout_elements(&v->layout, &v->shape) * (int64_t)ts_type_size(v->type);
}

static const char *value_fault(const module_value *v) {
  if (v->kind < VALUE_INPUT || v->kind > VALUE_WORKSPACE)
    return "is of an unknown kind";
  if (!ts_type_size(v->type))
    return "has an unknown type";
  if (v->shape.rank < 0 || v->shape.rank > MAX_RANK || shape_elements(&v->shape) < 0)
    return "has an impossible shape";
  if (v->kind == VALUE_CONSTANT ? !layout_fits(&v->layout, &v->shape) : v->layout.count != 0)
    return "has a layout that does not fit it";
  if (v->offset < 0 || v->offset > MAX_AREA_BYTES || v->offset % BUFFER_ALIGNMENT)
    return "has an offset that is out of range or not aligned";
  return NULL;
}

static const char *launch_fault(const module_parts *parts, const module_launch *launch) {
  if (launch->image < 0 || launch->image >= parts->image_count)
    return "names code that is not there";
  const image *i = &parts->images[launch->image];
  for (int p = 0; p < i->parameter_count; p++) {
    int value = launch->values[p];
    if (value < 0 || value >= parts->value_count)
      return "names a value that is not there";
    if (!layout_equal(&parts->values[value].layout, &i->layouts[p]))
      return "has a value in another layout than its code reads";
  }
  return NULL;
}

const char *parts_fault(arena *a, const module_parts *parts) {
  if (parts->threads < 1 || parts->threads > MAX_THREADS)
    return arena_format(a, "its thread count, %d, is not from 1 to %d", parts->threads,
                        MAX_THREADS);
  for (int i = 0; i < parts->value_count; i++) {
    const char *fault = value_fault(&parts->values[i]);
    if (fault)
      return arena_format(a, "value %d %s", i, fault);
  }
  for (int i = 0; i < parts->launch_count; i++) {
    const char *fault = launch_fault(parts, &parts->launches[i]);
    if (fault)
      return arena_format(a, "launch %d %s", i, fault);
  }
  return NULL;
}
