/* Parses an ONNX file, and imports its inputs, its nodes and its outputs. */
#include "base/file.h"
#include "onnx/importer.h"
#include "onnx/operators.h"

#include <errno.h>

static void parse_file(arena *a, void *data) {
  importer *im = data;
  const char *name = im->source->name;
  size_t size = im->source->size;
  const void *bytes = im->source->bytes ? im->source->bytes : file_read(a, name, &size);
  errno = 0; /* it alone tells a lack of memory from damage */
  if (!size)
    arena_fail(a, TS_ERROR_FORMAT, "%s: the file is empty, and so not an ONNX model", name);
  im->file_size = size;
  im->model = tsonnx__model__unpack(NULL, size, bytes);
  im->graph = ONLY(im->model, graph);
  if (!im->model && errno == ENOMEM)
    arena_fail(a, TS_ERROR_MEMORY, "%s: out of memory for a model of %zu bytes", name, size);
  if (!im->graph)
    arena_fail(a, TS_ERROR_FORMAT, "%s: the file is truncated, damaged or not an ONNX model", name);
}

/* ---- Problems ---- */

static void note_problem(importer *im, const ts_error *problem) {
  if (!im->problems++)
    im->first_problem = *problem;
  if (im->source->report)
    im->source->report(im->source->user, im->culprit ? im->culprit->position : -1, problem);
}

static void take_failure(importer *im, ts_error *problem) {
  im->spent += builder_bytes(im->trial_builder);
  ts_builder_destroy(im->trial_builder);
  ts_program_destroy(im->trial_program);
  im->trial_builder = NULL;
  im->trial_program = NULL;
  if (im->context)
    error_prefix(problem, "%s", im->context);
  error_prefix(problem, "%s", im->source->name);
  if (!im->giving_up)
    note_problem(im, problem);
  im->giving_up = false;
}

bool attempt(importer *im, const frame *f, void (*work)(arena *a, void *data), void *data) {
  ts_error problem = {0};
  if (arena_try(im->arena, work, data, &problem) == TS_OK)
    return true;
  if (!f->recovers || problem.status == TS_ERROR_MEMORY || im->is_exhausted)
    arena_raise(im->arena, &problem);
  take_failure(im, &problem);
  builder_forgive(im->b);
  return false;
}

/* ---- The graph ---- */

typedef struct output_import {
  frame *frame;
  const wire_port *port;
} output_import;

/* The declared shape is only a hint, which exporters leave stale when a batch size is open. */
static void import_output(arena *a, void *data) {
  const output_import *out = data;
  importer *im = out->frame->importer;
  im->context = arena_format(a, "output " QUOTED, out->port->name);
  im->culprit = body_find(out->frame->body, out->port->name)->step;
  count_nodes(im, 0);
  value *v = frame_find(out->frame, out->port->name);
  if (!v->type)
    return;
  const wire_tensor_type *declared = port_type(out->port);
  const element_type *e =
      declared && declared->element ? element_type_of(a, declared->element, "it") : NULL;
  if (e && (e->type != v->type || narrow_or_null(e) != v->narrow))
    arena_fail(a, TS_ERROR_INVALID, "it is declared as %s, but computed as %s",
               e->kind ? e->name : ts_type_name(e->type),
               v->narrow ? v->narrow->name : ts_type_name(v->type));
  ts_output(im->b, out->port->name, v->tensor ? v->tensor : value_as_constant(im->b, v));
  if (builder_error(im->b))
    arena_raise(a, builder_error(im->b));
}

static void import_graph(arena *a, void *data) {
  importer *im = data;
  int opset = standard_opset(a, im->model->operator_sets, im->model->n_operator_sets);
  if (!im->model->n_operator_sets)
    arena_fail(a, TS_ERROR_FORMAT, "the model names no opset, so it is truncated or damaged");
  if (!im->graph->n_outputs)
    arena_fail(a, TS_ERROR_INVALID, "the graph has no outputs");
  index_functions(im);
  frame *f = frame_create(im, body_of_graph(a, im->graph));
  f->opset = opset;
  f->recovers = im->source->report != NULL;
  import_inputs(im, f);
  import_body(f);
  for (size_t i = 0; i < im->graph->n_outputs; i++)
    attempt(im, f, import_output, &(output_import){f, im->graph->outputs[i]});
  im->context = NULL;
  im->culprit = NULL;
}

static void import_model(importer *im, ts_program **result) {
  im->spent = -(int64_t)im->arena->taken;
  im->b = ts_builder_create();
  if (im->file)
    builder_start_borrowing(im->b);
  ts_error problem = {0};
  if (arena_try(im->arena, import_graph, im, &problem) != TS_OK)
    take_failure(im, &problem);
  if (im->first_problem.status != TS_OK)
    ts_builder_destroy(im->b);
  else if (ts_builder_finish(im->b, result, &problem) != TS_OK)
    take_failure(im, &problem);
}

/* The file's bytes are freed before the builder copies the weights, so at most two copies live. */
ts_status onnx_import(const ts_onnx_source *source, const ts_onnx_options *options,
                      ts_program **result, ts_error *error) {
  arena a = {0};
  importer im = {&a, source, options};
  ts_error problem = {0};
  ts_status status = arena_try(&a, parse_file, &im, &problem);
  arena_release(&a);
  if (status == TS_OK)
    import_model(&im, result);
  else
    note_problem(&im, &problem);
  tsonnx__model__free_unpacked(im.model, NULL);
  arena_release(&a);
  status = im.first_problem.status;
  return status == TS_OK ? TS_OK : error_set(error, status, "%s", im.first_problem.message);
}

/* ---- Many imports of one file ---- */

static void close_file(void *data) {
  onnx_file *file = data;
  tsonnx__model__free_unpacked(file->model, NULL);
  arena_release(&file->memory);
}

onnx_file *onnx_open(arena *a, const ts_onnx_source *source) {
  onnx_file *file = NEW(a, onnx_file);
  *file = (onnx_file){.source = source, .initializers = {&file->memory, sizeof(wire_tensor *)}};
  arena_defer(a, close_file, file);
  importer im = {.source = source};
  ts_error problem = {0};
  ts_status status = arena_try(&file->memory, parse_file, &im, &problem);
  arena_release(&file->memory);
  file->model = im.model;
  file->size = im.file_size;
  if (status != TS_OK)
    arena_raise(a, &problem);
  return file;
}

const program *onnx_program(arena *a, onnx_file *file, const ts_onnx_options *options) {
  importer im = {.arena = a,
                 .source = file->source,
                 .options = options,
                 .model = file->model,
                 .graph = ONLY(file->model, graph),
                 .file_size = file->size,
                 .file = file};
  ts_program *result = NULL;
  import_model(&im, &result);
  if (!result)
    arena_raise(a, &im.first_problem);
  program_defer(a, result);
  return result->program;
}
