/* The operators of the domain com.microsoft that ONNX Runtime's quantisers write. */
#include "base/integer.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/scalars.h"

#include <inttypes.h>
#include <string.h>

/* ---- Standard operators between a dequantisation and a quantisation ---- */

/* That in which the standard operators are taken, but for Softmax, whose node names its own. */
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

static value *optional_input(const node *n, int input) {
  return node_has_input(n, input) ? n->inputs[input] : NULL;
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
  value *inputs[] = {dequantized(n, A, 0), dequantized(n, B, !node_integer(n, "transB", 0)),
                     optional_input(n, ADDEND)};
  if (inputs[2]) {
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

/* ---- MatMulNBits ---- */

enum { ROWS_INPUT, CODES_INPUT, SCALES_INPUT, ZEROS_INPUT, GROUPS_INPUT, BIAS_INPUT };

/* Each column's terms come in blocks that share a scale, with several codes in a byte. */
typedef struct blocking {
  int64_t columns, terms, blocks, block_size;
  int bits, per_byte;
} blocking;

static blocking read_blocking(node *n) {
  blocking k = {node_count(n, "N", 0), node_count(n, "K", 0),
                .block_size = node_count(n, "block_size", 0), (int)node_count(n, "bits", 4)};
  if (k.bits != 2 && k.bits != 4 && k.bits != 8)
    NODE_UNSUPPORTED(n, "it has codes of %d bits, and 2, 4 and 8 are supported", k.bits);
  k.per_byte = 8 / k.bits;
  if (k.block_size % k.per_byte)
    NODE_INVALID(n, "its blocks of %" PRId64 " codes do not fill whole bytes", k.block_size);
  if (node_has_input(n, GROUPS_INPUT))
    NODE_UNSUPPORTED(n, "g_idx is not supported; quantise the model without reordering its rows");
  node_integer(n, "accuracy_level", 0); /* it only allows less than the f32 that is used */
  k.blocks = ceil_div(k.terms, k.block_size);
  return k;
}

/* Writers differ in how far they flatten these inputs. */
static operand input_as(node *n, int input, shape s) {
  operand x = input_operand(n, input);
  if (shape_elements(&x.shape) != shape_elements(&s))
    NODE_INVALID(n, "its input " QUOTED " has the shape %s, where %s is needed",
                 n->inputs[input]->name, shape_text(n->arena, &x.shape), shape_text(n->arena, &s));
  return shape_equal(&x.shape, &s) ? x : reshape(n, &x, &s);
}

static ts_expr block_parameter(node *n, const blocking *k, int input, const indices *at) {
  operand given = input_as(n, input, SHAPE(k->columns, k->blocks));
  require_float(n, &given);
  given = converted(n, &given, TS_F32);
  return element(n, &given, at);
}

/* Zero points are floats, or codes that are packed like the weights. */
static ts_expr block_zero(node *n, const blocking *k, const indices *at) {
  if (!node_has_input(n, ZEROS_INPUT))
    return number(n, TS_F32, 1 << (k->bits - 1));
  if (n->inputs[ZEROS_INPUT]->type != TS_U8)
    return block_parameter(n, k, ZEROS_INPUT, at);
  int64_t bytes = ceil_div(k->blocks, k->per_byte);
  input_as(n, ZEROS_INPUT, SHAPE(k->columns, bytes));
  const uint8_t *packed = node_known_input(n, ZEROS_INPUT)->data;
  uint8_t *zeros = NEW_ARRAY(n->arena, uint8_t, k->columns * k->blocks);
  for (int64_t column = 0; column < k->columns; column++)
    for (int64_t block = 0; block < k->blocks; block++)
      zeros[column * k->blocks + block] =
          packed[column * bytes + block / k->per_byte] >> block % k->per_byte * k->bits &
          ((1 << k->bits) - 1);
  operand unpacked = table(n, TS_U8, SHAPE(k->columns, k->blocks), zeros);
  return ts_cast(n->b, TS_F32, element(n, &unpacked, at));
}

/* The weights by column, block, byte and code, so that no index needs a division. */
static operand block_weights(node *n, const blocking *k) {
  ts_builder *b = n->b;
  shape s = SHAPE(k->columns, k->blocks, k->block_size / k->per_byte, k->per_byte);
  operand bytes = input_as(n, CODES_INPUT, SHAPE(s.extents[0], s.extents[1], s.extents[2]));
  require_same_type(n, &(operand){.type = TS_U8}, &bytes);
  indices axes = new_axes(n, &s), block = INDICES(axes.at[0], axes.at[1]);
  ts_expr byte = ts_cast(b, TS_I32, TS_AT(b, bytes.id, axes.at[0], axes.at[1], axes.at[2]));
  ts_expr code = k->per_byte > 1 ? by(n, byte, TS_FLOOR_DIV, 1 << (8 - k->bits)) : byte;
  for (int i = k->per_byte - 2; i >= 0; i--) {
    ts_expr low = i ? by(n, byte, TS_FLOOR_DIV, 1 << i * k->bits) : byte;
    code = ts_select(b, by(n, axes.at[3], TS_EQ, i), by(n, low, TS_AND, (1 << k->bits) - 1), code);
  }
  ts_expr steps = ts_sub(b, ts_cast(b, TS_F32, code), block_zero(n, k, &block));
  return compute(n, ts_mul(b, steps, block_parameter(n, k, SCALES_INPUT, &block)), &axes);
}

ts_tensor build_matmul_nbits(node *n) {
  ts_builder *b = n->b;
  blocking k = read_blocking(n);
  operand weights = block_weights(n, &k), x = float_input(n, ROWS_INPUT, 1);
  int last = x.shape.rank - 1;
  shaped_input(n, ROWS_INPUT, with_extent(x.shape, last, k.terms));
  operand rows = converted(n, &x, TS_F32);
  margins spare = {0};
  spare.after[last] = k.blocks * k.block_size - k.terms;
  if (spare.after[last])
    rows = pad(n, &rows, &spare, number(n, TS_F32, 0));

  shape result = with_extent(x.shape, last, k.columns);
  indices axes = new_axes(n, &result);
  ts_expr block = ts_axis(b, k.blocks), byte = ts_axis(b, weights.shape.extents[2]),
          code = ts_axis(b, k.per_byte), column = axes.at[last];
  ts_expr term = ts_add(b, affine_index(n, block, k.block_size, 0),
                        ts_add(b, affine_index(n, byte, k.per_byte, 0), code));
  indices at = with_index(axes, last, term);
  ts_expr product =
      ts_mul(b, element(n, &rows, &at), TS_AT(b, weights.id, column, block, byte, code));
  ts_expr y = TS_SUM(b, product, block, byte, code);
  if (node_has_input(n, BIAS_INPUT)) {
    operand bias = shaped_input(n, BIAS_INPUT, SHAPE(k.columns));
    y = ts_add(b, y, ts_cast(b, TS_F32, TS_AT(b, bias.id, column)));
  }
  return compute(n, ts_cast(b, x.type, y), &axes).id;
}
