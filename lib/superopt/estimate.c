/* Ranks µGraphs by their arithmetic, traffic and launches, without scheduling them. The few that
 * are offered then get the estimates and the races of any other kernel. */
#include "superopt/micrograph.h"

#include <math.h>

/* Cycles of one CPU core, or of a GPU that is scaled to the same arithmetic. */
static const double PRODUCT_CYCLES = 1.0 / 32, PLAIN_CYCLES = 1.0 / 8, FUNCTION_CYCLES = 1.0 / 2;
static const double CACHED_CYCLES = 1.0 / 32, FETCHED_CYCLES = 1.0 / 8; /* for a byte */
/* Of all that is folded, which takes about a second. */
static const double MOST_FOLDED_TERMS = 1.1e9;

typedef struct machine {
  double launch_cycles;
  double tile;         /* about what a block takes along a dim */
  double busy_blocks;  /* with so many, the loop need not be spread */
  double long_loop;    /* nor can a shorter one be */
  double cached_bytes; /* of a tensor that stays near from one stage to the next */
  double block_bytes;
} machine;

static machine machine_of(const target *t) {
  double near = (double)t->cache_bytes[target_is_gpu(t) ? 0 : 1];
  return target_is_gpu(t) ? (machine){2e6, 32, t->cores, 128, 0, near}
                          : (machine){2e3, 128, 16, 512, near / 2, near};
}

typedef struct estimator {
  const micrograph *m;
  const shape *extents;
  machine machine;
  double element_bytes;
  node_set readers[MAX_NODES];
} estimator;

static double count_blocks(const estimator *e, dim_set dims) {
  const kernel_graph *g = &e->m->graph;
  dim_set batch = dims;
  for (const graph_node *n = g->nodes; n < g->nodes + g->count; n++)
    if (n->is_heavy)
      batch &= g->nodes[n->operands[0]].dims & g->nodes[n->operands[1]].dims;
  double blocks = dims_elements(e->extents, batch);
  for (int d = 0; d < e->extents->rank; d++)
    if (dims & ~batch & dim_bit(d))
      blocks *= ceil((double)e->extents->extents[d] / e->machine.tile);
  return blocks;
}

static double arithmetic_cycles(const estimator *e, const graph_node *n, node_level level) {
  bool is_slow = n->kind == NODE_DIV || (n->form && expr_has_function(n->form));
  double each = n->is_heavy ? PRODUCT_CYCLES : is_slow ? FUNCTION_CYCLES : PLAIN_CYCLES;
  double repeats = level > LEVEL_KERNEL ? count_blocks(e, e->m->grid & ~n->dims) : 1;
  return each * repeats * dims_elements(e->extents, n->dims | n->over);
}

/* A node that one other reads element by element is fused into that. */
static bool is_stored(const estimator *e, int n) {
  const graph_node *nodes = e->m->graph.nodes;
  if (__builtin_popcountll(e->readers[n]) != 1)
    return true;
  const graph_node *reader = &nodes[__builtin_ctzll(e->readers[n])];
  return reader->is_heavy || (reader->dims | reader->over) != nodes[n].dims;
}

/* The nodes of a block read a tensor once between them. */
static double traffic_cycles(const estimator *e, int n) {
  const micrograph *m = e->m;
  bool is_written = m->levels[n] >= LEVEL_KERNEL, blocks_read = false;
  if (e->readers[n] && is_written && (m->levels[n] > LEVEL_KERNEL || !is_stored(e, n)))
    return 0;
  int passes = is_written;
  for (node_set rest = e->readers[n]; rest; rest &= rest - 1) {
    passes += m->levels[__builtin_ctzll(rest)] == LEVEL_KERNEL;
    blocks_read |= m->levels[__builtin_ctzll(rest)] > LEVEL_KERNEL;
  }
  double bytes = dims_elements(e->extents, m->graph.nodes[n].dims) * e->element_bytes;
  return is_written * e->machine.launch_cycles +
         (passes + blocks_read) * bytes *
             (bytes <= e->machine.cached_bytes ? CACHED_CYCLES : FETCHED_CYCLES);
}

/* Whether the smallest block fits in its memory, and spreading the loop is of any use. */
static bool suits_machine(const estimator *e) {
  enum { LEAST_STEP = 16 };
  const micrograph *m = e->m;
  double kept = 0, folded = 0;
  for (int n = 0; n < m->graph.count; n++) {
    const graph_node *own = &m->graph.nodes[n];
    dim_set whole = own->dims & ~m->grid;
    if (m->levels[n] == LEVEL_FOLDED)
      folded += dims_elements(e->extents, own->dims | own->over);
    else if (m->levels[n] == LEVEL_LOOP)
      kept += LEAST_STEP * dims_elements(e->extents, whole & ~dim_bit(m->loop));
    else if (m->levels[n] == LEVEL_BLOCK || m->levels[n] == LEVEL_ACCUMULATOR)
      kept += dims_elements(e->extents, whole);
  }
  return folded <= MOST_FOLDED_TERMS && kept * e->element_bytes <= e->machine.block_bytes &&
         (m->form != FORM_SPREAD || (count_blocks(e, m->grid) < e->machine.busy_blocks &&
                                     (double)e->extents->extents[m->loop] >= e->machine.long_loop));
}

double micrograph_cycles(const micrograph *m, const target *t) {
  const naming *names = m->graph.names;
  estimator e = {m, &names->dims, machine_of(t), (double)ts_type_size(names->type)};
  if (!suits_machine(&e))
    return INFINITY;
  graph_readers(&m->graph, e.readers);
  double cycles = 0;
  for (int n = 0; n < m->graph.count; n++) {
    if (m->levels[n] >= LEVEL_KERNEL)
      cycles += arithmetic_cycles(&e, &m->graph.nodes[n], m->levels[n]);
    cycles += traffic_cycles(&e, n);
  }
  return cycles;
}
