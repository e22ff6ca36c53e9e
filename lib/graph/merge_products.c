/* Joins the weights of sums that differ in nothing else, such as attention's three projections. One
 * wider sum then reads their operand once, and narrow ones fill its vectors together. */
#include "graph/groups.h"
#include "graph/weighted_sum.h"

#include <string.h>

/* Larger weights take long enough to read that nothing is gained by copying them. */
enum { MAX_WEIGHT_BYTES = 4 << 20 };

typedef struct siblings {
  const stage **stages;
  weighted_sum first;
  int count;
  int64_t channels;
} siblings;

static bool equal_but_along(shape x, const shape *y, int dimension) {
  x.extents[dimension] = y->extents[dimension];
  return shape_equal(&x, y);
}

static bool is_mergeable(const stage_graph *g, const stage *s, weighted_sum sum) {
  if (sum.channel < 0 || expr_uses(sum.other, sum.channel) || !g->tensors[sum.weights->id].data ||
      g->facts[s->results[0]].alternative != NO_STAGE || weights_are_codes(s, sum))
    return false;
  for (int d = 0; d < sum.weights->count; d++)
    if (d != sum.dimension && expr_uses(sum.weights->args[d], sum.channel))
      return false;
  int64_t bytes = tensor_bytes(&g->tensors[sum.weights->id]);
  return bytes > 0 && bytes <= MAX_WEIGHT_BYTES;
}

static bool is_sibling(const stage_graph *g, const siblings *found, const stage *s,
                       weighted_sum sum) {
  const stage *first = found->stages[0];
  bool alike = s->values[0]->op == first->values[0]->op && sum.channel == found->first.channel &&
               sum.dimension == found->first.dimension &&
               expr_equal(sum.other, found->first.other) &&
               shape_equal(&s->reduction, &first->reduction) &&
               equal_but_along(s->space, &first->space, sum.channel) &&
               equal_but_along(g->tensors[sum.weights->id].shape,
                               &g->tensors[found->first.weights->id].shape, sum.dimension);
  for (int d = 0; alike && d < sum.weights->count; d++)
    alike = expr_equal(sum.weights->args[d], found->first.weights->args[d]);
  return alike;
}

/* The first reader that can be merged, and the later ones that are like it. */
static siblings find_siblings(arena *a, const stage_graph *g, const tensor_links *links) {
  siblings found = {0};
  for (int i = 0; i < links->reader_count; i++) {
    const stage *s = &g->original->stages[links->readers[i]];
    weighted_sum sum = match_weighted_sum(g->original, s);
    if (!is_mergeable(g, s, sum) || (found.count && !is_sibling(g, &found, s, sum)))
      continue;
    found.first = found.count ? found.first : sum;
    found.channels += s->space.extents[sum.channel];
    PUSH(a, found.stages, found.count, s);
  }
  return found;
}

static int join_weights(arena *a, stage_graph *g, const siblings *found) {
  tensor joined = g->tensors[found->first.weights->id];
  joined.shape.extents[found->first.dimension] = found->channels;
  int64_t runs = 1;
  for (int d = 0; d < found->first.dimension; d++)
    runs *= joined.shape.extents[d];
  char *data = arena_alloc(a, (size_t)tensor_bytes(&joined), 1);
  for (int64_t i = 0, start = 0, stride = tensor_bytes(&joined) / runs; i < found->count; i++) {
    const tensor *part = &g->tensors[match_weighted_sum(g->original, found->stages[i]).weights->id];
    int64_t length = tensor_bytes(part) / runs;
    for (int64_t run = 0; run < runs; run++)
      memcpy(data + run * stride + start, (const char *)part->data + run * length, (size_t)length);
    start += length;
  }
  joined.data = data;
  return stage_graph_add_tensor(a, g, joined, (graph_tensor){NO_STAGE});
}

static void offer_merged(arena *a, stage_graph *g, const siblings *found) {
  const expr *weights = found->first.weights;
  int channel = found->first.channel;
  stage sum = *found->stages[0];
  sum.space.extents[channel] = found->channels;
  sum.values[0] = expr_binary(
      a, sum.values[0]->op, found->first.other,
      expr_load(a, weights->type, join_weights(a, g, found), weights->count, weights->args));
  sum.results[0] = stage_graph_add_step(a, g, sum.results[0], sum, sum.results[0], 3);
  for (int64_t i = 0, start = 0; i < found->count; i++) {
    const stage *s = found->stages[i];
    const expr *part = expr_replace_variable(a, stage_element(a, &sum), channel,
                                             expr_by(a, OP_ADD, expr_axis(a, channel), start));
    int slice = stage_graph_add_stage(a, g, (stage){1, {s->results[0]}, {part}, s->space});
    g->facts[s->results[0]].alternative = slice;
    start += s->space.extents[channel];
  }
}

void merge_products(arena *a, stage_graph *g) {
  for (int t = 0; t < g->original->tensor_count; t++) {
    siblings found = find_siblings(a, g, &g->links[t]);
    if (found.count > 1)
      offer_merged(a, g, &found);
  }
}
