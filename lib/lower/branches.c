/* Takes a choice between loaded values, as a concatenation or a padding makes it, out of a vector
 * loop. Otherwise every vector would read all the alternatives, under masks. */
#include "ir/facts.h"
#include "lower/lower.h"
#include "lower/passes.h"

/* Of one loop. Several choices in it multiply. */
enum { MAX_PIECES = 96 };

/* The outermost condition on indices alone that chooses between two reads, or null. */
static const expr *find_choice(const expr *e) {
  if (e->op == OP_SELECT && !e->args[0]->reads && e->args[1]->reads && e->args[2]->reads)
    return e->args[0];
  const expr *found = NULL;
  for (int i = 0; !found && e->reads && e->op != OP_READ && i < e->count; i++)
    found = find_choice(e->args[i]);
  return found;
}

/* The condition of a copy that fills in for what it does not read, or null. A GPU's copies do that
 * themselves, and a short loop is faster without branches. */
static const expr *find_padding(const statement *loop, const target *t) {
  enum { LEAST_VECTORS = 3 };
  const expr *e = loop->children[0]->value;
  bool pads = e->op == OP_SELECT && !e->args[0]->reads && e->args[1]->reads && !e->args[2]->reads;
  return pads && !target_is_gpu(t) && loop->value->op == OP_CONSTANT &&
                 loop->value->integer > (LEAST_VECTORS - 1) * vector_lanes(loop->children[0], t)
             ? e->args[0]
             : NULL;
}

/* The first iteration at which the condition changes, if that is known; or 0. */
static int64_t turning_point(arena *a, const statement *loop, const expr *condition) {
  if ((condition->op != OP_LT && condition->op != OP_LE) || !expr_is_index(condition->args[0]))
    return 0;
  linear gap = linear_difference(a, condition->args[1], condition->args[0]);
  int64_t stride;
  if (gap.count != 1 || !linear_stride(&gap, loop->id, &stride) || (stride != 1 && stride != -1) ||
      !interval_is_small((interval){gap.constant, gap.constant}))
    return 0;
  return -stride * gap.constant + ((stride < 0) == (condition->op == OP_LE));
}

/* An equal statement, whose two parts each have the condition settled; or null. */
static const statement *part_loop(arena *a, const statement *loop, const expr *condition) {
  if (!expr_uses(condition, loop->id))
    return statement_if(a, condition, loop, loop);
  int64_t turn = turning_point(a, loop, condition);
  if (turn <= 0 || loop->value->op != OP_CONSTANT || turn >= loop->value->integer)
    return NULL;
  const expr *later = expr_by(a, OP_ADD, expr_axis(a, loop->id), turn);
  const statement *parts[] = {
      statement_loop(a, LOOP_VECTOR, loop->id, expr_index(a, turn), loop->children[0]),
      statement_loop(a, LOOP_VECTOR, loop->id, expr_index(a, loop->value->integer - turn),
                     statement_replace_variable(a, loop->children[0], loop->id, later))};
  return statement_block(a, 2, parts);
}

/* The same for one of the bounds that make up a condition. Those that the whole loop shares go
 * first, since they leave less code. */
static const statement *part_by_bound(arena *a, const statement *loop, const expr *condition,
                                      bool shared) {
  if (condition->op != OP_AND)
    return expr_uses(condition, loop->id) == shared ? NULL : part_loop(a, loop, condition);
  const statement *parted = part_by_bound(a, loop, condition->args[0], shared);
  return parted ? parted : part_by_bound(a, loop, condition->args[1], shared);
}

static const statement *part(arena *a, const statement *loop, const target *t) {
  const expr *condition = find_choice(loop->children[0]->value);
  condition = condition ? condition : find_padding(loop, t);
  const statement *parted = condition ? part_by_bound(a, loop, condition, true) : NULL;
  return parted || !condition ? parted : part_by_bound(a, loop, condition, false);
}

/* The loops of a register tile must stay as they are: those that are unrolled, or that fold. */
static const statement *separate(arena *a, const statement *s, const scope *at, int *pieces_left) {
  if (s->kind == STATEMENT_LOOP && s->loop == LOOP_VECTOR) {
    const statement *write = s->children[0];
    if (write->kind != STATEMENT_WRITE || expr_has(write->value, OP_READ, write->id) ||
        *pieces_left <= 0)
      return s;
    const statement *parted = part(a, s, at->target);
    if (!parted)
      return s;
    --*pieces_left;
    s = simplify_statement(a, parted, at);
  }
  if (s->kind == STATEMENT_LOOP && s->loop != LOOP_SERIAL)
    return s;
  const statement **children = NEW_ARRAY(a, const statement *, s->count);
  for (int i = 0; i < s->count; i++) {
    scope inside = scope_inside(a, at, s, i);
    children[i] =
        s->children[i]->count ? separate(a, s->children[i], &inside, pieces_left) : s->children[i];
  }
  return statement_with_children(a, s, children);
}

static void note_choice(const statement *s, void *any) {
  *(bool *)any |=
      s->kind == STATEMENT_WRITE && (s->value->op == OP_SELECT || find_choice(s->value));
}

const statement *separate_branches(arena *a, const statement *s, const scope *at) {
  bool any = false;
  statement_visit(s, note_choice, &any);
  return any ? separate(a, s, at, &(int){MAX_PIECES}) : s;
}
