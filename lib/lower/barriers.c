/* Keeps only the barriers that a block needs. */
#include "lower/passes.h"

typedef struct reading {
  int buffer;
  bool found;
} reading;

static void note_read(const expr *e, void *data) {
  reading *r = data;
  r->found |= e->op == OP_READ && e->id == r->buffer;
}

static bool is_barrier(const statement *s) { return s->kind == STATEMENT_BARRIER; }

/* A buffer that is ready needs a barrier only where it is first read, so that one serves several.
 */
static const statement *settle(arena *a, const statement *const *list, int count) {
  const statement **kept = NULL, **due = NULL;
  int total = 0, due_count = 0;
  for (int i = 0; i <= count; i++) {
    const statement *s = i < count ? list[i] : NULL;
    if (s && s->kind == STATEMENT_READY) {
      PUSH(a, due, due_count, s);
      continue;
    }
    bool needed = s ? is_barrier(s) : due_count > 0;
    for (int n = 0; s && !needed && n < due_count; n++) {
      reading r = {due[n]->id};
      statement_visit_exprs(s, note_read, &r);
      needed = r.found;
    }
    if (needed && !(total && is_barrier(kept[total - 1])))
      PUSH(a, kept, total,
           statement_signal(a, STATEMENT_BARRIER, s && !due_count ? s->id : due[0]->id));
    due = needed ? NULL : due;
    due_count = needed ? 0 : due_count;
    if (s && !is_barrier(s))
      PUSH(a, kept, total, s);
  }
  return statement_block(a, total, kept);
}

static const statement *settle_all(arena *a, const statement *s, void *is_alone) {
  if (is_barrier(s) || s->kind == STATEMENT_READY)
    return *(bool *)is_alone ? statement_nothing() : settle(a, &s, 1);
  const statement **children = NEW_ARRAY(a, const statement *, s->count);
  for (int i = 0; i < s->count; i++) {
    bool stays = s->kind == STATEMENT_BLOCK && !s->children[i]->count && !*(bool *)is_alone;
    children[i] = stays ? s->children[i] : settle_all(a, s->children[i], is_alone);
  }
  return s->kind == STATEMENT_BLOCK ? settle(a, children, s->count)
                                    : statement_with_children(a, s, children);
}

const statement *settle_barriers(arena *a, const statement *s, const scope *at) {
  s = settle_all(a, s, &(bool){at->threads == 1});
  bool ends_in_one =
      s->kind == STATEMENT_BLOCK && s->count && is_barrier(s->children[s->count - 1]);
  return ends_in_one ? statement_block(a, s->count - 1, s->children) : s;
}
