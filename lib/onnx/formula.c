/* Builds the pieces that many operators share. */
#include "onnx/formula.h"

operand operand_of(node *n, ts_tensor id) {
  const tensor *t = builder_tensor(n->b, id);
  if (!t)
    arena_raise(n->arena, builder_error(n->b));
  return (operand){id, t->type, t->shape};
}

/* A constant enters the program only when a formula reads it, and then only once. */
operand input_operand(node *n, int input) {
  if (!node_has_input(n, input))
    NODE_INVALID(n, "its input number %d is missing", input);
  value *v = n->inputs[input];
  ts_tensor id = n->on_trial ? 0 : v->tensor;
  if (!id)
    id = value_as_constant(n->b, v);
  if (!n->on_trial)
    v->tensor = id;
  return operand_of(n, id);
}

ts_expr input_scalar(node *n, int input, ts_type type) {
  const value *v = n->inputs[input];
  if (v->type != type || shape_elements(&v->shape) != 1)
    NODE_INVALID(n, "its input " QUOTED " must be a single %s, but is %s %s", v->name,
                 ts_type_name(type), ts_type_name(v->type), shape_text(n->arena, &v->shape));
  if (v->data)
    return literal(n, type, scalar_load(type, v->data, 0));
  operand x = input_operand(n, input);
  return broadcast_element(n, &x, &(indices){0});
}

void require_same_type(node *n, const operand *x, const operand *y) {
  if (x->type != y->type)
    NODE_INVALID(n, "its inputs must have one type, but have %s and %s", ts_type_name(x->type),
                 ts_type_name(y->type));
}

void require_float(node *n, const operand *x) {
  if (!type_is_float(x->type))
    NODE_UNSUPPORTED(n, "it is supported on floats, and not on %s", ts_type_name(x->type));
}

void require_rank(node *n, const operand *x, int least) {
  if (x->shape.rank < least)
    NODE_INVALID(n, "it needs an input of at least %d dimensions, but has one of shape %s", least,
                 shape_text(n->arena, &x->shape));
}

ts_expr literal(node *n, ts_type type, scalar x) {
  return type_is_float(type) ? ts_float(n->b, type, x.real) : ts_int(n->b, type, x.integer);
}

ts_expr number(node *n, ts_type type, double x) {
  return literal(n, type, scalar_from_double(type, x));
}

ts_expr affine_index(node *n, ts_expr index, int64_t scale, int64_t offset) {
  ts_expr scaled = scale == 1 ? index : ts_mul(n->b, index, ts_index(n->b, scale));
  return offset ? ts_add(n->b, scaled, ts_index(n->b, offset)) : scaled;
}

indices new_axes(node *n, const shape *s) {
  indices axes = {s->rank};
  checked_shape(n->arena, s->extents, (size_t)s->rank, "its result");
  for (int d = 0; d < s->rank; d++)
    axes.at[d] = ts_axis(n->b, s->extents[d]);
  return axes;
}

ts_expr element(node *n, const operand *x, const indices *at) {
  return ts_load(n->b, x->id, (uint32_t)at->rank, at->at);
}

ts_expr broadcast_element(node *n, const operand *x, const indices *at) {
  indices own = {x->shape.rank};
  for (int d = 0; d < own.rank; d++)
    own.at[d] = x->shape.extents[d] == 1 ? ts_index(n->b, 0) : at->at[at->rank - own.rank + d];
  return element(n, x, &own);
}

shape broadcast_shapes(node *n, const shape *x, const shape *y) {
  const shape *shorter = x->rank < y->rank ? x : y;
  shape result = shorter == x ? *y : *x;
  for (int d = 0; d < shorter->rank; d++) {
    int64_t *extent = &result.extents[result.rank - shorter->rank + d];
    if (*extent == 1)
      *extent = shorter->extents[d];
    else if (shorter->extents[d] != 1 && shorter->extents[d] != *extent)
      NODE_INVALID(n, "the shapes %s and %s do not broadcast together", shape_text(n->arena, x),
                   shape_text(n->arena, y));
  }
  return result;
}

operand compute(node *n, ts_expr formula, const indices *axes) {
  ts_tensor id = ts_compute(n->b, formula, (uint32_t)axes->rank, axes->at);
  builder_name(n->b, id, n->wire->outputs[0]);
  return operand_of(n, id);
}

operand fill(node *n, ts_expr formula, const shape *s) {
  indices axes = new_axes(n, s);
  return compute(n, formula, &axes);
}

ts_expr and_also(node *n, ts_expr condition, ts_op comparison, ts_expr axis, int64_t limit) {
  ts_expr test = ts_binary(n->b, comparison, axis, ts_index(n->b, limit));
  return condition ? ts_binary(n->b, TS_AND, condition, test) : test;
}

operand pad(node *n, const operand *x, const margins *m, ts_expr filler) {
  shape padded = x->shape;
  bool changed = false, keeps_any = true;
  for (int d = 0; d < padded.rank; d++) {
    int64_t extent = x->shape.extents[d];
    padded.extents[d] += m->before[d] + m->after[d];
    changed |= m->before[d] || m->after[d];
    keeps_any &= extent > 0 && extent + m->before[d] > 0 && extent + m->after[d] > 0;
  }
  if (!changed)
    return *x;
  if (!keeps_any)
    return fill(n, filler, &padded);
  indices axes = new_axes(n, &padded), at = axes;
  ts_expr inside = 0;
  for (int d = 0; d < padded.rank; d++) {
    at.at[d] = affine_index(n, axes.at[d], 1, -m->before[d]);
    if (m->before[d] > 0)
      inside = and_also(n, inside, TS_GE, axes.at[d], m->before[d]);
    if (m->after[d] > 0)
      inside = and_also(n, inside, TS_LT, axes.at[d], m->before[d] + x->shape.extents[d]);
  }
  ts_expr kept = element(n, x, &at);
  return compute(n, inside ? ts_select(n->b, inside, kept, filler) : kept, &axes);
}
