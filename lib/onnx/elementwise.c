/* Operators that compute each element from the elements at the same place. */
#include "onnx/operators.h"

#include <float.h>

/* The first input, at the element that is being computed. */
typedef struct point {
  operand x;
  indices axes;
  ts_expr value;
} point;

static point first_input(node *n) {
  point p = {input_operand(n, 0)};
  p.axes = new_axes(n, &p.x.shape);
  p.value = element(n, &p.x, &p.axes);
  return p;
}

ts_tensor build_identity(node *n) { return input_operand(n, 0).id; }

ts_tensor build_dropout(node *n) {
  node_real(n, "ratio", 0);
  node_integer(n, "seed", 0);
  if (node_has_input(n, 2)) {
    const value *training = node_known_input(n, 2);
    if (training->type != TS_BOOL || shape_elements(&training->shape) != 1)
      NODE_INVALID(n, "training_mode must be a single bool");
    if (scalar_load(TS_BOOL, training->data, 0).integer)
      NODE_UNSUPPORTED(n, "training_mode is not supported; export the model for inference");
  }
  return build_identity(n);
}

ts_tensor build_cast(node *n) {
  /* These two apply only to 8-bit floats. */
  node_integer(n, "saturate", 1);
  node_text(n, "round_mode", "");
  ts_type type = wire_element_type(n->arena, node_required_integer(n, "to"), "its result");
  point p = first_input(n);
  return type == p.x.type ? p.x.id : compute(n, ts_cast(n->b, type, p.value), &p.axes).id;
}

ts_tensor build_unary(node *n) {
  point p = first_input(n);
  return compute(n, ts_unary(n->b, n->row->op, p.value), &p.axes).id;
}

ts_tensor build_binary(node *n) {
  operand x = input_operand(n, 0);
  for (int i = 1; i < n->input_count; i++) {
    operand y = input_operand(n, i);
    require_same_type(n, &x, &y);
    shape s = broadcast_shapes(n, &x.shape, &y.shape);
    indices axes = new_axes(n, &s);
    ts_expr left = broadcast_element(n, &x, &axes), right = broadcast_element(n, &y, &axes);
    x = compute(n, ts_binary(n->b, n->row->op, left, right), &axes);
  }
  return x.id;
}

ts_tensor build_relu(node *n) {
  point p = first_input(n);
  return compute(n, ts_max(n->b, p.value, number(n, p.x.type, 0)), &p.axes).id;
}

ts_tensor build_leaky_relu(node *n) {
  point p = first_input(n);
  require_float(n, &p.x);
  ts_expr negative = ts_binary(n->b, TS_LT, p.value, number(n, p.x.type, 0));
  ts_expr leak = ts_mul(n->b, p.value, number(n, p.x.type, node_real(n, "alpha", 0.01F)));
  return compute(n, ts_select(n->b, negative, leak, p.value), &p.axes).id;
}

ts_tensor build_sigmoid(node *n) {
  ts_builder *b = n->b;
  point p = first_input(n);
  require_float(n, &p.x);
  ts_type type = working_type(p.x.type);
  ts_expr one = number(n, type, 1);
  ts_expr decay = ts_unary(b, TS_EXP, ts_unary(b, TS_NEG, ts_cast(b, type, p.value)));
  return compute(n, ts_cast(b, p.x.type, ts_div(b, one, ts_add(b, one, decay))), &p.axes).id;
}

ts_tensor build_clip_by_attributes(node *n) {
  point p = first_input(n);
  ts_expr low = number(n, p.x.type, node_real(n, "min", -FLT_MAX));
  ts_expr high = number(n, p.x.type, node_real(n, "max", FLT_MAX));
  return compute(n, ts_min(n->b, ts_max(n->b, p.value, low), high), &p.axes).id;
}

ts_tensor build_clip(node *n) {
  point p = first_input(n);
  if (node_has_input(n, 1))
    p.value = ts_max(n->b, p.value, input_scalar(n, 1, p.x.type));
  if (node_has_input(n, 2))
    p.value = ts_min(n->b, p.value, input_scalar(n, 2, p.x.type));
  return compute(n, p.value, &p.axes).id;
}

static void refuse_training(node *n) {
  bool training = node_integer(n, "training_mode", 0);
  for (size_t i = 1; i < n->wire->n_outputs; i++)
    training |= *n->wire->outputs[i] != '\0';
  if (training)
    NODE_UNSUPPORTED(n, "training_mode is not supported; export the model for inference");
  if (!node_integer(n, "spatial", 1))
    NODE_UNSUPPORTED(n, "spatial = 0 is not supported");
  node_real(n, "momentum", 0);
}

static ts_expr per_channel(node *n, int input, int64_t channels, ts_expr channel, ts_type type) {
  operand x = input_operand(n, input);
  require_float(n, &x);
  if (!shape_equal(&x.shape, &(shape){1, {channels}}))
    NODE_INVALID(n, "its input " QUOTED " has the shape %s, but the channels need %s",
                 n->inputs[input]->name, shape_text(n->arena, &x.shape),
                 list_text(n, &channels, 1));
  return ts_cast(n->b, type, TS_AT(n->b, x.id, channel));
}

/* The factor is a stage of its own, so that its square root is taken once for each channel. */
ts_tensor build_batch_normalization(node *n) {
  enum { SCALE = 1, BIAS, MEAN, VARIANCE };
  ts_builder *b = n->b;
  refuse_training(n);
  point p = first_input(n);
  require_float(n, &p.x);
  require_rank(n, &p.x, 1);
  ts_type type = working_type(p.x.type);
  int64_t channels = p.x.shape.rank > 1 ? p.x.shape.extents[1] : 1;

  ts_expr c = ts_axis(b, channels), epsilon = number(n, type, node_real(n, "epsilon", 1e-5F));
  ts_expr variance = ts_add(b, per_channel(n, VARIANCE, channels, c, type), epsilon);
  ts_expr scale = per_channel(n, SCALE, channels, c, type);
  operand factor = compute(n, ts_div(b, scale, ts_unary(b, TS_SQRT, variance)), &(indices){1, {c}});

  c = p.x.shape.rank > 1 ? p.axes.at[1] : ts_index(b, 0);
  ts_expr centred = ts_sub(b, ts_cast(b, type, p.value), per_channel(n, MEAN, channels, c, type));
  ts_expr scaled = ts_mul(b, centred, TS_AT(b, factor.id, c));
  ts_expr shifted = ts_add(b, scaled, per_channel(n, BIAS, channels, c, type));
  return compute(n, ts_cast(b, p.x.type, shifted), &p.axes).id;
}
