/* Builds the pieces that many operators share. */
#include "onnx/formula.h"

/* ---- Operands ---- */

operand operand_of(node *n, ts_tensor id) {
  const tensor *t = builder_tensor(n->b, id);
  if (!t)
    arena_raise(n->arena, builder_error(n->b));
  return (operand){id, t->type, t->shape};
}

/* A constant enters the program only when a formula reads it, and then only once. */
operand value_operand(node *n, value *v) {
  ts_tensor id = n->on_trial && v->data ? 0 : v->tensor;
  if (!id)
    id = value_as_constant(n->b, v);
  if (!n->on_trial)
    v->tensor = id;
  return operand_of(n, id);
}

operand input_operand(node *n, int input) { return value_operand(n, node_input(n, input)); }

operand float_input(node *n, int input, int least_rank) {
  operand x = input_operand(n, input);
  require_float(n, &x);
  require_rank(n, &x, least_rank);
  return x;
}

operand index_input(node *n, int input) {
  operand x = input_operand(n, input);
  if (x.type != TS_I64 && x.type != TS_I32)
    NODE_INVALID(n, "its indices must be i32 or i64, but are %s", ts_type_name(x.type));
  return x;
}

operand shaped_input(node *n, int input, shape expected) {
  operand x = input_operand(n, input);
  if (!shape_equal(&x.shape, &expected))
    NODE_INVALID(n, "its input " QUOTED " has the shape %s, but needs %s", n->inputs[input]->name,
                 shape_text(n->arena, &x.shape), shape_text(n->arena, &expected));
  return x;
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

operand table(node *n, ts_type type, shape s, const void *data) {
  return operand_of(n, ts_constant(n->b, "table", type, (uint32_t)s.rank, s.extents, data));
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

void require_exact_rank(node *n, const operand *x, int rank) {
  if (x->shape.rank != rank)
    NODE_INVALID(n, "it needs an input of %d dimensions, but has one of shape %s", rank,
                 shape_text(n->arena, &x->shape));
}

void require_broadcast(node *n, const operand *x, const shape *to) {
  shape stretched = broadcast_shapes(n, to, &x->shape);
  if (!shape_equal(&stretched, to))
    NODE_INVALID(n, "the shape %s does not broadcast to %s", shape_text(n->arena, &x->shape),
                 shape_text(n->arena, to));
}

/* ---- Shapes and indices ---- */

shape with_extent(shape s, int axis, int64_t extent) {
  s.extents[axis] = extent;
  return s;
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

int64_t size_product(node *n, int64_t x, int64_t y) {
  shape factors = checked_shape(n->arena, (int64_t[]){x, y}, 2, "its result");
  return shape_elements(&factors);
}

indices new_axes(node *n, const shape *s) {
  indices axes = {s->rank};
  checked_shape(n->arena, s->extents, (size_t)s->rank, "its result");
  for (int d = 0; d < s->rank; d++)
    axes.at[d] = ts_axis(n->b, s->extents[d]);
  return axes;
}

indices with_index(indices at, int axis, ts_expr index) {
  at.at[axis] = index;
  return at;
}

indices without_index(indices at, int axis) {
  at.rank--;
  for (int d = axis; d < at.rank; d++)
    at.at[d] = at.at[d + 1];
  return at;
}

indices insert_index(node *n, indices at, int axis, ts_expr index) {
  append_index(n, &at, index);
  for (int d = at.rank - 1; d > axis; d--)
    at.at[d] = at.at[d - 1];
  return with_index(at, axis, index);
}

ts_expr append_index(node *n, indices *list, ts_expr index) {
  if (list->rank == MAX_RANK)
    arena_fail(n->arena, TS_ERROR_LIMIT, "it needs a tensor of over %d dimensions", MAX_RANK);
  return list->at[list->rank++] = index;
}

ts_expr flat_index(node *n, const indices *at, const shape *s, int first) {
  ts_expr offset = ts_index(n->b, 0);
  for (int d = first; d < s->rank; d++)
    offset = ts_add(n->b, affine_index(n, offset, s->extents[d], 0), at->at[d]);
  return offset;
}

ts_expr step_index(node *n, int64_t number) {
  operand held = table(n, TS_I64, (shape){0}, &number);
  return element(n, &held, &(indices){0});
}

/* ---- Scalars ---- */

ts_expr literal(node *n, ts_type type, scalar x) {
  return type_is_float(type) ? ts_float(n->b, type, x.real) : ts_int(n->b, type, x.integer);
}

ts_expr number(node *n, ts_type type, double x) {
  return literal(n, type, scalar_from_double(type, x));
}

ts_expr like(node *n, ts_expr x, double c) {
  ts_type type = builder_type(n->b, x);
  return type ? number(n, type, c) : 0;
}

ts_expr by(node *n, ts_expr x, ts_op op, double c) { return ts_binary(n->b, op, x, like(n, x, c)); }

ts_expr from(node *n, double c, ts_op op, ts_expr x) {
  return ts_binary(n->b, op, like(n, x, c), x);
}

ts_expr clamped(node *n, ts_expr x, double low, double high) {
  return by(n, by(n, x, TS_MAX, low), TS_MIN, high);
}

ts_expr widened(node *n, ts_expr x) {
  return ts_cast(n->b, working_type(builder_type(n->b, x)), x);
}

ts_expr is_nan(node *n, ts_expr x) { return ts_binary(n->b, TS_NE, x, x); }

ts_expr affine_index(node *n, ts_expr index, int64_t scale, int64_t offset) {
  ts_expr scaled = scale == 1 ? index : ts_mul(n->b, index, ts_index(n->b, scale));
  return offset ? ts_add(n->b, scaled, ts_index(n->b, offset)) : scaled;
}

ts_expr both(node *n, ts_expr x, ts_expr y) {
  return x && y ? ts_binary(n->b, TS_AND, x, y) : x ? x : y;
}

ts_expr and_also(node *n, ts_expr condition, ts_op comparison, ts_expr axis, int64_t limit) {
  return both(n, condition, ts_binary(n->b, comparison, axis, ts_index(n->b, limit)));
}

ts_expr provided(node *n, ts_expr condition, ts_expr then, ts_expr otherwise) {
  return condition ? ts_select(n->b, condition, then, otherwise) : then;
}

/* ---- Stages ---- */

ts_expr element(node *n, const operand *x, const indices *at) {
  return ts_load(n->b, x->id, (uint32_t)at->rank, at->at);
}

ts_expr broadcast_element(node *n, const operand *x, const indices *at) {
  indices own = {x->shape.rank};
  for (int d = 0; d < own.rank; d++)
    own.at[d] = x->shape.extents[d] == 1 ? ts_index(n->b, 0) : at->at[at->rank - own.rank + d];
  return element(n, x, &own);
}

ts_expr fold_over(node *n, ts_op op, ts_expr term, const indices *axes) {
  return ts_reduce(n->b, op, term, (uint32_t)axes->rank, axes->at);
}

operand compute(node *n, ts_expr formula, const indices *axes) {
  return operand_of(n, ts_compute(n->b, formula, (uint32_t)axes->rank, axes->at));
}

operand fill(node *n, ts_expr formula, const shape *s) {
  indices axes = new_axes(n, s);
  return compute(n, formula, &axes);
}

operand converted(node *n, const operand *x, ts_type type) {
  if (x->type == type)
    return *x;
  indices axes = new_axes(n, &x->shape);
  return compute(n, ts_cast(n->b, type, element(n, x, &axes)), &axes);
}
