/* Moves a factor or a divisor that is the same for all terms of a contraction out of the sum, as
 * that of a softmax or an RMS norm can be. The scaled operand then never has to be computed. */
#include "graph/groups.h"
#include "graph/weighted_sum.h"

/* One factor of a contraction's terms: `load` reads a tensor that is `rest` op `scale`. */
typedef struct scaled_operand {
  const expr *load, *rest, *scale;
  opcode op;
} scaled_operand;

/* The scale is given over the contraction's axes, and the rest over the loaded tensor's. */
static bool find_scale(arena *a, const stage_graph *g, const stage *sum, const expr *load,
                       scaled_operand *found) {
  if (load->op != OP_LOAD || g->links[load->id].producer < 0 || type_is_half(load->type) ||
      !type_is_float(load->type))
    return false;
  const stage *producer = &g->stages[g->links[load->id].producer];
  const expr *value = producer->values[0];
  if (producer->combiner || (value->op != OP_MUL && value->op != OP_DIV))
    return false;
  for (int side = 1; side >= (value->op == OP_DIV); side--) {
    if (value->args[side]->op != OP_LOAD || g->tensors[value->args[side]->id].role == ROLE_CONSTANT)
      continue;
    const expr *scale = expr_substitute(a, value->args[side], load->count, load->args);
    *found = (scaled_operand){load, value->args[1 - side], scale, value->op};
    if (scale->last_variable < sum->space.rank)
      return true;
  }
  return false;
}

static void offer_postponed(arena *a, stage_graph *g, stage sum, int side,
                            const scaled_operand *o) {
  int result = sum.results[0], scaled = (int)o->load->id;
  const expr *factors[] = {sum.values[0]->args[0], sum.values[0]->args[1]};
  if (o->rest->op == OP_LOAD) {
    factors[side] = expr_substitute(a, o->rest, o->load->count, o->load->args);
  } else {
    int rest = stage_graph_add_step(
        a, g, scaled, (stage){1, .values = {o->rest}, g->tensors[scaled].shape}, result, 2);
    factors[side] = expr_load(a, o->load->type, rest, o->load->count, o->load->args);
  }
  sum.values[0] = expr_binary(a, OP_MUL, factors[0], factors[1]);
  sum.results[0] = stage_graph_add_step(a, g, result, sum, result, 1);
  const expr *element = stage_element(a, &sum);
  stage finish = {1, {result}, {expr_binary(a, o->op, element, o->scale)}, sum.space};
  g->facts[result].alternative = stage_graph_add_stage(a, g, finish);
}

/* An empty sum is 0 whatever its scale, so that stays as it is. */
void postpone_scales(arena *a, stage_graph *g) {
  for (const stage *s = g->original->stages; s < g->original->stages + g->original->stage_count;
       s++) {
    if (!stage_contracts_numbers(s) || !shape_elements(&s->reduction))
      continue;
    scaled_operand found;
    int side = 0;
    while (side < 2 && !find_scale(a, g, s, s->values[0]->args[side], &found))
      side++;
    if (side < 2)
      offer_postponed(a, g, *s, side, &found);
  }
}
