/* Declares a model's inputs, and gives sizes to their open dimensions. */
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

/* -1 if none is given. `used` may be null. */
static int64_t given_size(const ts_onnx_options *options, const char *name, bool *used) {
  for (uint32_t i = 0; i < options->dim_count; i++)
    if (!strcmp(name, options->dim_names[i])) {
      if (used)
        used[i] = true;
      return options->dim_sizes[i];
    }
  return -1;
}

static const char *place_name(arena *a, const wire_port *port, size_t d) {
  return arena_format(a, "%s:%zu", port->name, d);
}

/* A size for an open dimension's place, such as "image:0", overrides one for its name. */
int64_t *port_extents(const importer *im, const wire_port *port, bool *used) {
  const wire_shape *declared = ONLY(port_type(port), shape);
  check_rank(im->arena, declared->n_dimensions,
             arena_format(im->arena, "input " QUOTED, port->name));
  int64_t *extents = NEW_ARRAY(im->arena, int64_t, declared->n_dimensions);
  for (size_t d = 0; d < declared->n_dimensions; d++) {
    const wire_dimension *dimension = declared->dimensions[d];
    extents[d] = dimension->has_size ? dimension->size : -1;
    if (extents[d] >= 0)
      continue;
    int64_t named = *dimension->name ? given_size(im->options, dimension->name, used) : -1;
    int64_t placed = given_size(im->options, place_name(im->arena, port, d), used);
    extents[d] = placed >= 0 ? placed : named;
  }
  return extents;
}

/* An option that can be pasted into a shell. */
static const char *dim_option(arena *a, const char *name) {
  static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:/";
  if (!name[strspn(name, plain)])
    return arena_format(a, " --dim %.200s=1", name);
  writer w = {.arena = a};
  for (const char *c = name; *c && c < name + 200; c++)
    write_format(&w, *c == '\'' ? "'\\%c'" : "%c", *c);
  return arena_format(a, " --dim '%s=1'", w.data);
}

static void require_sizes(arena *a, const wire_port *port, const wire_shape *declared,
                          const int64_t *extents) {
  const char *first = NULL, *options = "";
  for (size_t d = 0; d < declared->n_dimensions; d++) {
    const char *name = declared->dimensions[d]->name;
    if (extents[d] >= 0)
      continue;
    /* Exporters write these for any number of different dimensions. */
    if (!*name || !strcmp(name, "?") || !strcmp(name, "None") || !strcmp(name, "-1"))
      name = place_name(a, port, d);
    first = first ? first : name;
    if (!strstr(options, dim_option(a, name)))
      options = arena_format(a, "%s%s", options, dim_option(a, name));
  }
  if (first)
    arena_fail(a, TS_ERROR_INVALID,
               "input " QUOTED " has the open dimension " QUOTED "; give it a size with%s",
               port->name, first, options);
}

value *declare_input(importer *im, const wire_port *port, const int64_t *extents, size_t rank) {
  arena *a = im->arena;
  const char *what = arena_format(a, "input " QUOTED, port->name);
  const element_type *e = element_type_of(a, port_type(port)->element, what);
  value v = {port->name, e->type, checked_shape(a, extents, rank, what), narrow_or_null(e)};
  v.tensor = ts_input(im->b, v.name, v.type, (uint32_t)v.shape.rank, v.shape.extents);
  if (builder_error(im->b))
    arena_raise(a, builder_error(im->b));
  return COPY_ARRAY(a, value, &v, 1);
}

typedef struct input_import {
  importer *importer;
  const wire_port *port;
  bool *used; /* whether each of the given sizes has found a dimension */
  value *result;
} input_import;

static void import_input(arena *a, void *data) {
  input_import *in = data;
  const wire_tensor_type *type = port_type(in->port);
  const wire_shape *declared = ONLY(type, shape);
  if (!type)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "input " QUOTED " is not a tensor, which is not supported",
               in->port->name);
  if (!declared)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "input " QUOTED " has no shape; export the model with one",
               in->port->name);
  const int64_t *extents = port_extents(in->importer, in->port, in->used);
  require_sizes(a, in->port, declared, extents);
  in->result = declare_input(in->importer, in->port, extents, declared->n_dimensions);
}

static void check_all_used(arena *a, void *data) {
  const input_import *in = data;
  const ts_onnx_options *options = in->importer->options;
  for (uint32_t i = 0; i < options->dim_count; i++)
    if (!in->used[i])
      arena_fail(a, TS_ERROR_INVALID,
                 "no input has an open dimension named " QUOTED "; leave out that --dim",
                 options->dim_names[i]);
}

void import_inputs(importer *im, frame *f) {
  check_sizes(im->arena, im->options);
  bool *used = NEW_ARRAY(im->arena, bool, im->options->dim_count);
  for (size_t i = 0; i < im->graph->n_inputs; i++) {
    input_import in = {im, im->graph->inputs[i], used};
    const definition *d = body_find(f->body, in.port->name);
    if (!d->initializer)
      frame_bind(f, d->name, attempt(im, f, import_input, &in) ? in.result : unknown_value(im));
  }
  attempt(im, f, check_all_used, &(input_import){im, .used = used});
}
