/* Operators whose results do not depend on any tensor's elements. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/codes.h"

#include <math.h>

static value *attribute_tensor(node *n, const wire_attribute *found) {
  return wire_constant(n->arena, found->tensor[0], n->source, "its value");
}

ts_tensor build_constant(node *n) {
  const wire_attribute *found;
  if (n->attribute_count != 1)
    NODE_INVALID(n, "it must have one attribute, its value");
  if ((found = node_attribute(n, "value", ATTRIBUTE_TENSOR))) {
    n->outputs[0] = attribute_tensor(n, found);
    n->outputs[0]->name = "";
    return 0;
  }
  if ((found = node_attribute(n, "value_float", ATTRIBUTE_REAL)))
    return node_give_data(n, TS_F32, &(shape){0}, &found->real);
  if ((found = node_attribute(n, "value_int", ATTRIBUTE_INTEGER)))
    return node_give_data(n, TS_I64, &(shape){0}, &found->integer);
  if ((found = node_attribute(n, "value_floats", ATTRIBUTE_REALS)))
    return node_give_data(n, TS_F32, &(shape){1, {(int64_t)found->n_reals}}, found->reals);
  if ((found = node_attribute(n, "value_ints", ATTRIBUTE_INTEGERS)))
    return node_give_data(n, TS_I64, &(shape){1, {(int64_t)found->n_integers}}, found->integers);
  NODE_UNSUPPORTED(n, "the attribute " QUOTED " is not supported", n->attributes[0].name);
}

ts_tensor build_constant_of_shape(node *n) {
  integer_list extents = node_required_list(n, "shape", 0);
  shape s = checked_shape(n->arena, extents.items, extents.count, "its result");
  const wire_attribute *found = node_attribute(n, "value", ATTRIBUTE_TENSOR);
  if (!found)
    return fill(n, number(n, TS_F32, 0), &s).id;
  const value *v = attribute_tensor(n, found);
  if (shape_elements(&v->shape) != 1)
    NODE_INVALID(n, "its value must have one element, but has the shape %s",
                 shape_text(n->arena, &v->shape));
  ts_expr filler = literal(n, v->type, scalar_load(v->type, v->data, 0));
  indices axes = new_axes(n, &s);
  return give_as(n, v->narrow, filler, &axes);
}

static int64_t clamp_dimension(int64_t d, int rank) {
  return min64(max64(d < 0 ? d + rank : d, 0), rank);
}

ts_tensor build_shape(node *n) {
  const shape *s = &n->inputs[0]->shape;
  int64_t start = clamp_dimension(node_integer(n, "start", 0), s->rank);
  int64_t end = clamp_dimension(node_integer(n, "end", s->rank), s->rank);
  return node_give_data(n, TS_I64, &(shape){1, {max64(end - start, 0)}}, s->extents + start);
}

ts_tensor build_size(node *n) {
  return node_give_data(n, TS_I64, &(shape){0}, &(int64_t){shape_elements(&n->inputs[0]->shape)});
}

/* Integers are subtracted as they are, since a double would lose the last digits of large ones. */
static double range_length(ts_type type, scalar start, scalar limit, scalar delta) {
  if (type_is_float(type))
    return ceil((limit.real - start.real) / delta.real);
  bool rises = delta.integer > 0;
  if (rises ? limit.integer <= start.integer : limit.integer >= start.integer)
    return 0;
  uint64_t span = (uint64_t)limit.integer - (uint64_t)start.integer, stride = delta.integer;
  uint64_t last = rises ? (span - 1) / stride : (-span - 1) / -stride;
  return (double)last + 1;
}

ts_tensor build_range(node *n) {
  node_integer(n, "stash_type", 1); /* no step is ever added to another */
  ts_type type = n->inputs[0]->type, wide = type_is_float(type) ? TS_F64 : TS_I64;
  scalar start = node_single(n, n->inputs[0], wide), delta = node_single(n, n->inputs[2], wide);
  if (scalar_to_double(wide, delta) == 0)
    NODE_INVALID(n, "its step is 0");
  double length = range_length(wide, start, node_single(n, n->inputs[1], wide), delta);
  indices axes = new_axes(n, &SHAPE((int64_t)fmin(fmax(length, 0), 2.0 * MAX_ELEMENTS)));
  ts_expr way = ts_mul(n->b, ts_cast(n->b, wide, axes.at[0]), literal(n, wide, delta));
  return compute(n, ts_cast(n->b, type, ts_add(n->b, literal(n, wide, start), way)), &axes).id;
}

ts_tensor build_eye_like(node *n) {
  operand model = {.shape = n->inputs[0]->shape};
  require_exact_rank(n, &model, 2);
  indices axes = new_axes(n, &model.shape);
  ts_expr diagonal = ts_sub(n->b, axes.at[1], axes.at[0]);
  ts_expr on = and_also(n, 0, TS_EQ, diagonal, node_integer(n, "k", 0));
  return compute(n, ts_cast(n->b, node_type(n, "dtype", n->inputs[0]->type), on), &axes).id;
}
