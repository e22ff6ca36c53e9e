/* Makes and walks the statements of the loop IR. */
#include "lower/loops.h"

#include "base/integer.h"
#include "ir/linear.h"

static const statement *make(arena *a, statement s) {
  s.children = COPY_ARRAY(a, const statement *, s.children, s.count);
  return COPY_ARRAY(a, statement, &s, 1);
}

const statement *statement_nothing(void) {
  static const statement nothing = {.kind = STATEMENT_BLOCK};
  return &nothing;
}

/* Blocks do not nest, and none has just one child. */
const statement *statement_block(arena *a, int count, const statement *const *children) {
  const statement **flat = NULL;
  int total = 0;
  for (int i = 0; i < count; i++) {
    if (children[i]->kind != STATEMENT_BLOCK)
      PUSH(a, flat, total, children[i]);
    else
      for (int j = 0; j < children[i]->count; j++)
        PUSH(a, flat, total, children[i]->children[j]);
  }
  if (total <= 1)
    return total ? flat[0] : statement_nothing();
  return make(a, (statement){.kind = STATEMENT_BLOCK, .count = total, .children = flat});
}

const statement *statement_loop(arena *a, loop_kind kind, int variable, const expr *extent,
                                const statement *body) {
  statement loop = {STATEMENT_LOOP, kind, variable, extent, .count = 1, .children = &body};
  return statement_is_nothing(body) ? body : make(a, loop);
}

const statement *statement_if(arena *a, const expr *condition, const statement *then,
                              const statement *otherwise) {
  const statement *sides[] = {then, otherwise};
  if (statement_is_nothing(then) && statement_is_nothing(otherwise))
    return then;
  return make(a, (statement){STATEMENT_IF, .value = condition, .count = 2, .children = sides});
}

const statement *statement_guarded(arena *a, const expr *guard, const statement *body) {
  return guard ? statement_if(a, guard, body, statement_nothing()) : body;
}

const statement *statement_write(arena *a, int buffer, const expr *offset, const expr *value,
                                 const expr *mask) {
  return make(a, (statement){STATEMENT_WRITE, .id = buffer, .value = value, .offset = offset,
                             .mask = mask});
}

const statement *statement_set(arena *a, int reg, const expr *value) {
  return make(a, (statement){STATEMENT_SET, .id = reg, .value = value});
}

const statement *statement_prefetch(arena *a, int buffer, const expr *offset) {
  return make(a, (statement){STATEMENT_PREFETCH, .id = buffer, .offset = offset});
}

const statement *statement_allocate(arena *a, int buffer, const statement *body) {
  return make(a, (statement){STATEMENT_ALLOCATE, .id = buffer, .count = 1, .children = &body});
}

const statement *statement_effect(arena *a, const expr *value) {
  return make(a, (statement){STATEMENT_EFFECT, .value = value});
}

const statement *statement_signal(arena *a, statement_kind kind, int id) {
  return make(a, (statement){kind, .id = id});
}

const expr *expr_interleave(arena *a, const expr *x, const expr *y, int group, int run, int half) {
  return expr_make(a, OP_INTERLEAVE, x->type, x->lanes, group << 16 | run << 8 | half, 2,
                   (const expr *[]){x, y});
}

int interleaved_lane(const expr *e, int lane) {
  int group = (int)e->id >> 16, run = (int)e->id >> 8 & UINT8_MAX, half = (int)e->id & 1;
  int turn = lane % group / run;
  return turn % 2 * e->lanes + lane - lane % group + half * group / 2 + turn / 2 * run + lane % run;
}

const expr *expr_read(arena *a, ts_type type, int lanes, int buffer, const expr *offset,
                      const expr *mask) {
  return expr_make(a, OP_READ, type, lanes, buffer, mask ? 2 : 1, (const expr *[]){offset, mask});
}

const expr *expr_register(arena *a, ts_type type, int lanes, int reg) {
  return expr_make(a, OP_REGISTER, type, lanes, reg, 0, NULL);
}

const expr *expr_broadcast(arena *a, const expr *x, int lanes) {
  return x->lanes == lanes ? x : expr_make(a, OP_BROADCAST, x->type, lanes, 0, 1, &x);
}

const statement *statement_with_children(arena *a, const statement *s,
                                         const statement *const *children) {
  if (!s->count)
    return s;
  if (s->kind == STATEMENT_BLOCK)
    return statement_block(a, s->count, children);
  statement copy = *s;
  copy.children = children;
  return make(a, copy);
}

const statement *statement_map_children(arena *a, const statement *s, statement_mapper map,
                                        void *data) {
  const statement **children = NEW_ARRAY(a, const statement *, s->count);
  for (int i = 0; i < s->count; i++)
    children[i] = map(a, s->children[i], data);
  return statement_with_children(a, s, children);
}

const statement *statement_map_exprs(arena *a, const statement *s, expr_mapper map, void *data) {
  statement *copy = COPY_ARRAY(a, statement, s, 1);
  const expr **own[] = {&copy->value, &copy->offset, &copy->mask};
  for (int i = 0; i < COUNT_OF(own); i++)
    if (*own[i])
      *own[i] = map(a, *own[i], data);
  return copy;
}

void statement_visit(const statement *s, void (*visit)(const statement *s, void *data),
                     void *data) {
  visit(s, data);
  for (int i = 0; i < s->count; i++)
    statement_visit(s->children[i], visit, data);
}

void statement_visit_exprs(const statement *s, void (*visit)(const expr *e, void *data),
                           void *data) {
  const expr *own[] = {s->value, s->offset, s->mask};
  for (int i = 0; i < COUNT_OF(own); i++)
    if (own[i])
      expr_visit(own[i], visit, data);
  for (int i = 0; i < s->count; i++)
    statement_visit_exprs(s->children[i], visit, data);
}

typedef struct replacement {
  int variable;
  const expr *value;
} replacement;

static const expr *replace_in_expr(arena *a, const expr *e, void *data) {
  const replacement *r = data;
  return expr_replace_variable(a, e, r->variable, r->value);
}

static const statement *replace_in_statement(arena *a, const statement *s, void *data) {
  s = statement_map_exprs(a, s, replace_in_expr, data);
  return statement_map_children(a, s, replace_in_statement, data);
}

const statement *statement_replace_variable(arena *a, const statement *s, int variable,
                                            const expr *value) {
  return replace_in_statement(a, s, &(replacement){variable, value});
}

typedef struct scratch_use {
  const loop_kernel *kernel;
  int64_t bytes;
} scratch_use;

static void note_scratch(scratch_use *use, int64_t id) {
  const buffer *b = &use->kernel->buffers[id];
  if (b->storage == STORAGE_SCRATCH)
    use->bytes = max64(use->bytes, b->place + b->elements * (int64_t)ts_type_size(b->type));
}

static void note_written_scratch(const statement *s, void *use) {
  if (s->kind == STATEMENT_WRITE)
    note_scratch(use, s->id);
}

static void note_read_scratch(const expr *e, void *use) {
  if (e->op == OP_READ)
    note_scratch(use, e->id);
}

int64_t phase_scratch_bytes(const loop_kernel *k, const phase *p) {
  scratch_use use = {k};
  statement_visit(p->body, note_written_scratch, &use);
  statement_visit_exprs(p->body, note_read_scratch, &use);
  return use.bytes;
}

int64_t offset_alignment(arena *a, const expr *offset, int64_t most) {
  linear sum = linear_of(a, offset);
  int64_t bits = most | sum.constant | linear_step(&sum);
  return bits & -bits;
}
