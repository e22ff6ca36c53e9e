/* Cuts each vector loop into the target's vectors, with a masked or narrower one at the end. */
#include "base/integer.h"
#include "ir/facts.h"
#include "lower/lower.h"
#include "lower/widen.h"

/* A loop of up to this many vectors is written out, so that each can have its own register. One
 * that takes its variable apart may be longer, since its places then become constants. */
enum { MAX_WRITTEN_VECTORS = 8, MAX_DIVIDED_VECTORS = 32 };

typedef struct widths {
  int64_t widest;
  bool widens_halves; /* whether they take the room of an f32 even when they are only copied */
} widths;

static void note_width(const expr *e, void *data) {
  widths *w = data;
  bool is_data = e->op == OP_READ || (e->type != TS_I64 && e->type != TS_BOOL);
  int64_t bytes = type_is_half(e->type) && w->widens_halves ? 4 : (int64_t)ts_type_size(e->type);
  if (is_data)
    w->widest = max64(w->widest, bytes);
}

static void note_written_width(const statement *s, void *data) {
  widths *w = data;
  if (s->kind == STATEMENT_WRITE)
    w->widest = max64(w->widest, (int64_t)ts_type_size(s->value->type));
}

int vector_lanes(const statement *body, const target *t) {
  widths w = {1, !target_is_gpu(t)};
  statement_visit_exprs(body, note_width, &w);
  statement_visit(body, note_written_width, &w);
  return t->vector_bytes / (int)w.widest;
}

/* The iterations from `first` on, as many as `count` and at most one vector. A later
 * vector of a tile is never narrowed: LLVM spills accumulators of two widths that share a factor.
 */
static const statement *one_vector(arena *a, const statement *loop, const scope *at, int lanes,
                                   const expr *first, const expr *count) {
  bool is_later = first->op == OP_CONSTANT && first->integer > 0;
  count = simplify(a, at->known, expr_by(a, OP_MIN, count, lanes));
  int64_t most = index_bounds(a, at->known, count).high;
  if (most < 1)
    return statement_nothing();
  while (!is_later && lanes >= 2 * most)
    lanes /= 2;

  int lane = at->kernel->variable_count++;
  const statement *body = statement_replace_variable(
      a, loop->children[0], loop->id, expr_binary(a, OP_ADD, first, expr_axis(a, lane)));
  const statement *lane_loop = statement_loop(a, LOOP_VECTOR, lane, count, body);
  if (lanes == 1)
    return simplify_statement(a, lane_loop, at);
  scope inside = scope_inside(a, at, lane_loop, 0);
  body = widen_body(a, simplify_statement(a, body, &inside), &inside, lane, lanes, count);
  const expr *any = expr_binary(a, OP_LT, expr_index(a, 0), count);
  return prove(a, at->known, any) ? body : statement_guarded(a, any, body);
}

static const statement *written_out(arena *a, const statement *loop, const scope *at, int lanes,
                                    int count) {
  const statement *vectors[MAX_DIVIDED_VECTORS];
  for (int i = 0; i < count; i++) {
    const expr *first = expr_index(a, (int64_t)i * lanes);
    vectors[i] = one_vector(a, loop, at, lanes, first, expr_binary(a, OP_SUB, loop->value, first));
  }
  return statement_block(a, count, vectors);
}

/* A loop over `count` strips of so many whole vectors each, from the iteration `first` on. */
static const statement *strips(arena *a, const statement *loop, const scope *at, int lanes,
                               const expr *first, const expr *count, int vectors) {
  const statement *outer =
      statement_loop(a, LOOP_SERIAL, loop->id, simplify(a, at->known, count), loop->children[0]);
  if (index_bounds(a, at->known, outer->value).high < 1)
    return statement_nothing();
  scope inside = scope_inside(a, at, outer, 0);
  first = expr_binary(a, OP_ADD, first,
                      expr_by(a, OP_MUL, expr_axis(a, loop->id), (int64_t)lanes * vectors));
  const statement *each[MAX_WRITTEN_VECTORS];
  for (int i = 0; i < vectors; i++)
    each[i] = one_vector(a, loop, &inside, lanes, expr_by(a, OP_ADD, first, (int64_t)i * lanes),
                         expr_index(a, lanes));
  const statement *strip = statement_block(a, vectors, each);
  return statement_with_children(a, outer, &strip);
}

static void note_function(const expr *e, void *found) { *(bool *)found |= op_is_function(e->op); }

static const statement *strip_mined(arena *a, const statement *loop, const scope *at, int lanes) {
  bool has_function = false;
  statement_visit_exprs(loop->children[0], note_function, &has_function);
  int abreast = has_function ? target_functions_abreast(at->target) : 1;
  const expr *extent = expr_by(a, OP_MAX, loop->value, 0);
  const expr *whole = simplify(a, at->known, expr_by(a, OP_FLOOR_DIV, extent, lanes));
  const expr *wide = expr_by(a, OP_FLOOR_DIV, whole, abreast);
  const expr *done = expr_by(a, OP_MUL, wide, (int64_t)abreast * lanes);
  const expr *rest = simplify(a, at->known, expr_by(a, OP_FLOOR_MOD, whole, abreast));
  const statement *parts[] = {
      strips(a, loop, at, lanes, expr_index(a, 0), wide, abreast),
      rest->op == OP_CONSTANT
          ? strips(a, loop, at, lanes, done, expr_index(a, rest->integer > 0), (int)rest->integer)
          : strips(a, loop, at, lanes, done, rest, 1),
      one_vector(a, loop, at, lanes, expr_by(a, OP_MUL, whole, lanes),
                 expr_by(a, OP_FLOOR_MOD, extent, lanes))};
  return statement_block(a, COUNT_OF(parts), parts);
}

typedef struct division {
  int variable;
  bool found;
} division;

static void note_division(const expr *e, void *data) {
  division *d = data;
  d->found |= expr_is_by_constant(e, OP_FLOOR_MOD) && e->args[0]->op == OP_VARIABLE &&
              e->args[0]->id == d->variable;
}

static const statement *vectorize(arena *a, const statement *s, const scope *at) {
  if (s->kind != STATEMENT_LOOP || s->loop != LOOP_VECTOR)
    return map_in_scope(a, s, at, vectorize);
  int lanes = vector_lanes(s->children[0], at->target);
  int64_t vectors = ceil_div(index_bounds(a, at->known, s->value).high, lanes);
  division d = {s->id};
  statement_visit_exprs(s->children[0], note_division, &d);
  return vectors <= (d.found ? MAX_DIVIDED_VECTORS : MAX_WRITTEN_VECTORS)
             ? written_out(a, s, at, lanes, (int)vectors)
             : strip_mined(a, s, at, lanes);
}

static const expr *drop_scalar_fold(arena *a, const expr *e, void *data) {
  if (e->op == OP_FOLD_LANES && e->args[0]->lanes == 1)
    return e->args[0];
  return e->count ? expr_map_operands(a, e, drop_scalar_fold, data) : e;
}

/* A vector loop of one iteration leaves a fold of one lane behind. */
static const statement *drop_scalar_folds(arena *a, const statement *s, void *data) {
  return statement_map_children(a, statement_map_exprs(a, s, drop_scalar_fold, data),
                                drop_scalar_folds, data);
}

const statement *vectorize_loops(arena *a, const statement *s, const scope *at) {
  return drop_scalar_folds(a, vectorize(a, s, at), NULL);
}
