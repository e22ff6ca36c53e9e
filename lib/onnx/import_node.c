/* Imports one node: finds its operator, and either evaluates it or adds its stages. */
#include "ir/interpret.h"
#include "onnx/importer.h"
#include "onnx/operators.h"

#include <string.h>

/* Shape arithmetic is far smaller than this. Larger constants are folded by planning. */
enum { MAX_EVALUATED_ELEMENTS = 256 };

bool is_standard_domain(const char *domain) { return !*domain || !strcmp(domain, "ai.onnx"); }

static void take_tensor(value *v, const tensor *t) {
  v->type = t->type;
  v->shape = t->shape;
  v->data = t->data;
}

/* Initialisers are decoded on first use, so that unused ones cost nothing. */
value *import_value(importer *im, const char *name) {
  arena *a = im->arena;
  value *v = values_find(&im->values, name);
  if (v->type)
    return v;
  if (v->node)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               QUOTED " is a further output of %s, and only its first is supported", name,
               describe_node(a, v->node));
  const char *what = arena_format(a, "initializer " QUOTED, name);
  tensor t = wire_constant(a, v->initializer, im->path, what);
  take_tensor(v, &t);
  return v;
}

static const operator_row *choose_operator(const importer *im, const wire_node *wire) {
  arena *a = im->arena;
  if (!is_standard_domain(wire->domain))
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "the domain " QUOTED " is not supported; export the model with standard operators",
               wire->domain);
  const operator_row *row = find_operator(wire->operation, im->opset);
  if (!row)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "the operator " QUOTED " is not supported in opset %d",
               wire->operation, im->opset);
  if (wire->n_inputs > (size_t)row->max_inputs)
    arena_fail(a, TS_ERROR_INVALID, "it has %zu inputs, but takes at most %d in opset %d",
               wire->n_inputs, row->max_inputs, im->opset);
  if (!*wire->outputs[0])
    arena_fail(a, TS_ERROR_INVALID, "its first output has no name");
  return row;
}

static node prepare_node(importer *im, const wire_node *wire) {
  arena *a = im->arena;
  node n = {a, im->b, wire, choose_operator(im, wire), im->opset, im->path};
  n.attributes_read = NEW_ARRAY(a, bool, wire->n_attributes);
  n.inputs = NEW_ARRAY(a, value *, wire->n_inputs);
  n.input_count = (int)wire->n_inputs;
  for (int i = 0; i < n.input_count; i++)
    n.inputs[i] = *wire->inputs[i] ? import_value(im, wire->inputs[i]) : NULL;
  for (int i = 0; i < n.row->min_inputs; i++)
    if (!node_has_input(&n, i))
      NODE_INVALID(&n, "its input number %d is missing", i);
  return n;
}

static ts_tensor build(node *n) {
  ts_tensor result = operand_of(n, n->row->build(n)).id;
  node_check_attributes(n);
  return result;
}

static bool is_small(const shape *s) { return shape_elements(s) <= MAX_EVALUATED_ELEMENTS; }

static bool has_small_known_inputs(const node *n) {
  for (int i = 0; i < n->input_count; i++)
    if (n->inputs[i] && !(n->inputs[i]->data && is_small(&n->inputs[i]->shape)))
      return false;
  return n->input_count > 0;
}

static bool has_small_stages(const program *p) {
  for (int s = 0; s < p->stage_count; s++)
    if (!is_small(&p->stages[s].space) || !is_small(&p->stages[s].reduction))
      return false;
  return true;
}

static void evaluate(arena *a, const program *p, value *result) {
  tensor t = p->tensors[p->outputs[0]];
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count);
  t.data = buffers[p->outputs[0]] = arena_alloc(a, (size_t)tensor_bytes(&t), 1);
  interpret(a, p, buffers);
  take_tensor(result, &t);
}

/* Builds the node as a program of its own and interprets that, so that later nodes can take shapes
 * from it, and so that each operator is written once. */
static void try_evaluate(importer *im, node n, value *result) {
  n.b = im->trial_builder = ts_builder_create();
  n.on_trial = true;
  ts_output(n.b, "result", build(&n));
  im->trial_builder = NULL;
  ts_error error = {0};
  if (ts_builder_finish(n.b, &im->trial_program, &error) != TS_OK)
    arena_raise(im->arena, &error);
  if (has_small_stages(im->trial_program->program))
    evaluate(im->arena, im->trial_program->program, result);
  ts_program_destroy(im->trial_program);
  im->trial_program = NULL;
}

static void bind_output(importer *im, const char *name, ts_tensor id) {
  value *v = values_find(&im->values, name);
  v->tensor = id;
  take_tensor(v, builder_tensor(im->b, id));
}

void import_node(importer *im, const wire_node *wire) {
  node n = prepare_node(im, wire);
  value *result = values_find(&im->values, wire->outputs[0]);
  if (wire->n_outputs == 1 && has_small_known_inputs(&n))
    try_evaluate(im, n, result);
  if (!result->data)
    bind_output(im, wire->outputs[0], build(&n));
  for (size_t i = 1; i < wire->n_outputs && i <= MAX_FURTHER_OUTPUTS; i++)
    if (n.further[i - 1] && *wire->outputs[i])
      bind_output(im, wire->outputs[i], n.further[i - 1]);
}
