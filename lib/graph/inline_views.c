/* Makes views (reshapes, transposes, slices and copies) vanish into their readers' indices. */
#include "base/integer.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"

typedef struct inlining {
  const expr **views; /* for each tensor, the one load that defines it, or null */
  const stage *reader;
  const facts *known; /* about the reader's axes */
} inlining;

static bool is_view(const stage *s) { return !s->combiner && s->values[0]->op == OP_LOAD; }

static bool is_affine_step(const expr *e) {
  if (e->op == OP_MUL)
    return e->args[0]->op == OP_CONSTANT || e->args[1]->op == OP_CONSTANT;
  return e->count == 0 || e->op == OP_ADD || e->op == OP_SUB || e->op == OP_NEG;
}

/* Affine indices cost nothing in a loop. Divisions and the like are paid for at every element. */
static int64_t index_cost(const expr *e) {
  int64_t cost = 0;
  for (int i = 0; i < e->count; i++)
    cost += !is_affine_step(e->args[i]) + index_cost(e->args[i]);
  return cost;
}

/* A view of a view may cost as much as either did, since it saves a whole copy. */
static const expr *inline_load(arena *a, const expr *e, void *data) {
  const inlining *n = data;
  const expr *view = e->op == OP_LOAD ? n->views[e->id] : NULL;
  if (!view)
    return e;
  const expr *through = simplify(a, n->known, expr_substitute(a, view, e->count, e->args));
  int64_t allowed = max64(index_cost(e), is_view(n->reader) ? index_cost(view) : 0);
  bool hinders = stage_contracts(n->reader) && load_joins_axes(through, n->reader);
  return index_cost(through) <= allowed && !hinders ? through : e;
}

static const expr *inline_value(arena *a, const expr *value, void *data) {
  return expr_rewrite(a, value, inline_load, data);
}

const program *inline_views(arena *a, const program *p) {
  draft *d = draft_create(a, p);
  const expr **views = NEW_ARRAY(a, const expr *, p->tensor_count);
  const bool *fixed = find_fixed(a, p);
  for (stage *s = d->stages; s < d->stages + p->stage_count; s++) {
    draft_try_rewrite(d, s, inline_value, &(inlining){views, s, assume_stage_axes(a, s)});
    int result = s->results[0];
    /* Reshaped weights are left to fold_constants, so that their readers keep plain indices. */
    if (is_view(s) && (!fixed[result] || load_is_plain(s->values[0])))
      views[result] = s->values[0];
  }
  return &d->program;
}
