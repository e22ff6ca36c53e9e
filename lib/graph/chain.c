/* Joins kernels of the greedy plan that pass each other large tensors, as attention's two products
 * or a convolution and the next do. Run band by band, such a tensor never leaves the cache. */
#include "base/integer.h"
#include "graph/groups.h"

/* A smaller tensor stays in the cache anyway. */
enum { LARGE_BYTES = 1 << 19, MAX_HEAVY_STAGES = 3 };

static int count_heavy(const stage_graph *g, const group *kernel) {
  int count = 0;
  for (int i = 0; i < kernel->count; i++)
    count += g->stages[kernel->members[i]].combiner && !folds_plainly(g, kernel->members[i]);
  return count;
}

/* The bytes that joining a kernel keeps in the cache. A light one, such as the maximum of a
 * softmax, stands in the way of what it reads. */
static int64_t bytes_at_stake(const stage_graph *g, const group *kernel, int t) {
  int64_t bytes = tensor_bytes(&g->tensors[t]);
  if (count_heavy(g, kernel))
    return bytes;
  for (int i = 0; i < kernel->count; i++)
    for (int n = 0; n < g->loads[kernel->members[i]].count; n++) {
      const tensor *read = &g->tensors[g->loads[kernel->members[i]].items[n]->id];
      bytes = tensor_is_computed(read) ? max64(bytes, tensor_bytes(read)) : bytes;
    }
  return bytes;
}

/* The kernel that is most worth joining, of those that only the chain needs; or null. */
static const group *next_link(const stage_graph *g, const group *kernels, const group *chain,
                              int segment) {
  const group *best = NULL;
  int64_t most = LARGE_BYTES - 1;
  for (int i = 0; i < chain->count; i++)
    for (int n = 0; n < g->loads[chain->members[i]].count; n++) {
      int t = (int)g->loads[chain->members[i]].items[n]->id, producer = g->links[t].producer;
      if (producer < 0 || group_has(chain, producer) || g->facts[t].segment != segment ||
          g->tensors[t].role == ROLE_OUTPUT || g->stages[producer].width > 1 ||
          is_needed_outside(g, chain, &g->stages[producer]))
        continue;
      int64_t bytes = bytes_at_stake(g, &kernels[producer], t);
      best = bytes > most ? &kernels[producer] : best;
      most = max64(most, bytes);
    }
  return best;
}

static void add_with_steps(const stage_graph *g, group *chain, int position) {
  chain->members[chain->count++] = position;
  for (int n = 0; n < g->loads[position].count; n++) {
    int64_t t = g->loads[position].items[n]->id;
    if (t >= g->original->tensor_count && !group_has(chain, g->facts[t].alternative))
      add_with_steps(g, chain, g->facts[t].alternative);
  }
}

/* Nothing else needs a scaled operand in a chain, so to scale the results always saves a pass. The
 * second form of a merged sum only loads. */
static group with_scales_postponed(const stage_graph *g, const group *chain) {
  enum { MOST_STEPS = 2 };
  group changed = {0};
  for (int i = 0; i < chain->count; i++) {
    int other = g->facts[g->stages[chain->members[i]].results[0]].alternative;
    if (other != NO_STAGE && g->stages[other].values[0]->op != OP_LOAD &&
        changed.count + chain->count - i + MOST_STEPS <= MAX_KERNEL_STAGES)
      add_with_steps(g, &changed, other);
    else
      changed.members[changed.count++] = chain->members[i];
  }
  return changed;
}

void grow_chains(const stage_graph *g, const group *kernels, int sink, group_visitor *visit,
                 void *data) {
  group chain = kernels[sink];
  int heavy = count_heavy(g, &chain), segment = g->facts[g->stages[sink].results[0]].segment;
  while (heavy && heavy < MAX_HEAVY_STAGES) {
    const group *link = next_link(g, kernels, &chain, segment);
    if (!link || chain.count + link->count > MAX_KERNEL_STAGES)
      return;
    for (int i = 0; i < link->count; i++)
      chain.members[chain.count++] = link->members[i];
    if (count_heavy(g, link)) {
      heavy++;
      group changed = with_scales_postponed(g, &chain);
      visit(&changed, data);
    }
  }
}
