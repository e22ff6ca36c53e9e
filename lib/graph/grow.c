/* Grows candidate kernels backwards from a stage. Each tensor that the group reads, latest first,
 * either is left to another kernel or has its stage taken in, even if other kernels need that too.
 *
 * A group has one reduction with its epilogue, or else any reductions that keep to their rows. */
#include "graph/groups.h"
#include "graph/weighted_sum.h"

/* For one sink. The largest groups are found first. */
enum { MAX_GROUPS = 24, MAX_STEPS = 4096 };

typedef struct growth {
  const stage_graph *graph;
  group_visitor *visit;
  void *data;
  int segment, groups_left, steps_left;
} growth;

static bool makes(const stage *s, int64_t t) {
  for (int i = 0; i < s->width; i++)
    if (s->results[i] == t)
      return true;
  return false;
}

/* ---- What may share a kernel ---- */

bool folds_plainly(const stage_graph *g, int position) {
  for (int i = 0; i < g->loads[position].count; i++) {
    const expr *load = g->loads[position].items[i];
    for (int d = 0; d < load->count; d++)
      if (load->args[d]->count && load->args[d]->last_variable >= g->stages[position].space.rank)
        return false;
  }
  return !stage_contracts(&g->stages[position]);
}

static bool keeps_to_rows(const stage_graph *g, const group *found) {
  for (int i = 0; i < found->count; i++) {
    const stage *producer = &g->stages[found->members[i]];
    if (producer->combiner && !folds_plainly(g, found->members[i]))
      return false;
    for (int j = 0; j < i; j++)
      if (!stage_shared_rows(&g->stages[found->members[j]], producer))
        return false;
  }
  return true;
}

bool is_needed_outside(const stage_graph *g, const group *found, const stage *s) {
  for (int i = 0; i < s->width; i++) {
    const tensor_links *links = &g->links[s->results[i]];
    for (int r = 0; r < links->reader_count; r++)
      if (!group_has(found, links->readers[r]))
        return true;
  }
  return false;
}

/* Whether the members that depend on the last take its results element by element. A contraction is
 * never worth repeating, so they must also be all that needs it. */
static bool is_epilogue(const stage_graph *g, const group *found) {
  bool depends[MAX_KERNEL_STAGES] = {0};
  int last = found->count - 1;
  bool repeatable = !stage_contracts(&g->stages[found->members[last]]);
  depends[last] = true;
  for (int i = last; i > 0; i--) {
    const stage *producer = &g->stages[found->members[i]];
    if (depends[i] && !repeatable && is_needed_outside(g, found, producer))
      return false;
    for (int j = 0; depends[i] && j < i; j++) {
      const load_list *loads = &g->loads[found->members[j]];
      for (int n = 0; n < loads->count; n++) {
        if (!makes(producer, loads->items[n]->id))
          continue;
        if (!load_is_permuted(loads->items[n], &producer->space, &g->stages[found->members[j]]))
          return false;
        depends[j] = true;
      }
    }
  }
  return true;
}

static int count_reductions(const stage_graph *g, const group *found) {
  int count = 0;
  for (int i = 0; i < found->count; i++)
    count += g->stages[found->members[i]].combiner != NULL;
  return count;
}

/* The group without its last member is known to be allowed. */
static bool is_allowed(const stage_graph *g, const group *found) {
  int reductions = count_reductions(g, found);
  if (!g->stages[found->members[found->count - 1]].combiner)
    return reductions < 2 || keeps_to_rows(g, found);
  return (reductions == 1 && is_epilogue(g, found)) || keeps_to_rows(g, found);
}

/* ---- The search ---- */

/* The computed tensor of the highest rank below the limit that the group reads, or -1. */
static int next_read(const stage_graph *g, const group *found, int limit) {
  int best = -1;
  for (int i = 0; i < found->count; i++) {
    const load_list *loads = &g->loads[found->members[i]];
    for (int n = 0; n < loads->count; n++) {
      int t = (int)loads->items[n]->id, rank = g->facts[t].rank;
      if (rank > 0 && rank < limit && (best < 0 || rank > g->facts[best].rank))
        best = t;
    }
  }
  return best;
}

static void grow(growth *w, group *found, int limit) {
  const stage_graph *g = w->graph;
  if (w->groups_left <= 0 || w->steps_left-- <= 0)
    return;
  int t = next_read(g, found, limit);
  if (t < 0) {
    w->groups_left--;
    w->visit(found, w->data);
    return;
  }
  const graph_tensor *facts = &g->facts[t];
  const int producers[] = {g->links[t].producer, facts->alternative};
  bool may_join = facts->segment == w->segment && g->tensors[t].role != ROLE_OUTPUT;
  for (int i = 0; i < COUNT_OF(producers) && may_join && found->count < MAX_KERNEL_STAGES; i++) {
    if (producers[i] == NO_STAGE)
      continue;
    found->members[found->count++] = producers[i];
    if (is_allowed(g, found))
      grow(w, found, facts->rank);
    found->count--;
  }
  if (facts->segment == w->segment ? facts->may_be_stored : facts->is_stored)
    grow(w, found, facts->rank);
}

void grow_groups(const stage_graph *g, int sink, group_visitor *visit, void *data) {
  const graph_tensor *result = &g->facts[g->stages[sink].results[0]];
  growth w = {g, visit, data, result->segment, MAX_GROUPS, MAX_STEPS};
  grow(&w, &(group){1, {sink}}, result->rank);
}
