/* Operators whose results do not depend on any tensor's elements. */
#include "base/integer.h"
#include "onnx/operators.h"

static ts_tensor make_constant(node *n, ts_type type, const shape *s, const void *data) {
  return ts_constant(n->b, n->wire->outputs[0], type, (uint32_t)s->rank, s->extents, data);
}

static tensor attribute_tensor(node *n, const wire_attribute *attribute) {
  return wire_constant(n->arena, attribute->tensor[0], n->model_path, "its value");
}

ts_tensor build_constant(node *n) {
  const wire_attribute *found;
  if (n->wire->n_attributes != 1)
    NODE_INVALID(n, "it must have one attribute, its value");
  if ((found = node_attribute(n, "value", ATTRIBUTE_TENSOR))) {
    tensor t = attribute_tensor(n, found);
    return make_constant(n, t.type, &t.shape, t.data);
  }
  if ((found = node_attribute(n, "value_float", ATTRIBUTE_REAL)))
    return make_constant(n, TS_F32, &(shape){0}, &found->real);
  if ((found = node_attribute(n, "value_int", ATTRIBUTE_INTEGER)))
    return make_constant(n, TS_I64, &(shape){0}, &found->integer);
  if ((found = node_attribute(n, "value_floats", ATTRIBUTE_REALS)))
    return make_constant(n, TS_F32, &(shape){1, {(int64_t)found->n_reals}}, found->reals);
  if ((found = node_attribute(n, "value_ints", ATTRIBUTE_INTEGERS)))
    return make_constant(n, TS_I64, &(shape){1, {(int64_t)found->n_integers}}, found->integers);
  NODE_UNSUPPORTED(n, "the attribute " QUOTED " is not supported", n->wire->attributes[0]->name);
}

ts_tensor build_constant_of_shape(node *n) {
  integer_list extents = node_required_list(n, "shape", 0);
  shape s = checked_shape(n->arena, extents.items, extents.count, "its result");
  const wire_attribute *found = node_attribute(n, "value", ATTRIBUTE_TENSOR);
  if (!found)
    return fill(n, number(n, TS_F32, 0), &s).id;
  tensor t = attribute_tensor(n, found);
  if (shape_elements(&t.shape) != 1)
    NODE_INVALID(n, "its value must have one element, but has the shape %s",
                 shape_text(n->arena, &t.shape));
  return fill(n, literal(n, t.type, scalar_load(t.type, t.data, 0)), &s).id;
}

static int64_t clamp_dimension(int64_t d, int rank) {
  return min64(max64(d < 0 ? d + rank : d, 0), rank);
}

ts_tensor build_shape(node *n) {
  const shape *s = &n->inputs[0]->shape;
  int64_t start = clamp_dimension(node_integer(n, "start", 0), s->rank);
  int64_t end = clamp_dimension(node_integer(n, "end", s->rank), s->rank);
  return make_constant(n, TS_I64, &(shape){1, {max64(end - start, 0)}}, s->extents + start);
}
