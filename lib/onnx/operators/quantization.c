/* Operators that convert between numbers and scaled codes, and the products of such codes. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/codes.h"
#include "onnx/operators/folds.h"
#include "onnx/operators/windows.h"

/* The number in a scale or a zero point: one for all, for each index of the axis, or for each block
 * of so many indices. It is 0 if the input is left out. */
static ts_expr parameter(node *n, int input, const shape *s, const indices *axes, int64_t axis,
                         int64_t block) {
  if (!node_has_input(n, input))
    return 0;
  operand given = input_operand(n, input);
  indices at = *axes;
  if (shape_elements(&given.shape) != 1) {
    int d = node_axis(n, axis, s->rank);
    shaped_input(n, input,
                 block ? with_extent(*s, d, ceil_div(s->extents[d], block)) : SHAPE(s->extents[d]));
    at =
        block ? with_index(at, d, by(n, at.at[d], TS_FLOOR_DIV, (double)block)) : INDICES(at.at[d]);
  }
  return decoded(n, n->inputs[input], broadcast_element(n, &given, &at));
}

static ts_expr linear_parameter(node *n, int input, const shape *s, const indices *axes) {
  int64_t block = node_integer(n, "block_size", 0) ? node_count(n, "block_size", 0) : 0;
  return parameter(n, input, s, axes, node_integer(n, "axis", 1), block);
}

/* x + zero or x - zero, in the type of x. */
static ts_expr shifted(node *n, ts_expr x, ts_op op, ts_expr zero) {
  return zero ? ts_binary(n->b, op, x, ts_cast(n->b, builder_type(n->b, x), zero)) : x;
}

/* The cast saturates. */
static ts_expr integer_code(node *n, ts_expr steps, ts_expr zero, ts_type type,
                            const element_type *narrow) {
  if (!type_is_integer(type))
    NODE_INVALID(n, "it cannot quantise to %s", ts_type_name(type));
  ts_expr code = shifted(n, ts_unary(n->b, TS_ROUND, widened(n, steps)), TS_ADD, zero);
  if (narrow)
    code = clamped(n, code, narrow_least(narrow), narrow_least(narrow) + (1 << narrow->bits) - 1);
  return ts_cast(n->b, type, code);
}

static ts_type scale_type(const value *scale) {
  return type_is_float(scale->type) ? scale->type : TS_F32;
}

ts_tensor build_quantize(node *n) {
  enum { ONNX_UINT8 = 2 };
  int64_t stated = node_integer(n, "output_dtype", 0);
  const element_type *e = element_type_of(n->arena, stated ? stated : ONNX_UINT8, "its result");
  ts_type type = node_has_input(n, 2) ? n->inputs[2]->type : e->type;
  const element_type *narrow = node_has_input(n, 2) ? n->inputs[2]->narrow : narrow_or_null(e);
  node_integer(n, "saturate", 1);

  operand x = input_operand(n, 0);
  indices axes = new_axes(n, &x.shape);
  ts_type precision = node_type(n, "precision", scale_type(n->inputs[1]));
  ts_expr scale = ts_cast(n->b, precision, linear_parameter(n, 1, &x.shape, &axes));
  ts_expr steps = ts_div(
      n->b, ts_cast(n->b, precision, decoded(n, n->inputs[0], element(n, &x, &axes))), scale);
  ts_expr zero = linear_parameter(n, 2, &x.shape, &axes);
  if (narrow && narrow->kind == NARROW_EXPONENT)
    NODE_INVALID(n, "it cannot quantise to %s", narrow->name);
  ts_expr code = narrow && narrow->kind == NARROW_FLOAT
                     ? narrow_float_code(n, narrow, shifted(n, steps, TS_ADD, zero))
                     : integer_code(n, steps, zero, type, narrow);
  return give_as(n, narrow, code, &axes);
}

ts_tensor build_dequantize(node *n) {
  operand x = input_operand(n, 0);
  indices axes = new_axes(n, &x.shape);
  ts_expr steps = ts_cast(n->b, TS_F32, decoded(n, n->inputs[0], element(n, &x, &axes)));
  steps = shifted(n, steps, TS_SUB, linear_parameter(n, 2, &x.shape, &axes));
  ts_expr y = ts_mul(n->b, steps, ts_cast(n->b, TS_F32, linear_parameter(n, 1, &x.shape, &axes)));
  return compute(n, ts_cast(n->b, node_type(n, "output_dtype", scale_type(n->inputs[1])), y), &axes)
      .id;
}

operand dequantize_along(node *n, const operand *codes, int scale, int zero, int axis) {
  indices axes = new_axes(n, &codes->shape);
  ts_expr steps = shifted(n, ts_cast(n->b, TS_F32, element(n, codes, &axes)), TS_SUB,
                          parameter(n, zero, &codes->shape, &axes, axis, 0));
  return compute(n, ts_mul(n->b, steps, parameter(n, scale, &codes->shape, &axes, axis, 0)), &axes);
}

operand quantize_whole(node *n, const operand *x, int scale, int zero, ts_type type) {
  indices axes = new_axes(n, &x->shape);
  ts_expr steps = ts_div(n->b, element(n, x, &axes), input_scalar(n, scale, TS_F32));
  ts_expr offset = node_has_input(n, zero) ? input_scalar(n, zero, type) : 0;
  return compute(n, integer_code(n, steps, offset, type, NULL), &axes);
}

ts_tensor build_dynamic_quantize(node *n) {
  ts_builder *b = n->b;
  const indices single = {0};
  operand x = float_input(n, 0, 0);
  folding f = fold_axes(n, &x.shape, axes_from(0, x.shape.rank), false);
  ts_expr term = element(n, &x, &f.all);
  ts_expr low = by(n, fold_over(n, TS_MIN, term, &f.folded), TS_MIN, 0);
  ts_expr range = ts_sub(b, by(n, fold_over(n, TS_MAX, term, &f.folded), TS_MAX, 0), low);
  operand scales = compute(
      n, ts_select(b, by(n, range, TS_EQ, 0), like(n, range, 1), by(n, range, TS_DIV, UINT8_MAX)),
      &single);
  ts_expr scale = element(n, &scales, &single);
  operand zeros = compute(
      n, integer_code(n, ts_div(b, ts_unary(b, TS_NEG, low), scale), 0, TS_U8, NULL), &single);
  node_give(n, 1, scales.id);
  node_give(n, 2, zeros.id);
  return compute(n,
                 integer_code(n, ts_div(b, term, scale), element(n, &zeros, &single), TS_U8, NULL),
                 &f.all)
      .id;
}

/* ---- Products of codes, which are exact in i32 ---- */

/* A parameter of one side of a product: a list along the axis, or else one that broadcasts. */
static ts_expr side_parameter(node *n, int input, const shape *s, const indices *axes, int axis) {
  if (!node_has_input(n, input) || n->inputs[input]->shape.rank < 2)
    return parameter(n, input, s, axes, axis, 0);
  operand given = input_operand(n, input);
  require_broadcast(n, &given, s);
  return broadcast_element(n, &given, axes);
}

static operand centred(node *n, int input, int zero_input, int axis) {
  operand x = input_operand(n, input);
  if (!type_is_integer(x.type))
    NODE_UNSUPPORTED(n, "it is supported on integers, and not on %s", ts_type_name(x.type));
  indices axes = new_axes(n, &x.shape);
  ts_expr zero = side_parameter(n, zero_input, &x.shape, &axes, axis);
  return compute(n, shifted(n, ts_cast(n->b, TS_I32, element(n, &x, &axes)), TS_SUB, zero), &axes);
}

/* The inputs of QLinearMatMul and QLinearConv. */
enum { LEFT, LEFT_SCALE, LEFT_ZERO, RIGHT, RIGHT_SCALE, RIGHT_ZERO, SCALE, ZERO, BIAS };
enum { ROWS = -2, COLUMNS = -1, FILTERS = 0, CHANNELS = 1 };

static ts_tensor requantize(node *n, const operand *sums, int left_axis, int right_axis) {
  ts_builder *b = n->b;
  indices axes = new_axes(n, &sums->shape);
  ts_expr left = widened(n, side_parameter(n, LEFT_SCALE, &sums->shape, &axes, left_axis));
  ts_expr right = widened(n, side_parameter(n, RIGHT_SCALE, &sums->shape, &axes, right_axis));
  ts_expr own = widened(n, side_parameter(n, SCALE, &sums->shape, &axes, left_axis));
  ts_expr steps = ts_mul(b, ts_cast(b, TS_F32, element(n, sums, &axes)),
                         ts_div(b, ts_mul(b, left, right), own));
  ts_expr zero = side_parameter(n, ZERO, &sums->shape, &axes, left_axis);
  return compute(n, integer_code(n, steps, zero, n->inputs[ZERO]->type, NULL), &axes).id;
}

ts_tensor build_matmul_integer(node *n) {
  operand left = centred(n, 0, 2, ROWS), right = centred(n, 1, 3, COLUMNS);
  return ts_matmul(n->b, left.id, right.id);
}

ts_tensor build_quantized_matmul(node *n) {
  operand left = centred(n, LEFT, LEFT_ZERO, ROWS), right = centred(n, RIGHT, RIGHT_ZERO, COLUMNS);
  operand sums = operand_of(n, ts_matmul(n->b, left.id, right.id));
  return requantize(n, &sums, ROWS, COLUMNS);
}

ts_tensor build_conv_integer(node *n) {
  operand x = centred(n, 0, 2, CHANNELS), weights = centred(n, 1, 3, FILTERS);
  return convolve(n, &x, &weights).id;
}

ts_tensor build_quantized_conv(node *n) {
  shape single = n->inputs[LEFT_SCALE]->shape;
  if (shape_elements(&single) != 1)
    NODE_INVALID(n, "x_scale must be a single number, but has the shape %s",
                 shape_text(n->arena, &single));
  operand x = centred(n, LEFT, LEFT_ZERO, CHANNELS),
          weights = centred(n, RIGHT, RIGHT_ZERO, FILTERS);
  operand sums = convolve(n, &x, &weights);
  sums = add_bias(n, &sums, BIAS);
  return requantize(n, &sums, CHANNELS, CHANNELS);
}
