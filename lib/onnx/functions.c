/* Expands the calls of a model's own functions. */
#include "onnx/importer.h"
#include "onnx/operators.h"

#include <stdlib.h>
#include <string.h>

static int compare_functions(const void *left, const void *right) {
  const wire_function *x = ((const local_function *)left)->wire;
  const wire_function *y = ((const local_function *)right)->wire;
  int order = strcmp(x->name, y->name);
  order = order ? order : strcmp(x->domain, y->domain);
  return order ? order : strcmp(x->overload, y->overload);
}

void index_functions(importer *im) {
  size_t count = im->model->n_functions;
  im->functions = NEW_ARRAY(im->arena, local_function, count);
  for (size_t i = 0; i < count; i++)
    im->functions[i].wire = im->model->functions[i];
  qsort(im->functions, count, sizeof *im->functions, compare_functions);
  for (size_t i = 1; i < count; i++)
    if (!compare_functions(&im->functions[i - 1], &im->functions[i]))
      arena_fail(im->arena, TS_ERROR_INVALID, "the function " QUOTED " is defined twice",
                 im->functions[i].wire->name);
}

/* The caller's attribute of that name, or else the function's default, or else null. */
static const wire_attribute *passed_attribute(node *n, const char *name) {
  const frame *f = n->frame;
  if (!f->call)
    NODE_INVALID(n, "it refers to the attribute " QUOTED " outside any function", name);
  for (int i = 0; i < f->call->attribute_count; i++)
    if (!strcmp(f->call->attributes[i].name, name))
      return f->call->attributes[i].wire;
  for (size_t i = 0; i < f->function->n_defaults; i++)
    if (!strcmp(f->function->defaults[i]->name, name))
      return f->function->defaults[i];
  return NULL;
}

void resolve_attributes(node *n, const step *s) {
  n->attributes = NEW_ARRAY(n->arena, attribute, n->wire->n_attributes);
  for (size_t i = 0; i < n->wire->n_attributes; i++) {
    const wire_attribute *own = n->wire->attributes[i];
    const wire_attribute *meant = *own->reference ? passed_attribute(n, own->reference) : own;
    if (meant && meant != own && meant->has_graph)
      NODE_UNSUPPORTED(n, "the subgraph " QUOTED " is passed to a function, which is not supported",
                       own->reference);
    if (meant)
      n->attributes[n->attribute_count++] = (attribute){own->name, meant, s->graphs[i]};
  }
}

static void expand(node *n, const local_function *called) {
  const body *b = called->body;
  if ((size_t)n->input_count > b->inputs.count || (size_t)n->output_count > b->outputs.count)
    NODE_INVALID(n, "it has %d inputs and %d outputs, but its function has %zu and %zu",
                 n->input_count, n->output_count, b->inputs.count, b->outputs.count);
  frame *f = frame_create(n->frame->importer, b);
  f->function = called->wire;
  f->call = n;
  f->opset = standard_opset(n->arena, called->wire->operator_sets, called->wire->n_operator_sets);
  f->opset = f->opset ? f->opset : n->opset;
  f->nesting = n->frame->nesting + 1;
  f->recovers = n->frame->recovers;
  f->source = arena_format(n->arena, "%s%.200s/", n->frame->source,
                           *n->wire->name ? n->wire->name : n->wire->operation);
  for (int i = 0; i < n->input_count; i++)
    frame_bind(f, b->inputs.items[i], n->inputs[i]);
  import_body(f);
  for (int i = 0; i < n->output_count; i++)
    if (node_wants(n, i))
      n->outputs[i] = frame_find(f, b->outputs.items[i]);
}

bool try_call(node *n) {
  importer *im = n->frame->importer;
  wire_function named = {
      .name = n->wire->operation, .domain = n->wire->domain, .overload = n->wire->overload};
  local_function *called = bsearch(&(local_function){&named}, im->functions, im->model->n_functions,
                                   sizeof *im->functions, compare_functions);
  if (!called)
    return false;
  if (!called->body)
    called->body = body_of_function(n->arena, called->wire);
  expand(n, called);
  return true;
}
