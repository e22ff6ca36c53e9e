/* Recognises sums of products with constant weights. */
#include "graph/weighted_sum.h"

#include "graph/links.h"

bool stage_contracts(const stage *s) {
  return stage_fold_operation(s) == OP_ADD && op_is_product(s->values[0]->op) &&
         !expr_equal(s->values[0]->args[0], s->values[0]->args[1]);
}

bool stage_contracts_numbers(const stage *s) {
  return stage_contracts(s) && s->values[0]->op == OP_MUL;
}

static void find_channel(weighted_sum *sum, const shape *weights, const stage *s) {
  bool exclusive = false;
  for (int d = 0; d < weights->rank; d++) {
    const expr *index = sum->weights->args[d];
    if (index->op != OP_VARIABLE || index->id >= s->space.rank || weights->extents[d] < 2 ||
        weights->extents[d] != s->space.extents[index->id])
      continue;
    int axis = (int)index->id;
    bool alone = !expr_uses(sum->other, axis);
    if (alone > exclusive || (alone == exclusive && axis > sum->channel)) {
      sum->channel = axis;
      sum->dimension = d;
      exclusive = alone;
    }
  }
}

weighted_sum match_weighted_sum(const program *p, const stage *s) {
  weighted_sum sum = {.channel = -1, .dimension = -1};
  if (!stage_contracts(s))
    return sum;
  for (int side = 1; side >= 0 && !sum.weights; side--) {
    const expr *factor = s->values[0]->args[side];
    if (factor->op == OP_LOAD && p->tensors[factor->id].role == ROLE_CONSTANT) {
      sum.weights = factor;
      sum.other = s->values[0]->args[1 - side];
      find_channel(&sum, &p->tensors[factor->id].shape, s);
    }
  }
  return sum;
}

bool weights_are_codes(const stage *s, weighted_sum sum) {
  const expr *term = s->values[0];
  return (term->op == OP_QUAD_DOT || term->op == OP_SHORT_QUAD_DOT) && sum.weights == term->args[0];
}

int output_channel(arena *a, const program *p, const stage *s) {
  weighted_sum sum = match_weighted_sum(p, s);
  for (int side = 1; side >= 0 && !sum.weights && stage_contracts(s); side--) {
    load_list loads = stage_loads(a, &(stage){1, .values = {s->values[0]->args[side]}});
    if (!loads.count || p->tensors[loads.items[0]->id].role != ROLE_CONSTANT)
      continue;
    sum.weights = loads.items[0];
    sum.other = s->values[0]->args[1 - side];
    find_channel(&sum, &p->tensors[sum.weights->id].shape, s);
  }
  return sum.channel;
}
