/* Finds the part of a stage that one iteration of its host's loop reads. */
#include "base/integer.h"
#include "ir/facts.h"
#include "lower/nests.h"

/* The values from `start` to `start` + `span`, where `start` is fixed for the whole iteration. A
 * null start stands for any value at all. */
typedef struct window {
  const expr *start;
  int64_t span;
} window;

typedef struct survey {
  arena *arena;
  const stage *producer;
  int outer;          /* variables up to this one are fixed */
  const facts *known; /* of the nest being surveyed */
  bool seen;
  window windows[MAX_RANK];
} survey;

static window window_of(const survey *s, const expr *e);

static window atom_window(const survey *s, const expr *atom) {
  arena *a = s->arena;
  if (atom->last_variable <= s->outer && !atom->reads)
    return (window){atom, 0};
  interval range = index_bounds(a, s->known, atom);
  window whole = {0};
  if (interval_is_small(range))
    whole = (window){expr_index(a, range.low), range.high - range.low};

  /* These never fall, and never rise faster than their operand. */
  bool divides = expr_is_by_constant(atom, OP_FLOOR_DIV);
  bool clamps = atom->op == OP_MIN || atom->op == OP_MAX;
  if (!divides && !(clamps && atom->args[1]->op == OP_CONSTANT))
    return whole;
  window inner = window_of(s, atom->args[0]);
  if (!inner.start)
    return whole;
  window moving = {expr_binary(a, atom->op, inner.start, atom->args[1]),
                   divides ? ceil_div(inner.span, atom->args[1]->integer) : inner.span};
  return whole.start && whole.span <= moving.span ? whole : moving;
}

static window window_of(const survey *s, const expr *e) {
  arena *a = s->arena;
  linear sum = linear_of(a, e), start = {.constant = sum.constant};
  int64_t span = 0;
  for (int i = 0; i < sum.count; i++) {
    window part = atom_window(s, sum.terms[i].atom);
    int64_t scale = sum.terms[i].scale, reach;
    if (!part.start || __builtin_mul_overflow(part.span, scale, &reach) || reach > MAX_ELEMENTS ||
        reach < -MAX_ELEMENTS)
      return (window){0};
    linear_add_expr(a, &start, part.start, scale);
    linear_add(a, &start, &(linear){.constant = min64(reach, 0)}, 1);
    span += max64(reach, -reach);
  }
  const expr *first = simplify(a, s->known, linear_expr(a, &start));
  return interval_is_small(index_bounds(a, s->known, first)) ? (window){first, span} : (window){0};
}

/* Two windows have a useful union only if they move together. */
static window unite(arena *a, window x, window y) {
  if (!x.start || !y.start)
    return (window){0};
  linear gap = linear_difference(a, y.start, x.start);
  if (gap.count)
    return (window){0};
  return gap.constant >= 0 ? (window){x.start, max64(x.span, gap.constant + y.span)}
                           : (window){y.start, max64(y.span, x.span - gap.constant)};
}

static void survey_load(const expr *e, void *data) {
  survey *s = data;
  bool ours = false;
  for (int i = 0; i < s->producer->width; i++)
    ours |= e->op == OP_LOAD && e->id == s->producer->results[i];
  if (!ours)
    return;
  for (int d = 0; d < e->count; d++) {
    window read = window_of(s, e->args[d]);
    s->windows[d] = s->seen ? unite(s->arena, s->windows[d], read) : read;
  }
  s->seen = true;
}

void infer_region(arena *a, const nests *all, nest *n) {
  const stage *definition = &n->stage->definition;
  n->region = definition->space;
  for (int d = 0; d < n->region.rank; d++)
    n->start[d] = expr_index(a, 0);
  if (n->stage->place.stage == AT_ROOT)
    return;

  n->known = all->producer[n->stage->place.stage]->known;
  survey s = {a, definition, place_variable(all, n->stage->place)};
  for (const nest *reader = n + 1; reader < all->nests + all->schedule->stage_count; reader++) {
    s.known = reader->known;
    for (int i = 0; i < reader->stage->definition.width && !nest_is_idle(reader); i++)
      expr_visit(reader->values[i], survey_load, &s);
  }
  n->unread = !s.seen;
  for (int d = 0; s.seen && d < n->region.rank; d++) {
    window w = s.windows[d];
    if (w.start && w.span + 1 < n->region.extents[d]) {
      n->start[d] = simplify(a, n->known, expr_by(a, OP_MAX, w.start, 0));
      n->region.extents[d] = w.span + 1;
    }
  }
}
