/* Puts indices in canonical form, so that later passes see a plain axis where one is meant. */
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"

static const expr *simplify_value(arena *a, const expr *value, void *data) {
  return simplify(a, assume_stage_axes(a, data), value);
}

const program *simplify_indices(arena *a, const program *p) {
  draft *d = draft_create(a, p);
  for (int s = 0; s < p->stage_count; s++)
    draft_try_rewrite(d, &d->stages[s], simplify_value, &d->stages[s]);
  return &d->program;
}
