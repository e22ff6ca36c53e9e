/* Recognises the matrix products that ONNX Runtime has flattened. */
#include "products.h"

static const char FLATTENED_NAME[] = "gemm_input_reshape_arg";

static bool is_operator(const node *n, const char *operation) {
  return n && !*n->domain && !strcmp(n->operation, operation);
}

/* To Reshape, an extent of 0 means something else. */
static bool has_one_shape(const value *v) {
  for (int d = 0; d < v->rank; d++)
    if (v->extents[d].size <= 0 || v->extents[d].range)
      return false;
  return true;
}

static bool has_rows_of(const value *v, int64_t length) {
  return v->rank > 2 && has_one_shape(v) && v->extents[v->rank - 1].size == length;
}

/* Either Reshape may have been merged with one of the model's own, and lost the batch's shape. */
static const value *find_batch(const graph *g, const node *gemm, const extent *weights) {
  const node *before = gemm->inputs.items[0]->maker;
  if (is_operator(before, "Reshape") && has_rows_of(before->inputs.items[0], weights[0].size))
    return before->inputs.items[0];
  for (const node *after = gemm + 1; after < g->nodes + g->node_count; after++)
    if (is_operator(after, "Reshape") && after->inputs.items[0] == gemm->outputs.items[0] &&
        has_rows_of(after->outputs.items[0], weights[1].size))
      return after->outputs.items[0];
  return NULL;
}

int64_t *unflattened_shape(scope *s, const graph *g, const node *n, size_t *rank) {
  if (!is_operator(n, "Gemm") || n->needs.count != 3)
    return NULL;
  const value *x = n->inputs.items[0], *w = n->inputs.items[1], *bias = n->inputs.items[2];
  if (strncmp(x->name, FLATTENED_NAME, strlen(FLATTENED_NAME)) != 0 || w->rank != 2 ||
      !has_one_shape(w) || bias->rank != 1)
    return NULL;
  const value *batch = find_batch(g, n, w->extents);
  if (!batch)
    return NULL;
  *rank = (size_t)batch->rank;
  int64_t *shape = NEW(s, int64_t, *rank);
  for (int d = 0; d < batch->rank; d++)
    shape[d] = d + 1 < batch->rank ? batch->extents[d].size : w->extents[0].size;
  return shape;
}
