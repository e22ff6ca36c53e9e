/* Rounds the factors of f32 matrix products to TF32, so that tensor cores can take them. */
#include "graph/draft.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"
#include "search/gpu/product.h"

const program *round_to_tf32(arena *a, const program *p) {
  draft *rounded = draft_create(a, p);
  for (stage *s = rounded->stages; s < rounded->stages + p->stage_count; s++) {
    const expr *term = s->values[0];
    if (stage_contracts_numbers(s) && is_matrix_product(s) && term->type == TS_F32 &&
        !mma_kind_of(term, 0))
      s->values[0] = expr_binary(a, OP_MUL, expr_unary(a, OP_TF32, term->args[0]),
                                 expr_unary(a, OP_TF32, term->args[1]));
  }
  return &rounded->program;
}
