/* Chooses among the sizes of a module whose dimensions have ranges. */
#include "sizes.h"

#include "base/extents.h"
#include "runtime/module.h"

#include <inttypes.h>
#include <string.h>

const char *ranges_text(arena *a, const ts_module *module) {
  writer w = {.arena = a};
  const ts_dim_info *d;
  for (uint32_t i = 0; (d = ts_module_dim(module, i)); i++)
    write_format(&w, "%s%s=%" PRId64 "..%" PRId64, i ? ", " : "", d->name, d->least, d->most);
  return w.size ? w.data : "none";
}

/* The module's dimensions, with those that are given narrowed to one size. */
static const ts_dim_info *narrow_ranges(arena *a, const ts_module *module,
                                        const ts_onnx_options *given) {
  uint32_t count = ts_module_dim_count(module);
  ts_dim_info *dims = COPY_ARRAY(a, ts_dim_info, ts_module_dim(module, 0), count);
  for (uint32_t i = 0; i < given->dim_count; i++) {
    uint32_t d = 0;
    while (d < count && strcmp(dims[d].name, given->dim_names[i]) != 0)
      d++;
    if (d == count)
      arena_fail(a, TS_ERROR_INVALID, "the module has no range for \"%s\"; it has %s",
                 given->dim_names[i], ranges_text(a, module));
    dims[d].least = dims[d].most = given->dim_sizes[i];
  }
  return dims;
}

const char *size_text(arena *a, const ts_module *module, const ts_onnx_options *dims) {
  writer w = {.arena = a};
  const ts_dim_info *chosen = narrow_ranges(a, module, dims);
  for (uint32_t i = 0; i < ts_module_dim_count(module); i++)
    write_format(&w, "%s=%" PRId64 ", ", chosen[i].name, chosen[i].most);
  return w.size ? arena_format(a, "%sof %s", w.data, ranges_text(a, module)) : NULL;
}

static bool takes_shapes(const ts_module *sized, const npy_file *files) {
  const ts_tensor_info *input;
  for (uint32_t i = 0; (input = ts_module_input(sized, i)); i++)
    if (files[i].shape &&
        (files[i].rank != input->rank ||
         memcmp(files[i].shape, input->shape, input->rank * sizeof(int64_t)) != 0))
      return false;
  return true;
}

static _Noreturn void refuse_shapes(arena *a, const ts_module *module, const npy_file *files) {
  writer w = {.arena = a};
  const ts_tensor_info *input;
  for (uint32_t i = 0; (input = ts_module_input(module, i)); i++)
    if (files[i].shape)
      write_format(&w, "%s\"%s\" is %s, and at the largest size %s", w.size ? "; " : "",
                   input->name, extents_text(a, files[i].rank, files[i].shape),
                   extents_text(a, input->rank, input->shape));
  arena_fail(a, TS_ERROR_INVALID, "no size of %s fits the inputs and any --dim: %s",
             ranges_text(a, module), w.data);
}

const ts_module *choose_size(arena *a, const ts_module *module, const ts_onnx_options *dims,
                             const npy_file *files) {
  require_single_sizes(dims);
  const ts_dim_info *ranges = narrow_ranges(a, module, dims);
  int count = (int)ts_module_dim_count(module);
  if (!count)
    return module;
  int64_t *values = NEW_ARRAY(a, int64_t, count);
  for (int index = count_sizes(ranges, count) - 1; index >= 0; index--) {
    size_values(ranges, count, index, values);
    const ts_module *sized;
    ts_error error = {0};
    if (ts_module_for_sizes(module, values, &sized, &error) != TS_OK)
      arena_raise(a, &error);
    if (!files || takes_shapes(sized, files))
      return sized;
  }
  refuse_shapes(a, module, files);
}
