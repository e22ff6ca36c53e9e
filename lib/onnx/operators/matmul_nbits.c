/* MatMulNBits, of the domain com.microsoft: a product with weights of a few bits each. */
#include "base/integer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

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
