/* Given the dim of the loop, finds the accumulators, the grid, and what runs where. */
#include "superopt/micrograph.h"

typedef struct placing {
  micrograph *m;
  const kernel_graph *graph;
  node_set readers[MAX_NODES], accumulators;
} placing;

/* The sums along the loop from which the output follows element by element. */
static node_set find_sums(const placing *p) {
  node_set reached = node_bit(p->graph->count - 1), sums = 0;
  for (int n = p->graph->count - 1; n >= 0; n--) {
    const graph_node *own = &p->graph->nodes[n];
    if (!(reached >> n & 1) || own->is_constant)
      continue;
    if (own->over & dim_bit(p->m->loop) && own->kind != NODE_PEAK)
      sums |= node_bit(n);
    for (int i = 0; !own->over && i < own->count; i++)
      reached |= node_bit(own->operands[i]);
  }
  return sums;
}

/* No sum is ready before the loop ends, so none may feed a fold. */
static bool place_epilogue(const placing *p) {
  node_set late = 0;
  dim_set covered = 0;
  for (int n = 0; n < p->graph->count; n++) {
    const graph_node *own = &p->graph->nodes[n];
    if (late >> n & 1) {
      if (own->over)
        return false;
      p->m->levels[n] = LEVEL_THREAD;
    } else if (p->accumulators >> n & 1) {
      covered |= own->dims;
    } else {
      continue;
    }
    late |= p->readers[n];
  }
  return covered == output_dims(p->graph->names);
}

/* A maximum may be accumulated too if it only shifts an exponential that is a factor of all sums.
 */
static bool is_running_peak(const placing *p, int n) {
  const graph_node *peak = &p->graph->nodes[n];
  if (peak->kind != NODE_PEAK || peak->over != dim_bit(p->m->loop) ||
      !dims_within(peak->dims, output_dims(p->graph->names)) ||
      __builtin_popcountll(p->readers[n]) != 1)
    return false;
  int reader = __builtin_ctzll(p->readers[n]);
  const graph_node *weights = &p->graph->nodes[reader];
  return weights->form && weights->form->op == OP_EXP && weights->form->args[0]->op == OP_SUB &&
         weights->operands[0] == peak->operands[0] && p->readers[reader] == p->accumulators;
}

/* The largest that repeats no heavy node. A schedule may leave any of its dims whole. */
static dim_set find_grid(const kernel_graph *g) {
  dim_set grid = output_dims(g->names);
  for (const graph_node *n = g->nodes; n < g->nodes + g->count; n++)
    grid &= n->is_heavy ? n->dims : grid;
  return grid;
}

static node_level level_of(const placing *p, int n, node_set ahead, node_set stepped) {
  const graph_node *own = &p->graph->nodes[n];
  if (p->readers[n] & ahead || own->over & p->m->grid ||
      (!dims_within(p->m->grid, own->dims) && !p->m->recomputes))
    return LEVEL_KERNEL;
  return own->dims & dim_bit(p->m->loop) && !(p->readers[n] & ~stepped) ? LEVEL_LOOP : LEVEL_BLOCK;
}

static bool place_in_blocks(const placing *p) {
  node_set ahead = 0, stepped = p->accumulators;
  int folds = 0;
  for (int n = p->graph->count - 1; n >= 0; n--) {
    node_level *level = &p->m->levels[n];
    if (*level == LEVEL_KERNEL)
      *level = p->accumulators >> n & 1 ? LEVEL_ACCUMULATOR : level_of(p, n, ahead, stepped);
    ahead |= *level == LEVEL_KERNEL ? node_bit(n) : 0;
    stepped |= *level == LEVEL_LOOP ? node_bit(n) : 0;
    if (p->graph->nodes[n].is_heavy && !(stepped >> n & 1))
      return false;
    folds += p->graph->nodes[n].over && stepped >> n & 1;
  }
  return folds > 1;
}

bool place_nodes(micrograph *m) {
  const kernel_graph *g = &m->graph;
  for (int n = 0; n < g->count; n++)
    m->levels[n] = g->nodes[n].kind == NODE_LEAF ? LEVEL_INPUT
                   : g->nodes[n].is_constant     ? LEVEL_FOLDED
                                                 : LEVEL_KERNEL;
  m->grid = 0;
  if (g->overflowed || m->form == FORM_KERNELS)
    return !g->overflowed;
  placing p = {m, g};
  graph_readers(g, p.readers);
  p.accumulators = find_sums(&p);
  if (!p.accumulators || !place_epilogue(&p))
    return false;
  for (int n = 0; n < g->count; n++)
    p.accumulators |= is_running_peak(&p, n) ? node_bit(n) : 0;
  m->grid = find_grid(g);
  return __builtin_popcountll(p.accumulators) <= MAX_TUPLE && (m->grid || m->form == FORM_SPREAD) &&
         place_in_blocks(&p);
}
