/* Writes the program that computes what each of a kin does, given that one's row of numbers. */
#include "base/integer.h"
#include "base/key_set.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/weighted_sum.h"
#include "ir/linear.h"
#include "ir/scalar.h"
#include "ranges/kin.h"

typedef struct author {
  arena *arena;
  const kin *kin;
  draft *draft;
  int next;           /* the position of the next number */
  unsigned *changing; /* for each of the first program's tensors, those dimensions as bits */
  key_set scalars;    /* the tables of the scalar inputs that were added, each after its type */
} author;

/* ---- Numbers ---- */

static const char *table_name(arena *a, int t) {
  return arena_format(a, "tensorsched.by_size.%d", t);
}

static interval column_range(const author *w, const int64_t *column) {
  interval range = {column[0], column[0]};
  for (int row = 1; row < w->kin->rows; row++)
    range = (interval){min64(range.low, column[row]), max64(range.high, column[row])};
  return range;
}

/* The load of an input that has each of the column's numbers, less `base`. */
static const expr *read_column(author *w, ts_type type, const int64_t *column, int64_t base) {
  int64_t *key = NEW_ARRAY(w->arena, int64_t, 1 + w->kin->rows);
  key[0] = type;
  for (int row = 0; row < w->kin->rows; row++)
    scalar_store(type, key + 1, row, (scalar){column[row] - base});
  int t = w->kin->first.program->tensor_count + key_set_add(&w->scalars, key);
  if (t == w->draft->program.tensor_count)
    draft_add_tensor(w->draft,
                     (tensor){table_name(w->arena, t), ROLE_INPUT, type, .by_size = key + 1});
  return expr_load(w->arena, type, t, 0, NULL);
}

/* An index is clamped, so that its range is known and lowering can make a variable of it. */
static const expr *changing_number(author *w, ts_type type, const int64_t *column) {
  arena *a = w->arena;
  interval range = column_range(w, column);
  if (type != TS_I64 || range.low < -MAX_ELEMENTS || range.high > MAX_ELEMENTS)
    return read_column(w, type, column, 0);
  const expr *excess = expr_by(a, OP_MAX, read_column(w, type, column, range.low), 0);
  return expr_by(a, OP_ADD, expr_by(a, OP_MIN, excess, range.high - range.low), range.low);
}

static const expr *generalize_node(arena *a, const expr *e, void *data) {
  (void)a;
  author *w = data;
  const int64_t *column = e->op == OP_CONSTANT ? w->kin->columns[w->next++] : NULL;
  return column ? changing_number(w, e->type, column) : e;
}

/* Gives the shape its largest extents, and returns the dimensions that change. */
static unsigned enlarge(author *w, shape *s) {
  unsigned changing = 0;
  for (int d = 0; d < s->rank; d++) {
    const int64_t *column = w->kin->columns[w->next++];
    s->extents[d] = column ? column_range(w, column).high : s->extents[d];
    changing |= (unsigned)(column != NULL) << d;
  }
  return changing;
}

/* ---- Stages ---- */

/* A comparison with a size proves nothing about an index, so one with its largest is added. */
static const expr *add_fixed_bound(arena *a, const expr *e, void *known) {
  if ((e->op != OP_LT && e->op != OP_LE) || !expr_is_index(e->args[0]) || e->args[0]->reads ||
      !e->args[1]->reads)
    return e;
  int64_t most = bounds(a, known, e->args[1]).high;
  return most <= MAX_ELEMENTS ? expr_both(a, e, expr_by(a, e->op, e->args[0], most)) : e;
}

typedef struct guarding {
  const draft *draft;
  const facts *known;
} guarding;

/* An element that some size uses has its indices in range, so clamps change only the others. */
static const expr *clamp_indices(arena *a, const expr *e, void *data) {
  const guarding *g = data;
  if (!e->reads)
    return e;
  if (e->op == OP_SELECT) {
    const expr *condition = clamp_indices(a, e->args[0], data), *sides[2];
    for (int i = 0; i < 2; i++)
      sides[i] = clamp_indices(a, e->args[1 + i],
                               &(guarding){g->draft, assume(a, g->known, condition, !i)});
    return expr_select(a, condition, sides[0], sides[1]);
  }
  e = expr_map_operands(a, e, clamp_indices, data);
  if (e->op != OP_LOAD)
    return e;
  const expr *indices[MAX_RANK];
  for (int d = 0; d < e->count; d++) {
    int64_t last = g->draft->tensors[e->id].shape.extents[d] - 1;
    interval range = bounds(a, g->known, e->args[d]);
    indices[d] = range.low < 0 ? expr_by(a, OP_MAX, e->args[d], 0) : e->args[d];
    indices[d] = range.high > last ? expr_by(a, OP_MIN, indices[d], last) : indices[d];
  }
  return expr_load(a, e->type, (int)e->id, e->count, indices);
}

/* A sum of products stays one, with a mask on each factor. */
static void mask_terms(arena *a, stage *s, const expr *mask) {
  const expr *const *identity = s->combiner->identity;
  if (stage_contracts_numbers(s)) {
    const expr *first = expr_select(a, mask, s->values[0]->args[0], identity[0]);
    s->values[0] =
        expr_binary(a, OP_MUL, first, expr_select(a, mask, s->values[0]->args[1], identity[0]));
    return;
  }
  for (int i = 0; i < s->width; i++)
    s->values[i] = expr_select(a, mask, s->values[i], identity[i]);
}

static void generalize_stage(author *w, stage *s) {
  arena *a = w->arena;
  const expr *mask = NULL;
  for (int r = 0; r < s->reduction.rank; r++) {
    const int64_t *column = w->kin->columns[w->next + r];
    if (column)
      mask = expr_both(a, mask,
                       expr_binary(a, OP_LT, expr_axis(a, s->space.rank + r),
                                   changing_number(w, TS_I64, column)));
  }
  enlarge(w, &s->reduction);
  s->space = w->draft->tensors[s->results[0]].shape;
  const facts *known = assume_stage_axes(a, s);
  for (int i = 0; i < s->width; i++) {
    const expr *value = expr_rewrite(a, s->values[i], generalize_node, w);
    value = expr_rewrite(a, value, add_fixed_bound, (void *)known);
    s->values[i] = clamp_indices(a, value, &(guarding){w->draft, known});
  }
  if (mask)
    mask_terms(a, s, mask);
}

variant generalize(arena *a, const kin *k) {
  const program *first = k->first.program;
  author w = {a,
              k,
              draft_create(a, first),
              .changing = NEW_ARRAY(a, unsigned, first->tensor_count),
              {a, (1 + (size_t)k->rows) * sizeof(int64_t)}};
  for (int t = 0; t < first->tensor_count; t++) {
    tensor *each = &w.draft->tensors[t];
    *each = k->tensors[t];
    w.changing[t] = enlarge(&w, &each->shape);
    if (k->tables[t].size)
      *each = (tensor){table_name(a, t), ROLE_INPUT, each->type, each->shape,
                       .by_size = k->tables[t].data};
  }
  variant made = {&w.draft->program, k->rows};
  for (stage *s = w.draft->stages; s < w.draft->stages + first->stage_count; s++) {
    made.slides_over |= (sliding_axes(a, s) & w.changing[s->results[0]]) != 0;
    generalize_stage(&w, s);
  }
  program_validate(a, made.program);
  return made;
}
