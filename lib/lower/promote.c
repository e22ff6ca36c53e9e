/* Keeps in registers what a loop, or a buffer's whole life, touches at only a few fixed places. */
#include "ir/linear.h"
#include "lower/passes.h"

#include <stdlib.h>

/* A loop's slots are the bits of a word. A GPU's thread has more registers, for a whole buffer. */
enum { MAX_SLOTS = 64, MAX_THREAD_SLOTS = 256 };

/* One place in the buffer, which every access either matches exactly or misses altogether. */
typedef struct slot {
  const expr *read;
  int reg;
} slot;

typedef struct promotion {
  arena *arena;
  int buffer;
  int outer; /* the variables up to this one are fixed */
  int most;
  bool possible;
  slot slots[MAX_THREAD_SLOTS];
  int count;
} promotion;

static const expr *written_place(arena *a, const statement *s) {
  return expr_read(a, s->value->type, s->value->lanes, s->id, s->offset, s->mask);
}

static bool is_fixed(const promotion *p, const expr *e) {
  return !e || (e->last_variable <= p->outer && !e->reads);
}

static int64_t reach(const expr *read) {
  const expr *mask = read_mask(read);
  bool shortened = mask && mask->op == OP_FIRST_LANES && mask->args[0]->op == OP_CONSTANT;
  return shortened ? mask->args[0]->integer : read->lanes;
}

static bool apart(arena *a, const expr *x, const expr *y) {
  linear gap = linear_difference(a, y->args[0], x->args[0]);
  return !gap.count && (gap.constant >= reach(x) || gap.constant <= -reach(y));
}

static const slot *find_slot(const promotion *p, const expr *read) {
  for (int i = 0; i < p->count; i++)
    if (expr_equal(p->slots[i].read, read))
      return &p->slots[i];
  return NULL;
}

static void note_read(const expr *e, void *data) {
  promotion *p = data;
  if (!p->possible || e->op != OP_READ || e->id != p->buffer || find_slot(p, e))
    return;
  p->possible = p->count < p->most && e->args[0]->lanes == 1 && is_fixed(p, e->args[0]) &&
                is_fixed(p, read_mask(e));
  for (int i = 0; p->possible && i < p->count; i++)
    p->possible = apart(p->arena, p->slots[i].read, e);
  if (p->possible)
    p->slots[p->count++].read = e;
}

static void note_write(const statement *s, void *data) {
  promotion *p = data;
  if (!p->possible || s->id != p->buffer)
    return;
  if (s->kind == STATEMENT_WRITE)
    note_read(written_place(p->arena, s), p);
  if (s->kind == STATEMENT_ALLOCATE)
    p->possible = false;
}

static promotion survey(arena *a, const statement *body, const scope *at, int buffer, int most) {
  promotion p = {a, buffer, at->variable, most, .possible = true};
  statement_visit(body, note_write, &p);
  if (p.possible)
    statement_visit_exprs(body, note_read, &p);
  return p;
}

static const expr *register_of(arena *a, const slot *s) {
  return expr_register(a, s->read->type, s->read->lanes, s->reg);
}

static const expr *replace_read(arena *a, const expr *e, void *data) {
  const promotion *p = data;
  if (e->op == OP_READ && e->id == p->buffer)
    return register_of(a, find_slot(p, e));
  return e->reads ? expr_map_operands(a, e, replace_read, data) : e;
}

static const statement *replace_accesses(arena *a, const statement *s, void *data) {
  const promotion *p = data;
  if (s->kind == STATEMENT_WRITE && s->id == p->buffer)
    return statement_set(a, find_slot(p, written_place(a, s))->reg,
                         replace_read(a, s->value, data));
  if ((s->kind == STATEMENT_BARRIER || s->kind == STATEMENT_READY) &&
      s->id == p->buffer) /* they lie just inside its allocation */
    return statement_nothing();
  return statement_map_children(a, statement_map_exprs(a, s, replace_read, data), replace_accesses,
                                data);
}

static const statement *use_registers(arena *a, const statement *s, const scope *at, promotion *p) {
  for (int i = 0; i < p->count; i++)
    p->slots[i].reg = at->kernel->register_count++;
  return replace_accesses(a, s, p);
}

/* The slots, as bits, that are written on every path. Only those may be read before the loop and
 * written after it: another may lie past the end of the buffer, or belong to another task. */
static uint64_t always_written(const promotion *p, const statement *s) {
  if (s->kind == STATEMENT_WRITE && s->id == p->buffer)
    return (uint64_t)1 << (find_slot(p, written_place(p->arena, s)) - p->slots);
  if (s->kind == STATEMENT_IF)
    return always_written(p, s->children[0]) & always_written(p, s->children[1]);
  uint64_t written = 0;
  for (int i = 0; i < s->count; i++)
    written |= always_written(p, s->children[i]);
  return written;
}

static const statement *hoist(arena *a, const statement *loop, const scope *at, promotion *p) {
  const statement *steps[2 * MAX_SLOTS + 1];
  steps[p->count] = use_registers(a, loop, at, p);
  for (int i = 0; i < p->count; i++) {
    const slot *s = &p->slots[i];
    steps[i] = statement_set(a, s->reg, s->read);
    steps[p->count + 1 + i] =
        statement_write(a, p->buffer, s->read->args[0], register_of(a, s), read_mask(s->read));
  }
  return statement_block(a, 2 * p->count + 1, steps);
}

static int ascending(const void *left, const void *right) {
  int64_t x = *(const int64_t *)left, y = *(const int64_t *)right;
  return (x > y) - (x < y);
}

/* Whether no two threads meet in these reads, which lie at constant distances from each other. */
static bool threads_keep_apart(arena *a, const scope *at, const expr *const *reads, int count) {
  linear moving = {0}, sum = linear_of(a, reads[0]->args[0]);
  for (const term *t = sum.terms; t < sum.terms + sum.count; t++)
    if (expr_uses(t->atom, THREAD_VARIABLE))
      linear_add_expr(a, &moving, t->atom, t->scale);
  int64_t *gaps = NULL, *elements = NULL;
  int gap_count = 0, total = 0;
  for (int i = 0; i < count; i++)
    for (int lane = 0; lane < reads[i]->lanes; lane++)
      PUSH(a, gaps, gap_count,
           linear_difference(a, reads[i]->args[0], reads[0]->args[0]).constant + lane);
  const expr *start = linear_expr(a, &moving);
  for (int thread = 0; thread < at->threads; thread++) {
    const expr *own =
        simplify(a, NULL, expr_replace_variable(a, start, THREAD_VARIABLE, expr_index(a, thread)));
    if (own->op != OP_CONSTANT)
      return false;
    for (int i = 0; i < gap_count; i++)
      PUSH(a, elements, total, own->integer + gaps[i]);
  }
  if (elements)
    qsort(elements, (size_t)total, sizeof *elements, ascending);
  for (int i = 1; i < total; i++)
    if (elements[i] == elements[i - 1])
      return false;
  return true;
}

/* Whether a block's threads may pass values to each other through it. */
static bool is_common(arena *a, const scope *at, const promotion *p) {
  const buffer *b = &at->kernel->buffers[p->buffer];
  if (!at->threads || b->storage != STORAGE_SCRATCH)
    return false;
  const expr **reads = NEW_ARRAY(a, const expr *, p->count);
  for (int i = 0; i < p->count; i++)
    reads[i] = p->slots[i].read;
  return b->pipelined || (p->count && !threads_keep_apart(a, at, reads, p->count));
}

static const statement *promote_in_loop(arena *a, const statement *loop, const scope *at) {
  for (int b = 0; b < at->kernel->buffer_count; b++) {
    promotion p = survey(a, loop, at, b, MAX_SLOTS);
    if (p.possible && p.count && !is_common(a, at, &p) &&
        __builtin_popcountll(always_written(&p, loop)) == p.count)
      return promote_accumulators(a, hoist(a, loop, at, &p), at);
  }
  return map_in_scope(a, loop, at, promote_accumulators);
}

const statement *promote_accumulators(arena *a, const statement *s, const scope *at) {
  if (s->kind == STATEMENT_LOOP)
    return promote_in_loop(a, s, at);
  if (s->kind == STATEMENT_ALLOCATE) {
    promotion p = survey(a, s->children[0], at, s->id, at->threads ? MAX_THREAD_SLOTS : MAX_SLOTS);
    if (p.possible && !is_common(a, at, &p))
      return promote_accumulators(a, use_registers(a, s->children[0], at, &p), at);
  }
  return map_in_scope(a, s, at, promote_accumulators);
}
