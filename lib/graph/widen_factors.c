/* Decides where the narrow factors of a sum of f32 products become f32.
 *
 * Weights stay as they are stored, in halves or in codes, and the sum widens them in registers, so
 * they take less room and less time to read. Other factors are widened once, before the sum. So are
 * the weights of a sliding window, which are read many times, and which Winograd's forms need. */
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"
#include "lower/warps.h"

enum { MAX_STAGES_BACK = 3 };

typedef struct widener {
  draft *draft;
  const program *original;
  const tensor_links *links;
  const bool *fixed;
} widener;

typedef struct decoding {
  const widener *widener;
  int64_t elements; /* of the weights */
  int stages_back;
  /* Of the tensors about that large: whether it reads a narrow one plainly, and any other. */
  bool reads_narrow, reads_other;
} decoding;

/* Smaller tensors, such as scales, are left to be folded. Several codes may share a byte. */
static const expr *decode(arena *a, const expr *e, void *data) {
  enum { MOST_CODES = 4 };
  decoding *d = data;
  if (e->op != OP_LOAD)
    return expr_map_operands(a, e, decode, data);
  const tensor *t = &d->widener->original->tensors[e->id];
  if (shape_elements(&t->shape) * MOST_CODES < d->elements)
    return e;
  const expr *formula = ts_type_size(e->type) > 1 && d->stages_back
                            ? formula_of_load(a, d->widener->original, d->widener->links, e)
                            : NULL;
  if (formula) {
    d->stages_back--;
    return decode(a, formula, data);
  }
  if (ts_type_size(e->type) < sizeof(float) && load_is_plain(e))
    d->reads_narrow = true;
  else
    d->reads_other = true;
  return e;
}

static const expr *widen_factor(const widener *w, const stage *s, const expr *factor) {
  arena *a = w->draft->arena;
  const expr *load = factor->op == OP_CAST ? factor->args[0] : factor;
  if (load->op != OP_LOAD)
    return factor;
  int t = (int)load->id;
  shape extents = w->original->tensors[t].shape;
  if (w->fixed[t] && !sliding_axes(a, s)) {
    decoding d = {w, shape_elements(&extents), MAX_STAGES_BACK};
    const expr *decoded = decode(a, factor, &d);
    if (d.reads_narrow && !d.reads_other)
      return decoded;
  }
  if (load == factor)
    return factor;
  const expr *value = expr_cast(a, TS_F32, expr_element(a, load->type, t, load->count));
  t = draft_add_step(w->draft, t, (stage){1, .values = {value}, extents});
  return expr_load(a, TS_F32, t, load->count, load->args);
}

static const program *widen(arena *a, const program *p, bool keeps_pairs) {
  widener w = {draft_without_stages(a, p), p, link_tensors(a, p), find_fixed(a, p)};
  for (int i = 0; i < p->stage_count; i++) {
    stage s = p->stages[i];
    if (stage_contracts_numbers(&s) && s.values[0]->type == TS_F32 &&
        shape_elements(&s.reduction) && !(keeps_pairs && mma_kind_of(s.values[0], 0))) {
      const expr *first = widen_factor(&w, &s, s.values[0]->args[0]);
      s.values[0] = expr_binary(a, OP_MUL, first, widen_factor(&w, &s, s.values[0]->args[1]));
    }
    draft_add_stage(w.draft, s);
  }
  return &w.draft->program;
}

const program *widen_factors(arena *a, const program *p) { return widen(a, p, false); }

const program *widen_lone_factors(arena *a, const program *p) { return widen(a, p, true); }
