/* Makes the stages of a µGraph. */
#include "superopt/emit.h"

typedef struct emitter {
  arena *arena;
  const micrograph *m;
  const shape *extents;
  emission result;
  const expr *elements[MAX_NODES]; /* of each node, over the dims */
} emitter;

/* Summed dims lie just before the output's last, so that a product's second operand has its terms
 * as rows, and its first has them as columns. */
int order_dims(const naming *names, dim_set dims, int *order) {
  int count = 0, last = names->output_rank - 1;
  for (int d = 0; d < names->dims.rank; d++)
    if (dims & dim_bit(d) && d != last)
      order[count++] = d;
  if (last >= 0 && dims & dim_bit(last))
    order[count++] = last;
  return count;
}

static void add_axis(const emitter *e, stage *s, shape *part, int dim, const expr **axes) {
  axes[dim] = expr_axis(e->arena, stage_axis_count(s));
  part->extents[part->rank++] = e->extents->extents[dim];
}

/* Adds a stage with an axis for each dim of `frame`, which has the extent 1 if the node lacks it.
 * Gives the load of its element. */
static const expr *add_stage(emitter *e, const graph_node *n, dim_set frame, const expr *value,
                             uint32_t hints) {
  arena *a = e->arena;
  const naming *names = e->m->graph.names;
  const expr *axes[MAX_DIMS] = {0}, *indices[MAX_DIMS];
  int order[MAX_DIMS], rank = order_dims(names, frame, order);
  stage s = {1, .hints = hints};
  for (int i = 0; i < rank; i++) {
    bool has = n->dims & dim_bit(order[i]);
    add_axis(e, &s, &s.space, order[i], axes);
    s.space.extents[i] = has ? s.space.extents[i] : 1;
    indices[i] = has ? expr_axis(a, order[i]) : expr_index(a, 0);
  }
  dim_set first = hints & HINT_ACCUMULATES ? dim_bit(e->m->loop) : 0;
  if (first)
    add_axis(e, &s, &s.reduction, e->m->loop, axes);
  for (int i = 0, count = order_dims(names, n->over & ~first, order); i < count; i++)
    add_axis(e, &s, &s.reduction, order[i], axes);
  if (n->over)
    s.combiner = combiner_of(a, n->kind == NODE_PEAK ? OP_MAX : OP_ADD, names->type);
  s.values[0] = expr_substitute(a, value, MAX_DIMS, axes);
  int result = draft_add_step(e->result.draft, names->program->outputs[0], s);
  return expr_load(a, value->type, result, rank, indices);
}

static const expr *emit_node(emitter *e, int node, bool folds) {
  const graph_node *n = &e->m->graph.nodes[node];
  node_level level = e->m->levels[node];
  const expr *operands[MAX_OPERANDS];
  for (int i = 0; i < n->count; i++)
    operands[i] = e->elements[n->operands[i]];
  const expr *value = node_formula(e->arena, n, operands);
  if (level == LEVEL_INPUT || level == LEVEL_THREAD)
    return value;
  const expr *element =
      level == LEVEL_ACCUMULATOR
          ? add_stage(e, n, output_dims(e->m->graph.names), value, HINT_IN_BLOCK | HINT_ACCUMULATES)
          : add_stage(e, n, n->dims, value, level > LEVEL_KERNEL ? HINT_IN_BLOCK : 0);
  e->result.tensors[node] = (int)element->id;
  if (level == LEVEL_FOLDED && folds) {
    e->result.draft->program.stage_count--;
    e->result.draft->tensors[element->id].role = ROLE_CONSTANT;
  }
  return element;
}

emission emit_micrograph(arena *a, const micrograph *m, const program *base, const shape *extents,
                         bool folds) {
  emitter e = {a, m, extents, {draft_without_stages(a, base)}};
  int last = m->graph.count - 1;
  for (int node = 0; node <= last; node++)
    e.elements[node] = emit_node(&e, node, folds);
  const graph_node output = {.dims = m->graph.nodes[last].dims};
  if (m->levels[last] != LEVEL_KERNEL)
    add_stage(&e, &output, output.dims, e.elements[last],
              m->grid * HINT_GRID | (m->form == FORM_SPREAD ? HINT_SPREADS : 0));
  draft *d = e.result.draft;
  const int *result = d->stages[d->program.stage_count - 1].results;
  d->tensors[base->outputs[0]].role = ROLE_TEMPORARY;
  d->tensors[*result].role = ROLE_OUTPUT;
  d->program.outputs = COPY_ARRAY(a, int, result, 1);
  return e.result;
}
