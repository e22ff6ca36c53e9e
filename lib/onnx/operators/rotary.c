/* RotaryEmbedding, which turns pairs of elements by their token's angles. */
#include "onnx/operators.h"
#include "onnx/operators/heads.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

/* The cosine or the sine of a token's angle for one pair. */
static ts_expr rotation(node *n, int input, const shape *x, const indices *axes, int64_t pairs,
                        ts_expr pair) {
  enum { POSITIONS = 3 };
  indices token = INDICES(axes->at[BATCH], axes->at[TOKEN]);
  shape tokens = SHAPE(x->extents[BATCH], x->extents[TOKEN]);
  if (!node_has_input(n, POSITIONS)) {
    operand angles = input_operand(n, input);
    require_broadcast(n, &angles, &SHAPE(tokens.extents[0], tokens.extents[1], pairs));
    append_index(n, &token, pair);
    return widened(n, broadcast_element(n, &angles, &token));
  }
  operand positions = index_input(n, POSITIONS);
  require_broadcast(n, &positions, &tokens);
  operand angles = shaped_input(n, input, SHAPE(n->inputs[input]->shape.extents[0], pairs));
  return widened(n, TS_AT(n->b, angles.id,
                          ts_cast(n->b, TS_I64, broadcast_element(n, &positions, &token)), pair));
}

/* It turns pairs as [..., 2, pairs], or as [..., pairs, 2] if they are interleaved. */
ts_tensor build_rotary_embedding(node *n) {
  ts_builder *b = n->b;
  operand x = heads_input(n, 0, "num_heads");
  int64_t width = x.shape.extents[WIDTH], turned = node_integer(n, "rotary_embedding_dim", 0);
  turned = turned ? turned : width;
  if (turned < 0 || turned > width || turned % 2)
    NODE_INVALID(n, "it cannot turn %" PRId64 " of %" PRId64 " elements in pairs", turned, width);
  bool interleaved = node_integer(n, "interleaved", 0);
  int64_t pairs = turned / 2;
  shape halves = with_extent(x.shape, WIDTH, pairs), whole = with_extent(x.shape, WIDTH, turned);
  indices axes = new_axes(n, &halves);
  ts_expr pair = axes.at[WIDTH], parts[2];
  for (int i = 0; i < 2; i++) {
    indices at =
        with_index(axes, WIDTH,
                   interleaved ? affine_index(n, pair, 2, i) : affine_index(n, pair, 1, i * pairs));
    parts[i] = widened(n, element(n, &x, &at));
  }
  ts_expr cosine = rotation(n, 1, &x.shape, &axes, pairs, pair),
          sine = rotation(n, 2, &x.shape, &axes, pairs, pair);
  operand results[2];
  ts_expr first = ts_sub(b, ts_mul(b, cosine, parts[0]), ts_mul(b, sine, parts[1]));
  results[0] = compute(n, ts_cast(b, x.type, first), &axes);
  ts_expr second = ts_add(b, ts_mul(b, sine, parts[0]), ts_mul(b, cosine, parts[1]));
  results[1] = compute(n, ts_cast(b, x.type, second), &axes);
  operand y = interleaved ? stack(n, results, 2, WIDTH + 1) : join(n, results, 2, WIDTH);
  y = reshape(n, &y, &whole);
  if (turned < width)
    y = join(n, (operand[]){y, cut_along(n, &x, WIDTH, turned, width - turned)}, 2, WIDTH);
  return n->inputs[0]->shape.rank == 3 ? pack_heads(n, &y).id : y.id;
}
