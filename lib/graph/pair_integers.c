/* Packs both factors of an i32 sum of products, if they are known to be small, two to a word. One
 * instruction then does two products, exactly, and the weights take half the room.
 *
 * A term's partner is the one half an axis on, so that packing reads whole vectors. */
#include "base/integer.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"

enum { TOO_LARGE = INT16_MAX + 1, MAX_STAGES_BACK = 4, MAX_NODES = 64, LEAST_TERMS = 4 };

typedef struct pairing {
  draft *draft;
  const program *original;
  const tensor_links *links;
  stage *stages;
  int stage_count;
} pairing;

/* A bound on the size of an integer, up to TOO_LARGE. */
static int64_t magnitude(const pairing *p, const expr *e, int stages_back) {
  if (ts_type_size(e->type) == 1)
    return UINT8_MAX;
  if (e->type != TS_I32)
    return TOO_LARGE;
  int first = e->op == OP_SELECT;
  switch (e->op) {
  case OP_CONSTANT: return min64(max64(e->integer, -e->integer), TOO_LARGE);
  case OP_CAST: return magnitude(p, e->args[0], stages_back);
  case OP_ADD:
  case OP_SUB:
  case OP_SELECT:
    return min64(magnitude(p, e->args[first], stages_back) +
                     magnitude(p, e->args[first + 1], stages_back),
                 TOO_LARGE);
  case OP_LOAD: {
    int producer = p->links[e->id].producer;
    const stage *s = producer < 0 ? NULL : &p->original->stages[producer];
    return s && !s->combiner && stages_back && s->values[0]->size <= MAX_NODES
               ? magnitude(p, s->values[0], stages_back - 1)
               : TOO_LARGE;
  }
  default: return TOO_LARGE;
  }
}

static const expr *load_in(const expr *factor) {
  return factor->op == OP_CAST ? factor->args[0] : factor;
}

/* The longest reduction axis that runs through a dimension of each factor, or -1. */
static int paired_axis(const pairing *p, const stage *s) {
  if (!stage_contracts(s) || s->values[0]->op != OP_MUL || s->values[0]->type != TS_I32)
    return -1;
  const expr *const *factors = s->values[0]->args;
  for (int side = 0; side < 2; side++)
    if (load_in(factors[side])->op != OP_LOAD ||
        magnitude(p, factors[side], MAX_STAGES_BACK) >= TOO_LARGE)
      return -1;
  int best = -1;
  for (int axis = s->space.rank; axis < stage_axis_count(s); axis++)
    if (stage_axis_extent(s, axis) >= (best < 0 ? LEAST_TERMS : stage_axis_extent(s, best)) &&
        dimension_along(p->original, s, load_in(factors[0]), axis) >= 0 &&
        dimension_along(p->original, s, load_in(factors[1]), axis) >= 0)
      best = axis;
  return best;
}

/* Adds the stage that packs a tensor, and gives the load of that. */
static const expr *pack(pairing *p, const expr *load, int dimension) {
  arena *a = p->draft->arena;
  tensor packed = p->draft->tensors[load->id];
  int64_t extent = packed.shape.extents[dimension], half = ceil_div(extent, 2);
  const expr *element = expr_element(a, load->type, (int)load->id, load->count);
  const expr *low = element->type == TS_I32 ? element : expr_cast(a, TS_I32, element);
  const expr *partner = expr_by(a, OP_ADD, expr_axis(a, dimension), half);
  const expr *high = expr_replace_variable(a, low, dimension, partner);
  if (extent % 2)
    high = expr_select(a, expr_by(a, OP_LT, partner, extent), high, expr_int(a, TS_I32, 0));
  const expr *word =
      expr_binary(a, OP_OR, expr_binary(a, OP_AND, low, expr_int(a, TS_I32, UINT16_MAX)),
                  expr_binary(a, OP_MUL, high, expr_int(a, TS_I32, UINT16_MAX + 1)));
  packed = (tensor){packed.name, ROLE_TEMPORARY, TS_I32, packed.shape, .source = packed.source};
  packed.shape.extents[dimension] = half;
  int result = draft_add_tensor(p->draft, packed);
  PUSH(a, p->stages, p->stage_count, (stage){1, {result}, {word}, packed.shape});
  return expr_load(a, TS_I32, result, load->count, load->args);
}

const program *pair_integers(arena *a, const program *original) {
  pairing p = {draft_create(a, original), original, link_tensors(a, original)};
  for (int i = 0; i < original->stage_count; i++) {
    stage s = original->stages[i];
    int axis = paired_axis(&p, &s);
    if (axis >= 0) {
      const expr *words[2];
      for (int side = 0; side < 2; side++) {
        const expr *load = load_in(s.values[0]->args[side]);
        words[side] = pack(&p, load, dimension_along(original, &s, load, axis));
      }
      s.values[0] = expr_binary(a, OP_PAIR_DOT, words[0], words[1]);
      s.reduction.extents[axis - s.space.rank] = ceil_div(stage_axis_extent(&s, axis), 2);
    }
    PUSH(a, p.stages, p.stage_count, s);
  }
  p.draft->program.stages = p.stages;
  p.draft->program.stage_count = p.stage_count;
  return &p.draft->program;
}
