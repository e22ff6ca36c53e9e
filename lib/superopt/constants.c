/* Computes the nodes that read only constants. They may be whole products of weights, which would
 * take the interpreter minutes. */
#include "superopt/emit.h"

typedef struct view {
  const float *data;
  int64_t strides[MAX_DIMS];
} view;

typedef struct folder {
  arena *arena; /* of the operands */
  const kernel_graph *graph;
  const program *base;
} folder;

static view leaf_view(const folder *f, const expr *form) {
  if (form->op == OP_CONSTANT)
    return (view){COPY_ARRAY(f->arena, float, &(float){(float)form->real}, 1)};
  const tensor *t = &f->base->tensors[form->id];
  view v = {t->data};
  int64_t stride = 1;
  for (int d = form->count - 1; d >= 0; stride *= t->shape.extents[d--])
    if (form->args[d]->op == OP_VARIABLE)
      v.strides[form->args[d]->id] += stride;
    else
      v.data += form->args[d]->integer * stride;
  return v;
}

/* One row of the result, which sums in doubles. */
typedef struct row {
  node_kind kind;
  view sides[2];
  const shape *extents;
  double *totals;
  int64_t length, strides[2];
} row;

static void add_term(const row *r, const float *x, const float *y) {
  int64_t across = r->strides[0], down = r->strides[1];
  if (r->kind == NODE_PRODUCT || r->kind == NODE_MUL)
    for (int64_t i = 0; i < r->length; i++)
      r->totals[i] += (double)x[i * across] * y[i * down];
  else
    for (int64_t i = 0; i < r->length; i++)
      r->totals[i] += r->kind == NODE_SUM   ? x[i * across]
                      : r->kind == NODE_ADD ? (double)x[i * across] + y[i * down]
                                            : (double)x[i * across] / y[i * down];
}

static void add_terms(const row *r, dim_set over, const float *x, const float *y) {
  if (!over) {
    add_term(r, x, y);
    return;
  }
  int d = __builtin_ctz(over);
  for (int64_t i = 0; i < r->extents->extents[d]; i++)
    add_terms(r, over & (over - 1), x + i * r->sides[0].strides[d], y + i * r->sides[1].strides[d]);
}

static view compute(arena *a, const folder *f, int node) {
  const graph_node *n = &f->graph->nodes[node];
  if (n->kind == NODE_LEAF)
    return leaf_view(f, n->form);
  row r = {n->kind,
           {compute(f->arena, f, n->operands[0]), compute(f->arena, f, n->operands[n->count - 1])},
           &f->graph->names->dims,
           .length = 1};
  int order[MAX_DIMS], rank = order_dims(f->graph->names, n->dims, order);
  view result = {0};
  int64_t count = 1;
  for (int i = rank - 1; i >= 0; count *= r.extents->extents[order[i--]])
    result.strides[order[i]] = count;
  for (int side = 0; rank && side < 2; side++) {
    r.length = r.extents->extents[order[rank - 1]];
    r.strides[side] = r.sides[side].strides[order[rank - 1]];
  }
  r.totals = NEW_ARRAY(f->arena, double, r.length);
  float *elements = NEW_ARRAY(a, float, count);
  for (int64_t start = 0; start < count; start += r.length) {
    const float *sides[] = {r.sides[0].data, r.sides[1].data};
    for (int i = 0; i < rank; i++)
      for (int side = 0, d = order[i]; side < 2; side++)
        sides[side] += start / result.strides[d] % r.extents->extents[d] * r.sides[side].strides[d];
    add_terms(&r, n->over, sides[0], sides[1]);
    for (int64_t i = 0; i < r.length; i++) {
      elements[start + i] = (float)r.totals[i];
      r.totals[i] = 0;
    }
  }
  result.data = elements;
  return result;
}

const float *fold_node(arena *a, const kernel_graph *g, const program *base, int node) {
  folder f = {arena_child(a), g, base};
  const float *elements = compute(a, &f, node).data;
  arena_release(f.arena);
  return elements;
}
