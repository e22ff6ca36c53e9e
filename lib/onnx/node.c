/* Reads and checks a node's attributes and known inputs, and takes its outputs. */
#include "onnx/node.h"

#include <inttypes.h>
#include <string.h>

static const attribute *find_attribute(node *n, const char *name, attribute_kind kind) {
  static const char *const kind_names[] = {
      [ATTRIBUTE_REAL] = "a float",
      [ATTRIBUTE_INTEGER] = "an integer",
      [ATTRIBUTE_TEXT] = "a string",
      [ATTRIBUTE_TENSOR] = "a tensor",
      [ATTRIBUTE_GRAPH] = "a graph",
      [ATTRIBUTE_REALS] = "a list of floats",
      [ATTRIBUTE_INTEGERS] = "a list of integers",
      [ATTRIBUTE_TEXTS] = "a list of strings",
  };
  attribute *found = NULL;
  for (attribute *each = n->attributes; each < n->attributes + n->attribute_count; each++) {
    if (strcmp(each->name, name) != 0)
      continue;
    if (found)
      NODE_INVALID(n, "the attribute \"%s\" is given twice", name);
    found = each;
    found->read = true;
  }
  if (found && (found->wire->kind != (int32_t)kind || (kind == ATTRIBUTE_GRAPH && !found->graph) ||
                (kind == ATTRIBUTE_TENSOR && !ONLY(found->wire, tensor))))
    NODE_INVALID(n, "the attribute \"%s\" must be %s", name, kind_names[kind]);
  return found;
}

static _Noreturn void refuse_missing(node *n, const char *name) {
  NODE_INVALID(n, "\"%s\" is missing", name);
}

const wire_attribute *node_attribute(node *n, const char *name, attribute_kind kind) {
  const attribute *found = find_attribute(n, name, kind);
  return found ? found->wire : NULL;
}

const wire_attribute *node_required_attribute(node *n, const char *name, attribute_kind kind) {
  const wire_attribute *found = node_attribute(n, name, kind);
  if (!found)
    refuse_missing(n, name);
  return found;
}

const body *node_graph(node *n, const char *name) {
  const attribute *found = find_attribute(n, name, ATTRIBUTE_GRAPH);
  if (!found)
    refuse_missing(n, name);
  return found->graph;
}

int64_t node_integer(node *n, const char *name, int64_t otherwise) {
  const wire_attribute *found = node_attribute(n, name, ATTRIBUTE_INTEGER);
  return found ? found->integer : otherwise;
}

int64_t node_required_integer(node *n, const char *name) {
  return node_required_attribute(n, name, ATTRIBUTE_INTEGER)->integer;
}

double node_real(node *n, const char *name, double otherwise) {
  const wire_attribute *found = node_attribute(n, name, ATTRIBUTE_REAL);
  return found ? found->real : otherwise;
}

const char *node_text(node *n, const char *name, const char *otherwise) {
  const wire_attribute *found = node_attribute(n, name, ATTRIBUTE_TEXT);
  return found ? found->text : otherwise;
}

integer_list node_integers(node *n, const char *name) {
  const wire_attribute *found = node_attribute(n, name, ATTRIBUTE_INTEGERS);
  return found ? (integer_list){true, found->n_integers, found->integers} : (integer_list){0};
}

int node_choice(node *n, const char *name, const char *const *options) {
  const char *given = node_text(n, name, options[0]);
  writer known = {.arena = n->arena};
  for (int i = 0; options[i]; i++) {
    if (!strcmp(given, options[i]))
      return i;
    write_format(&known, "%s\"%s\"", i ? ", " : "", options[i]);
  }
  NODE_INVALID(n, "%s is " QUOTED ", but must be one of %s", name, given, known.data);
}

int64_t node_count(node *n, const char *name, int64_t otherwise) {
  int64_t count = otherwise ? node_integer(n, name, otherwise) : node_required_integer(n, name);
  if (count < 1 || count > MAX_SETTING)
    NODE_INVALID(n, "%s is %" PRId64 ", but must be from 1 to %d", name, count, MAX_SETTING);
  return count;
}

ts_type node_type(node *n, const char *name, ts_type otherwise) {
  int64_t code = node_integer(n, name, 0);
  return code ? plain_type_of(n->arena, code, arena_format(n->arena, "its %s", name)) : otherwise;
}

void node_check_attributes(const node *n) {
  for (int i = 0; i < n->attribute_count; i++)
    if (!n->attributes[i].read)
      NODE_UNSUPPORTED(n, "the attribute " QUOTED " is not supported in opset %d",
                       n->attributes[i].name, n->opset);
}

/* ---- Inputs ---- */

value *node_input(node *n, int input) {
  if (!node_has_input(n, input))
    NODE_INVALID(n, "its input number %d is missing", input);
  return n->inputs[input];
}

static const value *node_known(node *n, const value *v) {
  if (!v->data)
    NODE_UNSUPPORTED(n,
                     "its input " QUOTED " is known only at run time, which is not supported; "
                     "export the model with a constant there, or with shape arithmetic on at most "
                     "%d elements",
                     v->name, MAX_EVALUATED_ELEMENTS);
  return v;
}

const value *node_known_input(node *n, int input) { return node_known(n, node_input(n, input)); }

scalar node_single(node *n, const value *v, ts_type type) {
  if (shape_elements(&v->shape) != 1)
    NODE_INVALID(n, "its input " QUOTED " must be a single number, but has the shape %s", v->name,
                 shape_text(n->arena, &v->shape));
  return scalar_cast(type, v->type, scalar_load(v->type, node_known(n, v)->data, 0));
}

int64_t node_known_integer(node *n, int input) {
  return node_single(n, node_known_input(n, input), TS_I64).integer;
}

real_list node_known_reals(node *n, int input) {
  if (!node_has_input(n, input) || !shape_elements(&n->inputs[input]->shape))
    return (real_list){0};
  const value *v = node_known_input(n, input);
  int64_t count = shape_elements(&v->shape);
  double *items = NEW_ARRAY(n->arena, double, count);
  for (int64_t i = 0; i < count; i++)
    items[i] = scalar_to_double(v->type, scalar_load(v->type, v->data, i));
  return (real_list){(size_t)count, items};
}

integer_list node_list(node *n, const char *name, int input) {
  if (input >= n->row->max_inputs)
    return node_integers(n, name);
  if (!node_has_input(n, input))
    return (integer_list){0};
  const value *v = node_known_input(n, input);
  if ((v->type != TS_I64 && v->type != TS_I32) || v->shape.rank > 1)
    NODE_INVALID(n, "its input " QUOTED " must be a list of integers, but is %s %s", v->name,
                 ts_type_name(v->type), shape_text(n->arena, &v->shape));
  int64_t count = shape_elements(&v->shape), *items = NEW_ARRAY(n->arena, int64_t, count);
  for (int64_t i = 0; i < count; i++)
    items[i] = scalar_load(v->type, v->data, i).integer;
  return (integer_list){true, (size_t)count, items};
}

integer_list node_required_list(node *n, const char *name, int input) {
  integer_list list = node_list(n, name, input);
  if (!list.given)
    refuse_missing(n, name);
  return list;
}

int node_axis(node *n, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    NODE_INVALID(n, "the axis %" PRId64 " is out of range for %d dimensions", axis, rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

unsigned node_axis_set(node *n, integer_list axes, int rank) {
  unsigned set = 0;
  for (size_t i = 0; i < axes.count; i++) {
    int axis = node_axis(n, axes.items[i], rank);
    if (set >> axis & 1)
      NODE_INVALID(n, "the axis %d is listed twice", axis);
    set |= 1U << axis;
  }
  return set;
}

const int *node_listed_axes(node *n, integer_list axes, size_t count, int rank) {
  if (axes.given ? axes.count != count : count > (size_t)rank)
    NODE_INVALID(n, "it has settings for %zu axes, but applies to %zu", count,
                 axes.given ? axes.count : (size_t)rank);
  node_axis_set(n, axes, rank);
  int *listed = NEW_ARRAY(n->arena, int, count);
  for (size_t i = 0; i < count; i++)
    listed[i] = axes.given ? node_axis(n, axes.items[i], rank) : (int)i;
  return listed;
}

/* ---- Outputs ---- */

value *node_value(node *n, ts_tensor id) {
  const tensor *t = builder_tensor(n->b, id);
  if (!t)
    arena_raise(n->arena, builder_error(n->b));
  value made = {t->name, t->type, t->shape, .data = t->data, .tensor = id};
  return COPY_ARRAY(n->arena, value, &made, 1);
}

void node_give(node *n, int output, ts_tensor id) {
  if (node_wants(n, output))
    n->outputs[output] = node_value(n, id);
}

ts_tensor node_give_data(node *n, ts_type type, const shape *s, const void *data) {
  value known = {"", type, *s};
  known.data = arena_copy(n->arena, data, (size_t)shape_elements(s), ts_type_size(type));
  n->outputs[0] = COPY_ARRAY(n->arena, value, &known, 1);
  return 0;
}

const char *list_text(node *n, const int64_t *items, size_t count) {
  writer w = {.arena = n->arena};
  write_format(&w, "[");
  for (size_t i = 0; i < count && i < MAX_AXES; i++)
    write_format(&w, "%s%" PRId64, i ? ", " : "", items[i]);
  write_format(&w, "%s]", count > MAX_AXES ? ", ..." : "");
  return w.data;
}
