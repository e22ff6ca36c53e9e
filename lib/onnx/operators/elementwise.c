/* Operators that compute each element from the elements at the same place. */
#include "onnx/operators.h"

#include <float.h>

enum { MAX_FORMULA_INPUTS = 3 };

/* The node's inputs, broadcast together, at the element that is being computed. */
typedef struct point {
  indices axes;
  operand inputs[MAX_FORMULA_INPUTS];
  ts_expr x[MAX_FORMULA_INPUTS];
} point;

static point point_of(node *n, int count) {
  point p = {0};
  shape s = {0};
  for (int i = 0; i < count; i++) {
    p.inputs[i] = input_operand(n, i);
    s = broadcast_shapes(n, &s, &p.inputs[i].shape);
  }
  p.axes = new_axes(n, &s);
  for (int i = 0; i < count; i++)
    p.x[i] = broadcast_element(n, &p.inputs[i], &p.axes);
  return p;
}

ts_tensor build_identity(node *n) {
  n->outputs[0] = n->inputs[0];
  return 0;
}

ts_tensor build_dropout(node *n) {
  node_real(n, "ratio", 0);
  node_integer(n, "seed", 0);
  bool trains = node_has_input(n, 2) && node_single(n, n->inputs[2], TS_BOOL).integer;
  if (trains && (!node_has_input(n, 1) || node_single(n, n->inputs[1], TS_BOOL).integer))
    NODE_UNSUPPORTED(n, "training_mode is not supported; export the model for inference");
  ts_type mask = n->opset < 10 ? n->inputs[0]->type : TS_BOOL;
  if (node_wants(n, 1))
    node_give(n, 1, fill(n, number(n, mask, 1), &n->inputs[0]->shape).id);
  return build_identity(n);
}

ts_tensor build_unary(node *n) {
  point p = point_of(n, 1);
  return compute(n, ts_unary(n->b, n->row->op, p.x[0]), &p.axes).id;
}

static operand fold_inputs(node *n, ts_type type) {
  operand first = input_operand(n, 0), x = first;
  for (int i = 1; i < n->input_count; i++) {
    operand y = input_operand(n, i);
    require_same_type(n, &first, &y);
    shape s = broadcast_shapes(n, &x.shape, &y.shape);
    indices axes = new_axes(n, &s);
    ts_expr left = ts_cast(n->b, type, broadcast_element(n, &x, &axes));
    ts_expr right = ts_cast(n->b, type, broadcast_element(n, &y, &axes));
    x = compute(n, ts_binary(n->b, n->row->op, left, right), &axes);
  }
  return x;
}

/* Only the last of several sums is rounded to a half. */
ts_tensor build_binary(node *n) {
  ts_type type = n->inputs[0]->type;
  if (n->input_count <= 2)
    return fold_inputs(n, type).id;
  operand result = fold_inputs(n, working_type(type));
  return converted(n, &result, type).id;
}

ts_tensor build_mean(node *n) {
  ts_type type = n->inputs[0]->type;
  operand sum = fold_inputs(n, working_type(type));
  indices axes = new_axes(n, &sum.shape);
  ts_expr mean = by(n, element(n, &sum, &axes), TS_DIV, n->input_count);
  return compute(n, ts_cast(n->b, type, mean), &axes).id;
}

ts_tensor build_mixed(node *n) {
  point p = point_of(n, n->input_count);
  return compute(n, n->row->formula(n, p.x), &p.axes).id;
}

ts_tensor build_alike(node *n) {
  point p = point_of(n, n->input_count);
  for (int i = 0; i < n->input_count; i++) {
    require_same_type(n, &p.inputs[0], &p.inputs[i]);
    p.x[i] = widened(n, p.x[i]);
  }
  ts_expr y = n->row->formula(n, p.x);
  bool is_test = builder_type(n->b, y) == TS_BOOL;
  return compute(n, is_test ? y : ts_cast(n->b, p.inputs[0].type, y), &p.axes).id;
}

ts_tensor build_real(node *n) {
  float_input(n, 0, 0);
  return build_alike(n);
}

ts_tensor build_clip_by_attributes(node *n) {
  point p = point_of(n, 1);
  ts_expr y = clamped(n, p.x[0], node_real(n, "min", -FLT_MAX), node_real(n, "max", FLT_MAX));
  return compute(n, y, &p.axes).id;
}

ts_tensor build_clip(node *n) {
  point p = point_of(n, 1);
  ts_expr y = p.x[0];
  if (node_has_input(n, 1))
    y = ts_max(n->b, y, input_scalar(n, 1, p.inputs[0].type));
  if (node_has_input(n, 2))
    y = ts_min(n->b, y, input_scalar(n, 2, p.inputs[0].type));
  return compute(n, y, &p.axes).id;
}
