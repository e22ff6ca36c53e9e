/* The operators of the domain com.microsoft that are a standard one between a dequantisation and a
 * quantisation. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/codes.h"

#include <string.h>

/* The opset of the standard operators, but for Softmax, whose node names its own. */
enum { STANDARD_OPSET = 13 };

/* Builds a standard operator on other inputs, with the node's own attributes. */
static value *apply_standard(node *n, const char *name, int opset, value **inputs, int count) {
  node inner = *n;
  inner.row = find_operator(name, opset);
  inner.opset = opset;
  inner.inputs = inputs;
  inner.input_count = count;
  inner.outputs = NEW_ARRAY(n->arena, value *, n->output_count);
  for (int i = 0; i < inner.row->min_inputs; i++)
    if (!node_has_input(&inner, i))
      NODE_INVALID(n, "one of its operands or scales is missing");
  ts_tensor first = inner.row->build(&inner);
  return first ? node_value(n, first) : inner.outputs[0];
}

/* The scale and the zero point of the input follow it. */
static value *dequantized(node *n, int input, int axis) {
  operand codes = input_operand(n, input);
  input_operand(n, input + 1);
  return node_value(n, dequantize_along(n, &codes, input + 1, input + 2, axis).id);
}

/* Without a zero point, the codes are of the type of that input. */
static ts_tensor quantized(node *n, value *x, int scale, int like_input) {
  operand numbers = value_operand(n, x);
  input_operand(n, scale);
  ts_type type = n->inputs[node_has_input(n, scale + 1) ? scale + 1 : like_input]->type;
  return quantize_whole(n, &numbers, scale, scale + 1, type).id;
}

static const char *standard_name(const node *n) { return n->row->name + strlen("QLinear"); }

ts_tensor build_qlinear_binary(node *n) {
  value *inputs[] = {dequantized(n, 0, 0), dequantized(n, 3, 0)};
  return quantized(n, apply_standard(n, standard_name(n), STANDARD_OPSET, inputs, 2), 6, 0);
}

ts_tensor build_qlinear_unary(node *n) {
  if (node_integer(n, "channels_last", 0))
    NODE_UNSUPPORTED(n, "channels_last is not supported; use the model as the quantiser wrote it");
  int64_t opset = node_integer(n, "opset", STANDARD_OPSET);
  value *x = dequantized(n, 0, 0);
  x = apply_standard(n, standard_name(n), (int)min64(max64(opset, OLDEST_OPSET), NEWEST_OPSET), &x,
                     1);
  return quantized(n, x, 3, 0);
}

ts_tensor build_qlinear_concat(node *n) {
  enum { FIRST_PART = 2, EACH = 3 };
  if ((n->input_count - FIRST_PART) % EACH)
    NODE_INVALID(n, "each of its parts needs a scale and a zero point");
  int count = (n->input_count - FIRST_PART) / EACH;
  value **parts = NEW_ARRAY(n->arena, value *, count);
  for (int i = 0; i < count; i++)
    parts[i] = dequantized(n, FIRST_PART + EACH * i, 0);
  return quantized(n, apply_standard(n, "Concat", STANDARD_OPSET, parts, count), 0, FIRST_PART);
}

ts_tensor build_qlinear_where(node *n) {
  value *inputs[] = {n->inputs[0], dequantized(n, 1, 0), dequantized(n, 4, 0)};
  return quantized(n, apply_standard(n, "Where", STANDARD_OPSET, inputs, 3), 7, 1);
}

/* The addend counts in the steps of the product. Without a scale, the result is a float. */
ts_tensor build_quantized_gemm(node *n) {
  enum { A = 0, B = 3, ADDEND = 6, SCALE = 7 };
  value *inputs[] = {dequantized(n, A, 0), dequantized(n, B, !node_integer(n, "transB", 0)), NULL};
  if (node_has_input(n, ADDEND)) {
    operand addend = input_operand(n, ADDEND), scales = input_operand(n, B + 1);
    shape s = broadcast_shapes(n, &addend.shape, &scales.shape);
    indices axes = new_axes(n, &s);
    ts_expr step =
        ts_mul(n->b, input_scalar(n, A + 1, TS_F32), broadcast_element(n, &scales, &axes));
    ts_expr steps = ts_cast(n->b, TS_F32, broadcast_element(n, &addend, &axes));
    steps = by(n, ts_mul(n->b, steps, step), TS_MUL, node_real(n, "alpha", 1));
    inputs[2] = node_value(n, compute(n, steps, &axes).id);
  }
  value *product = apply_standard(n, "Gemm", STANDARD_OPSET, inputs, 3);
  return node_has_input(n, SCALE) ? quantized(n, product, SCALE, A) : product->tensor;
}
