/* Checks that a kernel keeps the rules of the loop IR. */
#include "ir/linear.h"
#include "lower/passes.h"

typedef struct checker {
  arena *arena;
  const loop_kernel *kernel;
  bool *bound;
  const expr **registers; /* a value that each register has had */
} checker;

static void require(const checker *c, bool holds, const char *rule) {
  if (!holds)
    arena_fail(c->arena, TS_ERROR_INTERNAL, "lowering broke a rule of the loop IR: %s", rule);
}

static void check_access(const checker *c, int64_t id, const expr *value, const expr *offset,
                         const expr *mask) {
  require(c, id >= 0 && id < c->kernel->buffer_count && c->kernel->buffers[id].type == value->type,
          "an access has its buffer's type");
  require(c, offset->type == TS_I64 && (offset->lanes == 1 || offset->lanes == value->lanes),
          "an offset is an i64, scalar or with the access's lanes");
  require(c, !mask || (mask->type == TS_BOOL && (mask->lanes == 1 || mask->lanes == value->lanes)),
          "a mask is a bool, scalar or with the access's lanes");
}

static void check_register(const checker *c, int64_t id, const expr *value) {
  require(c, id >= 0 && id < c->kernel->register_count, "a register is declared");
  const expr *before = c->registers[id];
  require(c, !before || (before->type == value->type && before->lanes == value->lanes),
          "a register keeps its type and lanes");
  c->registers[id] = value;
}

static void check_node(const expr *e, void *data) {
  const checker *c = data;
  require(c, e->op != OP_LOAD, "loads have become reads");
  if (e->op == OP_VARIABLE)
    require(c, e->id < c->kernel->variable_count && c->bound[e->id], "a variable is bound");
  if (e->op == OP_READ)
    check_access(c, e->id, e, e->args[0], read_mask(e));
  if (e->op == OP_REGISTER)
    check_register(c, e->id, e);
  for (int i = e->op == OP_SELECT; (int)e->op < PROGRAM_OP_COUNT && i < e->count; i++)
    require(c, e->args[i]->lanes == e->lanes, "operands have their operation's lanes");
}

static void check_statement(checker *c, const statement *s) {
  if (s->kind == STATEMENT_WRITE)
    check_access(c, s->id, s->value, s->offset, s->mask);
  if (s->kind == STATEMENT_SET)
    check_register(c, s->id, s->value);
  if (s->kind == STATEMENT_IF)
    require(c, s->value->type == TS_BOOL && s->value->lanes == 1, "a test is a scalar bool");
  if (s->kind == STATEMENT_LOOP)
    require(c, expr_is_index(s->value) && !c->bound[s->id], "a loop binds a new i64");
  const expr *own[] = {s->value, s->offset, s->mask};
  for (int i = 0; i < COUNT_OF(own); i++)
    if (own[i])
      expr_visit(own[i], check_node, c);

  if (s->kind == STATEMENT_LOOP)
    c->bound[s->id] = true;
  for (int i = 0; i < s->count; i++)
    check_statement(c, s->children[i]);
  if (s->kind == STATEMENT_LOOP)
    c->bound[s->id] = false;
}

void loop_kernel_validate(arena *a, const loop_kernel *k) {
  checker c = {a, k, NEW_ARRAY(a, bool, k->variable_count),
               NEW_ARRAY(a, const expr *, k->register_count)};
  for (int i = 0; i < k->binding_count; i++) {
    expr_visit(k->bindings[i].value, check_node, &c);
    c.bound[i] = true;
  }
  for (const phase *p = k->phases; p < k->phases + k->phase_count; p++) {
    c.bound[p->variable] = true;
    check_statement(&c, p->body);
    c.bound[p->variable] = false;
  }
}
