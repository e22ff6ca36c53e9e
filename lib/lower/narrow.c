/* Divides and compares indices in 32 bits where they fit, since a GPU has no wider arithmetic. Sums
 * and multiples stay wide, as they mostly become steps of pointers. */
#include "ir/facts.h"
#include "lower/passes.h"

static const expr *narrow_inside(arena *a, const expr *e, void *known);

static bool fits(arena *a, const facts *known, const expr *e, int64_t least) {
  interval range = index_bounds(a, known, e);
  return range.low >= least && range.high <= INT32_MAX;
}

static bool is_narrow_division(arena *a, const facts *known, const expr *e) {
  return expr_is_index(e) &&
         (expr_is_by_constant(e, OP_FLOOR_DIV) || expr_is_by_constant(e, OP_FLOOR_MOD)) &&
         fits(a, known, e->args[0], 0) && fits(a, known, e->args[1], 1);
}

/* The low bits of an index, which sums and products get from those of their operands. */
static const expr *low_bits(arena *a, const facts *known, const expr *e) {
  if (e->op == OP_CONSTANT)
    return expr_int(a, TS_U32, (uint32_t)e->integer);
  if (e->op == OP_ADD || e->op == OP_SUB || e->op == OP_MUL || is_narrow_division(a, known, e))
    return expr_binary(a, e->op, low_bits(a, known, e->args[0]), low_bits(a, known, e->args[1]));
  return expr_cast(a, TS_U32, narrow_inside(a, e, (void *)known));
}

static const expr *narrow_inside(arena *a, const expr *e, void *known) {
  if (is_narrow_division(a, known, e))
    return expr_cast(a, TS_I64, low_bits(a, known, e));
  if (op_is_comparison(e->op) && expr_is_index(e->args[0]) &&
      fits(a, known, e->args[0], INT32_MIN) && fits(a, known, e->args[1], INT32_MIN))
    return expr_binary(a, e->op, expr_cast(a, TS_I32, low_bits(a, known, e->args[0])),
                       expr_cast(a, TS_I32, low_bits(a, known, e->args[1])));
  return e->count ? expr_map_operands(a, e, narrow_inside, known) : e;
}

const statement *narrow_indices(arena *a, const statement *s, const scope *at) {
  return statement_map_exprs(a, map_in_scope(a, s, at, narrow_indices), narrow_inside,
                             (void *)at->known);
}
