/* Gives the groups of a convolution an axis of their own, so that each is a product of matrices. */
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"
#include "ir/linear.h"
#include "search/gpu/product.h"

static void note_quotient(const expr *e, void *found) {
  if (expr_is_by_constant(e, OP_FLOOR_DIV) && e->args[0]->op == OP_VARIABLE)
    *(const expr **)found = e;
}

/* The stage with a space axis as two, of which the inner has `size` values. */
static stage with_axis_split(arena *a, stage s, int axis, int64_t size) {
  const expr *axes[MAX_AXES];
  for (int d = 0; d < stage_axis_count(&s); d++)
    axes[d] = expr_axis(a, d + (d > axis));
  axes[axis] = expr_scale_add(a, axes[axis], size, expr_axis(a, axis + 1));
  const expr *value = expr_substitute(a, s.values[0], stage_axis_count(&s), axes);
  for (int d = s.space.rank++; d > axis; d--)
    s.space.extents[d] = s.space.extents[d - 1];
  s.space.extents[axis] /= size;
  s.space.extents[axis + 1] = size;
  s.values[0] = simplify(a, assume_stage_axes(a, &s), value);
  return s;
}

/* The element of a split tensor that was at these indices. */
static const expr *joined(arena *a, const expr *whole, int split, int dimension, int64_t size) {
  const expr *indices[MAX_RANK];
  for (int d = 0; d < whole->count; d++)
    indices[d + (d > dimension)] = whole->args[d];
  indices[dimension] = expr_by(a, OP_FLOOR_DIV, whole->args[dimension], size);
  indices[dimension + 1] = expr_by(a, OP_FLOOR_MOD, whole->args[dimension], size);
  return expr_load(a, whole->type, split, whole->count + 1, indices);
}

/* The weights are split too, so that their indices stay plain. */
static void split_stage(draft *d, const program *p, stage *s) {
  arena *a = d->arena;
  const expr *quotient = NULL, *factors[2];
  expr_visit(s->values[0], note_quotient, &quotient);
  if (!quotient || quotient->args[0]->id >= s->space.rank || s->space.rank == MAX_RANK)
    return;
  int axis = (int)quotient->args[0]->id;
  int64_t size = quotient->args[1]->integer;
  if (size < MMA_COLUMNS || s->space.extents[axis] % size)
    return;
  stage sum = with_axis_split(a, *s, axis, size);
  if (!is_matrix_product(&sum))
    return;
  for (int i = 0; i < 2; i++) {
    factors[i] = s->values[0]->args[i];
    const expr *load = factors[i]->op == OP_CAST ? factors[i]->args[0] : factors[i];
    int dimension = load->op == OP_LOAD ? dimension_along(p, s, load, axis) : -1;
    if (dimension < 0 || load->count == MAX_RANK || p->tensors[load->id].role != ROLE_CONSTANT)
      continue;
    stage copy = {1, .values = {expr_element(a, load->type, (int)load->id, load->count)},
                  p->tensors[load->id].shape};
    int weights = draft_add_step(d, (int)load->id, with_axis_split(a, copy, dimension, size));
    const expr *element = joined(a, load, weights, dimension, size);
    factors[i] = load == factors[i] ? element : expr_cast(a, factors[i]->type, element);
  }
  s->values[0] = expr_binary(a, s->values[0]->op, factors[0], factors[1]);
  int sums = draft_add_step(d, s->results[0], with_axis_split(a, *s, axis, size));
  *s = (stage){1, {s->results[0]}, {joined(a, stage_element(a, s), sums, axis, size)}, s->space};
}

const program *split_groups(arena *a, const program *p) {
  draft *d = draft_without_stages(a, p);
  for (int i = 0; i < p->stage_count; i++) {
    stage s = p->stages[i];
    if (stage_contracts(&s) && !is_matrix_product(&s))
      split_stage(d, p, &s);
    draft_add_stage(d, s);
  }
  return &d->program;
}
