/* Converts between the two forms of attention's tensors, and shares heads. */
#include "onnx/operators/heads.h"

#include "onnx/operators/moves.h"

#include <inttypes.h>

operand unpack_heads(node *n, const operand *packed, int64_t heads) {
  require_exact_rank(n, packed, 3);
  const int64_t *extents = packed->shape.extents, width = extents[2] / heads;
  if (extents[2] % heads)
    NODE_INVALID(n, "a width of %" PRId64 " does not make %" PRId64 " heads", extents[2], heads);
  indices axes = new_axes(n, &SHAPE(extents[0], heads, extents[1], width));
  ts_expr column = ts_add(n->b, affine_index(n, axes.at[HEAD], width, 0), axes.at[WIDTH]);
  return compute(n, TS_AT(n->b, packed->id, axes.at[BATCH], axes.at[TOKEN], column), &axes);
}

operand pack_heads(node *n, const operand *x) {
  const int64_t *extents = x->shape.extents;
  indices at = new_axes(n, &x->shape);
  operand turned = compute(n, element(n, x, &at),
                           &INDICES(at.at[BATCH], at.at[TOKEN], at.at[HEAD], at.at[WIDTH]));
  return reshape(n, &turned,
                 &SHAPE(extents[BATCH], extents[TOKEN], extents[HEAD] * extents[WIDTH]));
}

ts_expr shared_head(node *n, const operand *x, ts_expr head, int64_t heads) {
  int64_t own = x->shape.extents[HEAD];
  if (!own || heads % own)
    NODE_INVALID(n, "%" PRId64 " heads cannot share %" PRId64, heads, own);
  return ts_binary(n->b, TS_FLOOR_DIV, head, ts_index(n->b, heads / own));
}

operand heads_input(node *n, int input, const char *count) {
  operand x = float_input(n, input, 3);
  node_integer(n, count, 0);
  if (x.shape.rank == 3)
    return unpack_heads(n, &x, node_count(n, count, 0));
  require_exact_rank(n, &x, 4);
  return x;
}
