/* Puts numbers in the place of the sizes that a program reads from its inputs. */
#include "graph/specialize.h"

#include "graph/draft.h"
#include "graph/links.h"

const expr *size_or_load(arena *a, const tensor *t, int row, const expr *load) {
  bool is_size = t->by_size && t->role == ROLE_INPUT && t->type == TS_I64 && !t->shape.rank;
  return is_size ? expr_index(a, ((const int64_t *)t->by_size)[row]) : load;
}

typedef struct specializing {
  const program *program;
  const stage *stage;
} specializing;

static const expr *put_size(arena *a, const expr *e, void *data) {
  const program *p = data;
  return e->op == OP_LOAD ? size_or_load(a, &p->tensors[e->id], 0, e) : e;
}

static const expr *put_sizes(arena *a, const expr *value, void *data) {
  const specializing *s = data;
  const expr *fixed = expr_rewrite(a, value, put_size, (void *)s->program);
  return fixed == value ? value : simplify(a, assume_stage_axes(a, s->stage), fixed);
}

static bool drops_tensor(arena *a, const stage *general, const stage *special) {
  load_list loads = stage_loads(a, general);
  for (int i = 0; i < loads.count; i++)
    if (loads.items[i]->count && !stage_reads(special, (int)loads.items[i]->id))
      return true;
  return false;
}

/* A stage that would no longer read a tensor stays general, or a trace could put that out of reach.
 */
const program *at_largest_size(arena *a, const program *p) {
  draft *d = draft_create(a, p);
  for (int i = 0; i < p->stage_count; i++) {
    draft_try_rewrite(d, &d->stages[i], put_sizes, &(specializing){p, &p->stages[i]});
    if (drops_tensor(a, &p->stages[i], &d->stages[i]))
      d->stages[i] = p->stages[i];
  }
  d->program.tensors = p->tensors;
  return &d->program;
}
