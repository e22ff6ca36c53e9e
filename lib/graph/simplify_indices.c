/* Puts indices in canonical form, so that later passes see a plain axis where one is meant. */
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"

/* An axis of extent 1 becomes 0, so that nothing seems to depend on it. */
static const expr *simplify_value(arena *a, const expr *value, void *data) {
  const stage *s = data;
  const expr *zeros[MAX_AXES] = {0};
  for (int axis = 0; axis < stage_axis_count(s); axis++)
    if (stage_axis_extent(s, axis) == 1)
      zeros[axis] = expr_index(a, 0);
  return simplify(a, assume_stage_axes(a, s), expr_substitute(a, value, MAX_AXES, zeros));
}

const program *simplify_indices(arena *a, const program *p) {
  draft *d = draft_create(a, p);
  for (int s = 0; s < p->stage_count; s++)
    draft_try_rewrite(d, &d->stages[s], simplify_value, &d->stages[s]);
  return &d->program;
}
