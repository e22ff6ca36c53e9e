/* Declares a model's inputs, and gives sizes to their open dimensions. */
#include "ir/builder.h"
#include "onnx/importer.h"

#include <string.h>

static void check_sizes(arena *a, const ts_onnx_options *options) {
  if (options->dim_count && (!options->dim_names || !options->dim_sizes))
    arena_fail(a, TS_ERROR_INVALID, "the options have a dim_count, but no dim_names or dim_sizes");
  for (uint32_t i = 0; i < options->dim_count; i++) {
    const char *name = options->dim_names[i];
    if (!name)
      arena_fail(a, TS_ERROR_INVALID, "dim_names[%u] is null", i);
    if (options->dim_sizes[i] < 0)
      arena_fail(a, TS_ERROR_INVALID, "the dimension " QUOTED " is given a negative size", name);
    for (uint32_t j = 0; j < i; j++)
      if (!strcmp(name, options->dim_names[j]))
        arena_fail(a, TS_ERROR_INVALID, "the dimension " QUOTED " is given a size twice", name);
  }
}

/* An open dimension that has no name goes by its input and position, as "image:0". */
static int64_t dimension_size(importer *im, const wire_port *port, const wire_shape *declared,
                              size_t d, bool *used) {
  const wire_dimension *dimension = declared->dimensions[d];
  if (dimension->has_size && dimension->size >= 0)
    return dimension->size;
  const char *name =
      *dimension->name ? dimension->name : arena_format(im->arena, "%s:%zu", port->name, d);
  for (uint32_t i = 0; i < im->options->dim_count; i++)
    if (!strcmp(name, im->options->dim_names[i])) {
      used[i] = true;
      return im->options->dim_sizes[i];
    }
  arena_fail(im->arena, TS_ERROR_INVALID,
             "input " QUOTED " has the open dimension " QUOTED
             "; give it a size with --dim %.200s=1",
             port->name, name, name);
}

static void import_input(importer *im, value *v, bool *used) {
  arena *a = im->arena;
  const char *what = arena_format(a, "input " QUOTED, v->name);
  const wire_tensor_type *type = ONLY(ONLY(v->input, type), tensor);
  if (!type)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "%s is not a tensor, which is not supported", what);
  const wire_shape *declared = ONLY(type, shape);
  if (!declared)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "%s has no shape; export the model with one", what);
  int64_t *extents = NEW_ARRAY(a, int64_t, declared->n_dimensions);
  for (size_t d = 0; d < declared->n_dimensions; d++)
    extents[d] = dimension_size(im, v->input, declared, d, used);
  v->type = wire_element_type(a, type->element, what);
  v->shape = checked_shape(a, extents, declared->n_dimensions, what);
  v->tensor = ts_input(im->b, v->name, v->type, (uint32_t)v->shape.rank, v->shape.extents);
  if (builder_error(im->b))
    arena_raise(a, builder_error(im->b));
}

void import_inputs(importer *im) {
  check_sizes(im->arena, im->options);
  bool *used = NEW_ARRAY(im->arena, bool, im->options->dim_count);
  for (size_t i = 0; i < im->graph->n_inputs; i++) {
    value *v = values_find(&im->values, im->graph->inputs[i]->name);
    if (!v->initializer)
      import_input(im, v, used);
  }
  for (uint32_t i = 0; i < im->options->dim_count; i++)
    if (!used[i])
      arena_fail(im->arena, TS_ERROR_INVALID,
                 "no input has an open dimension named " QUOTED "; leave out that --dim",
                 im->options->dim_names[i]);
}
