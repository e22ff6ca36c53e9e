/* Turns the scalar body of a loop into the vector code of several of its iterations. */
#include "lower/widen.h"

#include "ir/facts.h"
#include "ir/program.h"

typedef struct widening {
  const scope *at;
  int variable, lanes;
  const expr *mask; /* the lanes that run, or null for all */
  bool may_idle;    /* whether it may be that none does */
  int *registers;   /* the vector that stands for each scalar register */
} widening;

static const expr *first_lanes(arena *a, const expr *count, int lanes) {
  return expr_make(a, OP_FIRST_LANES, TS_BOOL, lanes, 0, 1, &count);
}

/* Whether the expression is start + stride * lane. */
static bool is_ramp(arena *a, const widening *w, const expr *e, const expr **start,
                    int64_t *stride) {
  linear sum = linear_of(a, e);
  if (!linear_stride(&sum, w->variable, stride))
    return false;
  linear_add_expr(a, &sum, expr_axis(a, w->variable), -*stride);
  *start = linear_expr(a, &sum);
  return !(*start)->reads;
}

static const expr *widen(arena *a, const expr *e, void *data);

static const expr *widen_fully(arena *a, const widening *w, const expr *e) {
  return expr_broadcast(a, widen(a, e, (void *)w), w->lanes);
}

/* Both conditions, of which either may be null or scalar. */
static const expr *both_masks(arena *a, const widening *w, const expr *x, const expr *y) {
  if (x && y && x->lanes != y->lanes)
    return expr_both(a, expr_broadcast(a, x, w->lanes), expr_broadcast(a, y, w->lanes));
  return expr_both(a, x, y);
}

/* A scalar offset if the lanes lie side by side, and otherwise a vector. */
static const expr *widen_offset(arena *a, const widening *w, const expr *offset) {
  linear rest = linear_difference(a, offset, expr_axis(a, w->variable));
  const expr *start = widen(a, linear_expr(a, &rest), (void *)w);
  return start->lanes == 1 ? start : widen_fully(a, w, offset);
}

/* A constant's neighbouring elements are harmless, and a whole vector is read faster. */
static bool may_read_past(arena *a, const widening *w, const expr *read, const expr *offset) {
  const buffer *b = &w->at->kernel->buffers[read->id];
  if (!b->constant || offset->lanes > 1)
    return false;
  interval range = index_bounds(a, w->at->known, offset);
  return range.low >= 0 && range.high <= b->elements - w->lanes;
}

/* A square of elements in a buffer, of which only the first rows may exist. */
typedef struct square {
  const expr *read;
  int64_t corner, stride;
  int size, rows;
} square;

/* Each round interleaves the first half of the vectors with the second. After log2(size) rounds,
 * the vectors that began as the rows are the columns. */
static const expr *after_rounds(arena *a, const square *q, int rounds, int vector) {
  if (!rounds)
    return expr_read(a, q->read->type, q->size, (int)q->read->id,
                     expr_index(a, q->corner + vector % q->rows * q->stride), NULL);
  return expr_interleave(a, after_rounds(a, q, rounds - 1, vector / 2),
                         after_rounds(a, q, rounds - 1, (vector + q->size) / 2), q->size, 1,
                         vector % 2);
}

/* A column at a fixed place in a private tile comes from transposing the square around it. Its
 * neighbours are read too, as a rule, and share nearly all of that work. Otherwise gives null, as
 * on a GPU, where the neighbours may be other threads'. */
static const expr *read_by_transposing(arena *a, const widening *w, const expr *e) {
  const buffer *b = &w->at->kernel->buffers[e->id];
  const expr *start;
  square q = {e, .size = w->lanes};
  if (w->at->threads || b->storage != STORAGE_SCRATCH || read_mask(e) || q.size < 4 ||
      q.size > 16 || !is_ramp(a, w, e->args[0], &start, &q.stride) || start->op != OP_CONSTANT ||
      start->integer < 0 || q.stride < q.size)
    return NULL;
  int column = (int)(start->integer % q.stride % q.size);
  q.corner = start->integer - column;
  q.rows = (int)index_bounds(a, w->at->known, expr_axis(a, w->variable)).high + 1;
  if (q.corner + (q.rows - 1) * q.stride + q.size > b->elements)
    return NULL;
  return after_rounds(a, &q, __builtin_ctz((unsigned)q.size), column);
}

static const expr *widen_read(arena *a, const widening *w, const expr *e) {
  const expr *own = read_mask(e) ? widen(a, read_mask(e), (void *)w) : NULL;
  if (!expr_uses(e->args[0], w->variable) && !w->may_idle && (!own || own->lanes == 1)) {
    const expr *same = widen(a, e->args[0], (void *)w);
    if (same->lanes == 1)
      return expr_read(a, e->type, 1, (int)e->id, same, own);
  }
  const expr *column = read_by_transposing(a, w, e);
  if (column)
    return column;
  const expr *offset = widen_offset(a, w, e->args[0]);
  const expr *mask = may_read_past(a, w, e, offset) ? NULL : both_masks(a, w, w->mask, own);
  return expr_read(a, e->type, w->lanes, (int)e->id, offset, mask);
}

/* x < y or x <= y, where y - x moves by one from lane to lane, holds on one side of some lane. */
static const expr *widen_bound(arena *a, const widening *w, const expr *e) {
  const expr *gap;
  int64_t stride;
  if ((e->op != OP_LT && e->op != OP_LE) || !expr_is_index(e->args[0]) || e->reads ||
      !is_ramp(a, w, expr_binary(a, OP_SUB, e->args[1], e->args[0]), &gap, &stride) ||
      (stride != 1 && stride != -1) ||
      !interval_is_small(difference_bounds(a, w->at->known, e->args[1], e->args[0])))
    return NULL;
  linear edge = {.constant = (stride < 0) == (e->op == OP_LE)};
  linear_add_expr(a, &edge, gap, -stride);
  const expr *before = first_lanes(a, linear_expr(a, &edge), w->lanes);
  return stride < 0 ? before : expr_unary(a, OP_NOT, before);
}

static const expr *widen_fold(arena *a, const widening *w, const expr *e) {
  const expr *terms = widen_fully(a, w, e->args[0]);
  if (w->mask) {
    const expr *identity = combiner_of(a, (opcode)e->id, e->type)->identity[0];
    terms = expr_select(a, w->mask, terms, expr_broadcast(a, identity, w->lanes));
  }
  return expr_make(a, OP_FOLD_LANES, e->type, 1, e->id, 1, &terms);
}

static const expr *widen_operation(arena *a, const widening *w, const expr *e) {
  const expr *args[3];
  bool varies = false;
  for (int i = 0; i < e->count; i++) {
    args[i] = widen(a, e->args[i], (void *)w);
    varies |= args[i]->lanes > 1;
  }
  for (int i = e->op == OP_SELECT; varies && i < e->count; i++)
    args[i] = expr_broadcast(a, args[i], w->lanes);
  return expr_make(a, e->op, e->type, varies ? w->lanes : 1, e->id, e->count, args);
}

/* What is the same in every lane stays scalar. */
static const expr *widen(arena *a, const expr *e, void *data) {
  const widening *w = data;
  if (e->op == OP_FOLD_LANES)
    return widen_fold(a, w, e);
  if (e->op == OP_READ)
    return widen_read(a, w, e);
  if (e->op == OP_REGISTER)
    return expr_register(a, e->type, w->lanes, w->registers[e->id]);
  if (e->op == OP_VARIABLE && e->id == w->variable)
    return expr_make(a, OP_LANE, TS_I64, w->lanes, 0, 0, NULL);
  const expr *bound = widen_bound(a, w, e);
  return bound ? bound : e->count ? widen_operation(a, w, e) : e;
}

static void note_fold(const expr *e, void *found) { *(bool *)found |= e->op == OP_FOLD_LANES; }

static const statement *widen_write(arena *a, const widening *w, const statement *s) {
  bool folds = false;
  expr_visit(s->value, note_fold, &folds);
  if (folds) {
    /* The running result is the same element for every lane, whether any runs or not. */
    const expr *args[2];
    for (int i = 0; i < 2; i++)
      args[i] = s->value->args[i]->op == OP_FOLD_LANES ? widen_fold(a, w, s->value->args[i])
                                                       : s->value->args[i];
    return statement_write(a, s->id, s->offset, expr_binary(a, s->value->op, args[0], args[1]),
                           NULL);
  }
  return statement_write(a, s->id, widen_offset(a, w, s->offset), widen_fully(a, w, s->value),
                         w->mask);
}

static const statement *widen_statement(arena *a, const statement *s, void *data);

static const statement *widen_if(arena *a, const widening *w, const statement *s) {
  const expr *condition = widen(a, s->value, (void *)w);
  const statement *sides[2];
  for (int i = 0; i < 2; i++) {
    widening side = *w;
    if (condition->lanes > 1) {
      side.mask = expr_both(a, w->mask, i ? expr_unary(a, OP_NOT, condition) : condition);
      side.may_idle = true;
    }
    sides[i] = widen_statement(a, s->children[i], &side);
  }
  return condition->lanes > 1 ? statement_block(a, 2, sides)
                              : statement_if(a, condition, sides[0], sides[1]);
}

static const statement *widen_statement(arena *a, const statement *s, void *data) {
  const widening *w = data;
  switch (s->kind) {
  case STATEMENT_WRITE: return widen_write(a, w, s);
  case STATEMENT_IF: return widen_if(a, w, s);
  case STATEMENT_SET:
    w->registers[s->id] = w->at->kernel->register_count++;
    return statement_set(a, w->registers[s->id], widen_fully(a, w, s->value));
  default: return statement_map_children(a, s, widen_statement, data);
  }
}

const statement *widen_body(arena *a, const statement *body, const scope *at, int variable,
                            int lanes, const expr *active) {
  bool all = active->op == OP_CONSTANT && active->integer == lanes;
  widening w = {at,    variable,
                lanes, all ? NULL : first_lanes(a, active, lanes),
                false, NEW_ARRAY(a, int, at->kernel->register_count)};
  return widen_statement(a, body, &w);
}

const expr *widen_value(arena *a, const expr *e, const scope *at, int variable, int lanes) {
  return widen_fully(
      a,
      &(widening){at, variable, lanes, .registers = NEW_ARRAY(a, int, at->kernel->register_count)},
      e);
}
