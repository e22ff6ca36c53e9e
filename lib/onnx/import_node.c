/* Imports one node: finds its operator, and either evaluates it or adds its stages. */
#include "ir/interpret.h"
#include "onnx/importer.h"
#include "onnx/operators.h"

#include <string.h>

/* Shape arithmetic is far smaller than this. Larger constants are folded by planning. */
enum { MAX_EVALUATED_STAGES = 16 };

/* ---- The operator ---- */

static const operator_row *choose_operator(node *n) {
  const char *name = n->wire->operation;
  bool is_microsoft = !strcmp(n->wire->domain, "com.microsoft");
  const operator_row *row = is_microsoft ? find_microsoft_operator(name) : NULL;
  if (!row && !is_standard_domain(n->wire->domain))
    NODE_UNSUPPORTED(
        n, "%sthe domain " QUOTED " is not supported; export the model with standard operators",
        is_microsoft ? "this operator of " : "", n->wire->domain);
  row = row ? row : find_operator(name, n->opset);
  if (!row && refusal_cause(name))
    NODE_UNSUPPORTED(n, "the operator " QUOTED " is not supported: %s", name, refusal_cause(name));
  if (!row)
    NODE_UNSUPPORTED(n, "the operator " QUOTED " is not supported in opset %d", name, n->opset);
  if (n->input_count > row->max_inputs)
    NODE_INVALID(n, "it has %d inputs, but takes at most %d in opset %d", n->input_count,
                 row->max_inputs, n->opset);
  for (int i = 0; i < row->min_inputs; i++)
    node_input(n, i);
  for (int i = 0; i < n->input_count && !(row->traits & (TAKES_NARROW | KEEPS_NARROW)); i++)
    if (n->inputs[i] && n->inputs[i]->narrow)
      NODE_UNSUPPORTED(n, "its input " QUOTED " has the element type %s; cast it to a wider one",
                       n->inputs[i]->name, n->inputs[i]->narrow->name);
  return row;
}

static void build(node *n) {
  memset(n->outputs, 0, (size_t)n->output_count * sizeof(value *));
  ts_tensor first = n->row->build(n);
  if (builder_error(n->b))
    arena_raise(n->arena, builder_error(n->b));
  if (first)
    node_give(n, 0, first);
  node_check_attributes(n);
  for (int i = 0; i < n->output_count && n->row->traits & KEEPS_NARROW; i++)
    if (n->outputs[i])
      n->outputs[i]->narrow = n->inputs[0]->narrow;
}

/* ---- Evaluation ---- */

static bool is_small(const shape *s) { return shape_elements(s) <= MAX_EVALUATED_ELEMENTS; }

static bool has_small_known_inputs(const node *n) {
  int read = n->row->traits & READS_FIRST ? 1 : n->input_count;
  for (int i = 0; i < read; i++)
    if (n->inputs[i] && !(n->inputs[i]->data && is_small(&n->inputs[i]->shape)))
      return false;
  return !(n->row->traits & HANDS_OVER);
}

static bool has_small_stages(const program *p) {
  for (int s = 0; s < p->stage_count; s++)
    if (!is_small(&p->stages[s].space) || !is_small(&p->stages[s].reduction))
      return false;
  return p->stage_count <= MAX_EVALUATED_STAGES + p->output_count;
}

/* What evaluating it counts as, towards MAX_IMPORT_BYTES. */
static int64_t evaluation_bytes(const program *p) {
  int64_t steps = 0;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    for (int i = 0; i < s->width; i++)
      steps += shape_elements(&s->space) * shape_elements(&s->reduction) * s->values[i]->size;
  return steps * (int64_t)sizeof(scalar);
}

static void evaluate(node *n, const program *p) {
  void **buffers = NEW_ARRAY(n->arena, void *, p->tensor_count);
  const int *result = p->outputs;
  for (int i = 0; i < n->output_count; i++) {
    value *v = n->outputs[i];
    if (!v)
      continue;
    buffers[*result] = arena_alloc(n->arena, (size_t)tensor_bytes(&p->tensors[*result]), 1);
    *v = (value){"", v->type, v->shape, v->narrow, buffers[*result++]};
  }
  interpret(n->arena, p, buffers);
}

/* Builds the node as a program of its own and interprets that, so that later nodes can take shapes
 * from it, and so that each operator is written once. */
static bool try_evaluate(importer *im, node n) {
  n.b = im->trial_builder = ts_builder_create();
  n.on_trial = true;
  build(&n);
  bool any = false;
  for (int i = 0; i < n.output_count; i++)
    if (n.outputs[i]) {
      ts_output(n.b, arena_format(n.arena, "%d", i), n.outputs[i]->tensor);
      any = true;
    }
  im->trial_builder = NULL;
  im->spent += builder_bytes(n.b);
  ts_error error = {0};
  if (ts_builder_finish(n.b, &im->trial_program, &error) != TS_OK && any)
    arena_raise(n.arena, &error);
  bool small = any && has_small_stages(im->trial_program->program);
  if (small) {
    im->spent += evaluation_bytes(im->trial_program->program);
    evaluate(&n, im->trial_program->program);
  }
  ts_program_destroy(im->trial_program);
  im->trial_program = NULL;
  return small;
}

/* ---- The node ---- */

typedef struct node_import {
  node node;
  const step *step;
  bool blind; /* it needs an unknown value */
} node_import;

static void label_stages(const node *n) {
  int first = 0;
  while (!node_wants(n, first))
    first++;
  const char *name = n->wire->outputs[first], *own = *n->wire->name ? n->wire->name : name;
  builder_label(n->b, name, arena_format(n->arena, "%s%s", n->frame->source, own));
}

static void make_outputs(arena *a, void *data) {
  (void)a;
  node_import *in = data;
  node *n = &in->node;
  for (int i = 0; i < n->input_count; i++)
    n->inputs[i] = *n->wire->inputs[i] ? frame_find(n->frame, n->wire->inputs[i]) : NULL;
  resolve_attributes(n, in->step);
  if (try_call(n))
    return;
  n->row = choose_operator(n);
  for (size_t i = 0; i < in->step->needs.count && n->frame->recovers; i++) {
    const value *needed = frame_find(n->frame, in->step->needs.items[i]);
    in->blind |= needed && !needed->type;
  }
  if (in->blind || (has_small_known_inputs(n) && try_evaluate(n->frame->importer, *n)))
    return;
  label_stages(n);
  build(n);
}

typedef struct guess {
  importer *importer;
  const wire_port *hint;
  value *result;
} guess;

static void declare_hint(arena *a, void *data) {
  (void)a;
  guess *g = data;
  const wire_shape *declared = ONLY(port_type(g->hint), shape);
  if (declared)
    g->result = declare_input(g->importer, g->hint, port_extents(g->importer, g->hint, NULL),
                              declared->n_dimensions);
}

/* An output that the model describes in full lets the nodes after it be checked. It stays unknown
 * if it might have been a constant, which those may need. */
static value *stand_in(const node *n, const char *name) {
  importer *im = n->frame->importer;
  guess g = {im, body_find(n->frame->body, name)->hint, unknown_value(im)};
  bool varies = false;
  for (int i = 0; i < n->input_count; i++)
    varies |= n->inputs[i] && n->inputs[i]->type && !n->inputs[i]->data;
  if (varies && arena_try(n->arena, declare_hint, &g, &(ts_error){0}) != TS_OK)
    builder_forgive(im->b);
  return g.result;
}

void import_node(frame *f, const step *s) {
  importer *im = f->importer;
  const wire_node *wire = s->wire;
  node_import in = {{im->arena, im->b, wire, .opset = f->opset, im->source, f}, s};
  node *n = &in.node;
  n->input_count = (int)wire->n_inputs;
  n->output_count = (int)wire->n_outputs;
  n->inputs = NEW_ARRAY(im->arena, value *, n->input_count);
  n->outputs = NEW_ARRAY(im->arena, value *, n->output_count);
  bool made = attempt(im, f, make_outputs, &in) && !in.blind;
  for (int i = 0; i < n->output_count; i++)
    if (node_wants(n, i))
      frame_bind(f, wire->outputs[i], made ? n->outputs[i] : stand_in(n, wire->outputs[i]));
}
