/* Rounds the factors of f32 matrix products to TF32, so that tensor cores can take them. */
#include "graph/draft.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"
#include "search/gpu/product.h"

const program *round_to_tf32(arena *a, const program *p) {
  draft *rounded = draft_without_stages(a, p);
  for (int i = 0; i < p->stage_count; i++) {
    stage s = p->stages[i];
    const expr *term = s.values[0];
    if (stage_contracts(&s) && is_matrix_product(&s) && term->type == TS_F32 &&
        !mma_kind_of(term, 0))
      s.values[0] = expr_binary(a, OP_MUL, expr_unary(a, OP_TF32, term->args[0]),
                                expr_unary(a, OP_TF32, term->args[1]));
    draft_add_stage(rounded, s);
  }
  return &rounded->program;
}
