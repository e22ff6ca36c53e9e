/* Parses an ONNX file, and imports its inputs, its nodes and its outputs. */
#include "onnx/import.h"

#include "base/file.h"
#include "onnx/importer.h"
#include "onnx/operators.h"

#include <inttypes.h>

static void parse_file(arena *a, void *data) {
  importer *im = data;
  size_t size;
  const void *bytes = file_read(a, im->path, &size);
  if (!size)
    arena_fail(a, TS_ERROR_FORMAT, "%s: the file is empty, and so not an ONNX model", im->path);
  im->model = tsonnx__model__unpack(NULL, size, bytes);
  im->graph = ONLY(im->model, graph);
  if (!im->graph)
    arena_fail(a, TS_ERROR_FORMAT, "%s: the file is truncated, damaged or not an ONNX model",
               im->path);
}

static int standard_opset(arena *a, const wire_model *model) {
  for (size_t i = 0; i < model->n_operator_sets; i++) {
    int64_t version = model->operator_sets[i]->version;
    if (!is_standard_domain(model->operator_sets[i]->domain))
      continue;
    if (version < OLDEST_OPSET || version > NEWEST_OPSET)
      arena_fail(a, TS_ERROR_UNSUPPORTED,
                 "opset %" PRId64 " is not supported; convert the model to one from %d to %d",
                 version, OLDEST_OPSET, NEWEST_OPSET);
    return (int)version;
  }
  arena_fail(a, TS_ERROR_FORMAT,
             "the model names no opset of ONNX's standard domain: it is truncated, or uses only "
             "other domains, which are not supported");
}

/* The declared shape is only a hint, which exporters leave stale when a batch size is open. */
static void import_output(importer *im, const wire_port *port) {
  arena *a = im->arena;
  im->context = arena_format(a, "output " QUOTED, port->name);
  value *v = import_value(im, port->name);
  const wire_tensor_type *declared = ONLY(ONLY(port, type), tensor);
  ts_type type = declared && declared->element ? wire_element_type(a, declared->element, "it") : 0;
  if (type && type != v->type)
    arena_fail(a, TS_ERROR_INVALID, "it is declared as %s, but computed as %s", ts_type_name(type),
               ts_type_name(v->type));
  ts_output(im->b, port->name, v->tensor ? v->tensor : value_as_constant(im->b, v));
  if (builder_error(im->b))
    arena_raise(a, builder_error(im->b));
}

static void import_graph(arena *a, void *data) {
  importer *im = data;
  im->opset = standard_opset(a, im->model);
  if (im->graph->n_sparse_initializers)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "sparse initializers are not supported; save them dense");
  if (!im->graph->n_outputs)
    arena_fail(a, TS_ERROR_INVALID, "the graph has no outputs");
  im->values = values_collect(a, im->graph);
  const wire_node **order = order_nodes(a, im->graph, &im->values);
  import_inputs(im);
  for (; *order; order++) {
    im->context = describe_node(a, *order);
    import_node(im, *order);
  }
  for (size_t i = 0; i < im->graph->n_outputs; i++)
    import_output(im, im->graph->outputs[i]);
  im->context = NULL;
}

static ts_status import_model(importer *im, ts_program **result, ts_error *error) {
  im->b = ts_builder_create();
  ts_status status = arena_try(im->arena, import_graph, im, error);
  ts_builder_destroy(im->trial_builder);
  ts_program_destroy(im->trial_program);
  if (status == TS_OK)
    status = ts_builder_finish(im->b, result, error);
  else
    ts_builder_destroy(im->b);
  if (status != TS_OK && im->context)
    error_prefix(error, "%s", im->context);
  if (status != TS_OK)
    error_prefix(error, "%s", im->path);
  return status;
}

/* The file's bytes are freed before the builder copies the weights, so at most two copies live. */
ts_status onnx_import(const char *path, const ts_onnx_options *options, ts_program **result,
                      ts_error *error) {
  arena a = {0};
  importer im = {&a, path, options};
  ts_status status = arena_try(&a, parse_file, &im, error);
  arena_release(&a);
  if (status == TS_OK)
    status = import_model(&im, result, error);
  tsonnx__model__free_unpacked(im.model, NULL);
  arena_release(&a);
  return status;
}
