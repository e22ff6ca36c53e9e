/* Gives the halves of a product for tensor cores their summed axis last, in whole vectors.
 *
 * Tensor cores outrun copies of single halves by far. So an axis such as an image's three channels
 * is padded with zeros, and an input that a window slides over is turned, once and beforehand. */
#include "base/integer.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"
#include "ir/scalar.h"
#include "search/gpu/product.h"

enum { VECTOR_HALVES = 8 };

/* Whether it is an input, perhaps padded, so that no earlier kernel chooses its order. */
static bool comes_from_caller(arena *a, const program *p, const tensor_links *links, int64_t t) {
  const stage *maker = links[t].producer < 0 ? NULL : &p->stages[links[t].producer];
  load_list loads = maker && !maker->combiner ? stage_loads(a, maker) : (load_list){0};
  return p->tensors[loads.count == 1 ? loads.items[0]->id : t].role == ROLE_INPUT;
}

/* The last axis that runs through both factors and that no window slides along; or -1. */
static int channel_axis(const program *p, const stage *s, const expr *const loads[2]) {
  for (int axis = stage_axis_count(s) - 1; axis >= s->space.rank; axis--)
    if (stage_axis_extent(s, axis) > 1 && dimension_along(p, s, loads[0], axis) >= 0 &&
        dimension_along(p, s, loads[1], axis) >= 0)
      return axis;
  return -1;
}

static const expr *aligned(draft *d, const expr *load, int dimension, int64_t padded) {
  arena *a = d->arena;
  shape old = d->tensors[load->id].shape;
  stage copy = {1, .space = {old.rank}};
  const expr *from[MAX_RANK], *to[MAX_RANK];
  for (int i = 0; i < old.rank; i++) {
    int place = i == dimension ? old.rank - 1 : i - (i > dimension);
    copy.space.extents[place] = i == dimension ? padded : old.extents[i];
    from[i] = expr_axis(a, place);
    to[place] = load->args[i];
  }
  copy.values[0] = expr_load(a, load->type, (int)load->id, old.rank, from);
  if (padded > old.extents[dimension])
    copy.values[0] = expr_select(a, expr_by(a, OP_LT, from[dimension], old.extents[dimension]),
                                 copy.values[0], expr_scalar(a, load->type, (scalar){0}));
  return expr_load(a, load->type, draft_add_step(d, (int)load->id, copy), old.rank, to);
}

static void align_stage(draft *d, const program *p, const tensor_links *links, stage *s) {
  arena *a = d->arena;
  if (!stage_contracts(s) || !is_matrix_product(s) || mma_word_terms(s->values[0]) != 2 ||
      !mma_kind_of(s->values[0], 0) || !sliding_axes(a, s))
    return;
  const expr *loads[] = {s->values[0]->args[0]->args[0], s->values[0]->args[1]->args[0]},
             *factors[2];
  int axis = loads[0]->op == OP_LOAD && loads[1]->op == OP_LOAD ? channel_axis(p, s, loads) : -1;
  if (axis < 0)
    return;
  int64_t extent = stage_axis_extent(s, axis);
  int64_t padded = min64(power_of_two_above(extent), round_up(extent, VECTOR_HALVES));
  for (int i = 0; i < 2; i++) {
    int dimension = dimension_along(p, s, loads[i], axis);
    bool turns = dimension + 1 < loads[i]->count && comes_from_caller(a, p, links, loads[i]->id);
    factors[i] = expr_cast(
        a, TS_F32, padded > extent || turns ? aligned(d, loads[i], dimension, padded) : loads[i]);
  }
  s->values[0] = expr_binary(a, OP_MUL, factors[0], factors[1]);
  s->reduction.extents[axis - s->space.rank] = padded;
}

const program *align_channels(arena *a, const program *p) {
  draft *d = draft_without_stages(a, p);
  const tensor_links *links = link_tensors(a, p);
  for (int i = 0; i < p->stage_count; i++) {
    stage s = p->stages[i];
    align_stage(d, p, links, &s);
    draft_add_stage(d, s);
  }
  return &d->program;
}
