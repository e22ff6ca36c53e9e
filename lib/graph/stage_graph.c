/* Builds the graph of stages, and cuts it into segments that are planned one by one. */
#include "base/integer.h"
#include "graph/groups.h"

/* In kernels of the greedy plan. Bounded segments keep planning linear in a graph's length. */
enum { SHORTEST_SEGMENT = 24, LONGEST_SEGMENT = 64 };
/* Between the results of two stages there is room for the tensors of an alternative. */
enum { RANKS_PER_STAGE = 4 };

static int add_tensor(arena *a, stage_graph *g, tensor t, graph_tensor facts, tensor_links linked) {
  int count = g->tensor_count, link_count = count;
  tensor_links *links = (tensor_links *)g->links;
  PUSH(a, links, link_count, linked);
  PUSH(a, g->facts, count, facts);
  PUSH(a, g->tensors, g->tensor_count, t);
  g->links = links;
  return g->tensor_count - 1;
}

int stage_graph_add_tensor(arena *a, stage_graph *g, tensor t, graph_tensor facts) {
  return add_tensor(a, g, t, facts, (tensor_links){NO_STAGE});
}

int stage_graph_add_stage(arena *a, stage_graph *g, stage s) {
  int count = g->stage_count;
  PUSH(a, g->loads, count, stage_loads(a, &s));
  PUSH(a, g->stages, g->stage_count, s);
  return g->stage_count - 1;
}

int stage_graph_add_step(arena *a, stage_graph *g, int model, stage s, int before, int distance) {
  tensor t = g->tensors[model];
  t.role = ROLE_TEMPORARY;
  t.shape = s.space;
  graph_tensor facts = {.rank = g->facts[before].rank - distance, .moved = g->facts[model].moved};
  s.results[0] = stage_graph_add_tensor(a, g, t, facts);
  g->facts[s.results[0]].alternative = stage_graph_add_stage(a, g, s);
  return s.results[0];
}

stage_graph *stage_graph_create(arena *a, const program *p, const int *sinks) {
  stage_graph *g = NEW(a, stage_graph);
  *g = (stage_graph){p, .sinks = sinks};
  const tensor_links *links = link_tensors(a, p);
  const moved_set *moved = prefer_layouts(a, p);
  for (int t = 0; t < p->tensor_count; t++) {
    int producer = links[t].producer;
    graph_tensor facts = {NO_STAGE, RANKS_PER_STAGE * (producer + 1), moved[t],
                          .is_stored = producer >= 0 && sinks[producer] == producer};
    add_tensor(a, g, p->tensors[t], facts, links[t]);
  }
  for (int s = 0; s < p->stage_count; s++)
    stage_graph_add_stage(a, g, p->stages[s]);
  return g;
}

/* For each original stage, the number of its greedy kernel. The count comes after the last. */
static const int *number_kernels(arena *a, const stage_graph *g) {
  int stages = g->original->stage_count, *kernels = NEW_ARRAY(a, int, stages + 1);
  for (int s = 0; s < stages; s++)
    if (g->sinks[s] == s)
      kernels[s] = kernels[stages]++;
  for (int s = 0; s < stages; s++)
    kernels[s] = kernels[g->sinks[s]];
  return kernels;
}

/* For each kernel, the stored tensors that are alive just before it. */
static const int *count_crossings(arena *a, const stage_graph *g, const int *kernels, int count) {
  int *crossings = NEW_ARRAY(a, int, count + 1);
  for (int t = 0; t < g->original->tensor_count; t++) {
    if (!g->facts[t].is_stored)
      continue;
    int first = kernels[g->links[t].producer], last = first;
    for (int i = 0; i < g->links[t].reader_count; i++)
      last = (int)max64(last, kernels[g->links[t].readers[i]]);
    crossings[first + 1]++;
    crossings[last + 1]--;
  }
  for (int k = 1; k < count; k++)
    crossings[k] += crossings[k - 1];
  return crossings;
}

/* For each kernel, its segment. */
static const int *cut_segments(arena *a, stage_graph *g, const int *crossings, int count) {
  int *segments = NEW_ARRAY(a, int, count);
  for (int start = 0, end; start < count; start = end) {
    end = count - start > LONGEST_SEGMENT ? start + SHORTEST_SEGMENT : count;
    for (int k = end + 1; k < count && k <= start + LONGEST_SEGMENT; k++)
      end = crossings[k] < crossings[end] ? k : end;
    for (int k = start; k < end; k++)
      segments[k] = g->segment_count;
    g->segment_count++;
  }
  return segments;
}

/* To store what one elementwise stage alone reads, element by element, never pays. */
static void note_reads(stage_graph *g, int position, int *last_readers) {
  const stage *s = &g->stages[position];
  for (int i = 0; i < g->loads[position].count; i++) {
    const expr *load = g->loads[position].items[i];
    graph_tensor *read = &g->facts[load->id];
    read->may_be_stored |= s->combiner || !load_is_in_place(load, &g->tensors[load->id].shape, s) ||
                           (last_readers[load->id] && last_readers[load->id] != position + 1);
    read->is_exported |= read->segment != g->facts[s->results[0]].segment;
    last_readers[load->id] = position + 1;
  }
}

void stage_graph_finish(arena *a, stage_graph *g) {
  int originals = g->original->stage_count;
  const int *kernels = number_kernels(a, g);
  const int *segments =
      cut_segments(a, g, count_crossings(a, g, kernels, kernels[originals]), kernels[originals]);
  for (int t = 0; t < g->tensor_count; t++) {
    graph_tensor *facts = &g->facts[t];
    if (!tensor_is_computed(&g->tensors[t]))
      continue;
    int position = (int)ceil_div(facts->rank, RANKS_PER_STAGE) - 1;
    facts->segment = segments[kernels[position]];
    facts->is_exported = g->tensors[t].role == ROLE_OUTPUT;
    facts->may_be_stored = facts->is_stored || g->stages[position].width > 1;
  }
  int *last_readers = NEW_ARRAY(a, int, g->tensor_count);
  for (int s = 0; s < g->stage_count; s++)
    note_reads(g, s, last_readers);
}
