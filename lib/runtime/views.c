/* Gives a module with open dimensions a view of itself for each of their sizes. */
#include "runtime/loaded.h"

#include <inttypes.h>

int64_t tensor_bytes_at(const ts_tensor_info *tensor, const int64_t **extents) {
  int64_t bytes = (int64_t)ts_type_size(tensor->type);
  for (uint32_t d = 0; d < tensor->rank; d++)
    bytes *= *(*extents)++;
  return bytes;
}

/* It moves `extents` past those that it takes. */
static tensor_list resized(arena *a, tensor_list list, const int64_t **extents) {
  list.items = COPY_ARRAY(a, ts_tensor_info, list.items, list.count);
  for (ts_tensor_info *t = list.items; t < list.items + list.count; t++) {
    t->shape = *extents;
    t->bytes = (uint64_t)tensor_bytes_at(t, extents);
  }
  return list;
}

void make_views(arena *a, ts_module *m) {
  const module_ranges *ranges = &m->parts.ranges;
  ts_module *views = NEW_ARRAY(a, ts_module, ranges->size_count);
  m->views = views;
  for (int i = 0; i < ranges->size_count; i++) {
    const module_size *size = &ranges->sizes[i];
    const module_variant *variant = &ranges->variants[size->variant];
    /* The module itself is the last, and so is changed only when the others have copied it. */
    ts_module *view = i + 1 < ranges->size_count ? &views[i] : m;
    if (view != m) {
      *view = *m;
      view->memory = (arena){0};
    }
    const int64_t *extents = size->extents;
    view->inputs = resized(a, m->inputs, &extents);
    view->outputs = resized(a, m->outputs, &extents);
    view->parts.launches += variant->first_launch;
    view->parts.launch_count = variant->launch_count;
    view->stand_ins = variant->stand_ins;
    view->row = size->row;
  }
}

uint32_t ts_module_dim_count(const ts_module *module) {
  return (uint32_t)module->parts.ranges.dim_count;
}

const ts_dim_info *ts_module_dim(const ts_module *module, uint32_t index) {
  return index < ts_module_dim_count(module) ? &module->parts.ranges.dims[index] : NULL;
}

ts_status ts_module_for_sizes(const ts_module *module, const int64_t *sizes,
                              const ts_module **sized, ts_error *error) {
  if (sized)
    *sized = NULL;
  if (!module || !sized || (!sizes && ts_module_dim_count(module)))
    return error_set(error, TS_ERROR_INVALID, "ts_module_for_sizes: an argument is null");
  const module_ranges *ranges = &module->parts.ranges;
  int64_t index = 0;
  for (int i = 0; i < ranges->dim_count; i++) {
    const ts_dim_info *d = &ranges->dims[i];
    if (sizes[i] < d->least || sizes[i] > d->most)
      return error_set(error, TS_ERROR_INVALID,
                       "the dimension \"%.200s\" is %" PRId64
                       ", and the module was tuned for %" PRId64 "..%" PRId64
                       "; tune it for a wider range",
                       d->name, sizes[i], d->least, d->most);
    index = index * (d->most - d->least + 1) + sizes[i] - d->least;
  }
  *sized = index + 1 < ranges->size_count ? &module->views[index] : module->owner;
  return TS_OK;
}
