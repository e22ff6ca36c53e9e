/* Reads and checks a node's attributes, and those of its inputs that act as attributes. */
#include "onnx/node.h"

#include "ir/scalar.h"

#include <inttypes.h>
#include <string.h>

const wire_attribute *node_attribute(node *n, const char *name, attribute_kind kind) {
  static const char *const kind_names[] = {
      [ATTRIBUTE_REAL] = "a float",           [ATTRIBUTE_INTEGER] = "an integer",
      [ATTRIBUTE_TEXT] = "a string",          [ATTRIBUTE_TENSOR] = "a tensor",
      [ATTRIBUTE_REALS] = "a list of floats", [ATTRIBUTE_INTEGERS] = "a list of integers",
  };
  const wire_attribute *found = NULL;
  for (size_t i = 0; i < n->wire->n_attributes; i++) {
    if (strcmp(n->wire->attributes[i]->name, name) != 0)
      continue;
    if (found)
      NODE_INVALID(n, "the attribute \"%s\" is given twice", name);
    found = n->wire->attributes[i];
    n->attributes_read[i] = true;
  }
  if (found && (found->kind != (int32_t)kind || (kind == ATTRIBUTE_TENSOR && !ONLY(found, tensor))))
    NODE_INVALID(n, "the attribute \"%s\" must be %s", name, kind_names[kind]);
  return found;
}

int64_t node_integer(node *n, const char *name, int64_t otherwise) {
  const wire_attribute *found = node_attribute(n, name, ATTRIBUTE_INTEGER);
  return found ? found->integer : otherwise;
}

int64_t node_required_integer(node *n, const char *name) {
  const wire_attribute *found = node_attribute(n, name, ATTRIBUTE_INTEGER);
  if (!found)
    NODE_INVALID(n, "\"%s\" is missing", name);
  return found->integer;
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

void node_check_attributes(const node *n) {
  for (size_t i = 0; i < n->wire->n_attributes; i++)
    if (!n->attributes_read[i])
      NODE_UNSUPPORTED(n, "the attribute " QUOTED " is not supported in opset %d",
                       n->wire->attributes[i]->name, n->opset);
}

const value *node_known_input(node *n, int input) {
  const value *v = n->inputs[input];
  if (!v->data)
    NODE_UNSUPPORTED(n,
                     "its input " QUOTED " is known only at run time, which is not supported; "
                     "export the model with a constant there",
                     v->name);
  return v;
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
    NODE_INVALID(n, "\"%s\" is missing", name);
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

const char *list_text(node *n, const int64_t *items, size_t count) {
  writer w = {.arena = n->arena};
  write_format(&w, "[");
  for (size_t i = 0; i < count && i < MAX_AXES; i++)
    write_format(&w, "%s%" PRId64, i ? ", " : "", items[i]);
  write_format(&w, "%s]", count > MAX_AXES ? ", ..." : "");
  return w.data;
}
