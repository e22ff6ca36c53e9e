/* Makes, compares and rewrites expressions. */
#include "ir/expr.h"

#include "base/random.h"

#include <string.h>

#define OPERATION_ROW(name, text, arity, types) {text, arity, types},
const operation operations[OP_COUNT] = {PROGRAM_OPERATIONS(OPERATION_ROW)
                                            LOOP_OPERATIONS(OPERATION_ROW)};

const expr *expr_make(arena *a, opcode op, ts_type type, int lanes, int64_t id, int count,
                      const expr *const *args) {
  expr *e = arena_alloc(a, 1, sizeof(expr) + (size_t)count * sizeof(const expr *));
  *e = (expr){.op = op, .type = type, .lanes = lanes, .count = count, .id = id};
  e->size = e->depth = 1;
  e->last_variable = op == OP_VARIABLE ? (int)id : -1;
  e->reads =
      op == OP_LOAD || op == OP_READ || op == OP_REGISTER || op == OP_SHUFFLE || op == OP_MMA;
  e->hash =
      mix64(mix64((uint64_t)op << 40 | (uint64_t)type << 32 | (uint32_t)lanes) ^ (uint64_t)id);
  for (int i = 0; i < count; i++) {
    const expr *arg = e->args[i] = args[i];
    e->size += arg->size;
    e->depth = arg->depth >= e->depth ? arg->depth + 1 : e->depth;
    e->last_variable =
        arg->last_variable > e->last_variable ? arg->last_variable : e->last_variable;
    e->reads |= arg->reads;
    e->hash = mix64(e->hash * 3 + arg->hash);
  }
  if (e->size > MAX_EXPR_SIZE || e->depth > MAX_EXPR_DEPTH)
    arena_fail(a, TS_ERROR_LIMIT,
               "an expression has over %d operations or is nested over %d deep; compute a part of "
               "it as a tensor of its own",
               MAX_EXPR_SIZE, MAX_EXPR_DEPTH);
  return e;
}

const expr *expr_int(arena *a, ts_type type, int64_t value) {
  return expr_make(a, OP_CONSTANT, type, 1, value, 0, NULL);
}

const expr *expr_float(arena *a, ts_type type, double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return expr_make(a, OP_CONSTANT, type, 1, bits, 0, NULL);
}

const expr *expr_variable(arena *a, ts_type type, int id) {
  return expr_make(a, OP_VARIABLE, type, 1, id, 0, NULL);
}

const expr *expr_load(arena *a, ts_type type, int tensor, int rank, const expr *const *indices) {
  return expr_make(a, OP_LOAD, type, 1, tensor, rank, indices);
}

const expr *expr_element(arena *a, ts_type type, int tensor, int rank) {
  const expr *axes[MAX_RANK];
  for (int d = 0; d < rank; d++)
    axes[d] = expr_axis(a, d);
  return expr_load(a, type, tensor, rank, axes);
}

const expr *expr_unary(arena *a, opcode op, const expr *x) {
  return expr_make(a, op, x->type, x->lanes, 0, 1, &x);
}

const expr *expr_binary(arena *a, opcode op, const expr *x, const expr *y) {
  ts_type type = op_is_comparison(op) ? TS_BOOL : x->type;
  return expr_make(a, op, type, x->lanes, 0, 2, (const expr *[]){x, y});
}

const expr *expr_select(arena *a, const expr *condition, const expr *then, const expr *otherwise) {
  return expr_make(a, OP_SELECT, then->type, then->lanes, 0, 3,
                   (const expr *[]){condition, then, otherwise});
}

const expr *expr_cast(arena *a, ts_type type, const expr *x) {
  return x->type == type ? x : expr_make(a, OP_CAST, type, x->lanes, 0, 1, &x);
}

const expr *expr_index(arena *a, int64_t value) { return expr_int(a, TS_I64, value); }
const expr *expr_axis(arena *a, int id) { return expr_variable(a, TS_I64, id); }

const expr *expr_by(arena *a, opcode op, const expr *x, int64_t constant) {
  return expr_binary(a, op, x, expr_index(a, constant));
}

const expr *expr_scale_add(arena *a, const expr *x, int64_t scale, const expr *y) {
  return expr_binary(a, OP_ADD, scale == 1 ? x : expr_by(a, OP_MUL, x, scale), y);
}

const expr *expr_both(arena *a, const expr *x, const expr *y) {
  return x && y ? expr_binary(a, OP_AND, x, y) : x ? x : y;
}

bool expr_equal(const expr *x, const expr *y) {
  if (x == y)
    return true;
  if (x->hash != y->hash || x->op != y->op || x->type != y->type || x->lanes != y->lanes ||
      x->id != y->id || x->count != y->count)
    return false;
  for (int i = 0; i < x->count; i++)
    if (!expr_equal(x->args[i], y->args[i]))
      return false;
  return true;
}

bool expr_has(const expr *e, opcode op, int64_t id) {
  if (e->op == op && e->id == id)
    return true;
  for (int i = 0; i < e->count; i++)
    if (expr_has(e->args[i], op, id))
      return true;
  return false;
}

void expr_visit(const expr *e, void (*visit)(const expr *node, void *data), void *data) {
  for (int i = 0; i < e->count; i++)
    expr_visit(e->args[i], visit, data);
  visit(e, data);
}

const expr *expr_map_operands(arena *a, const expr *e, expr_mapper map, void *data) {
  const expr *few[MAX_RANK],
      **args = e->count > MAX_RANK ? NEW_ARRAY(a, const expr *, e->count) : few;
  bool changed = false;
  for (int i = 0; i < e->count; i++) {
    args[i] = map(a, e->args[i], data);
    changed |= args[i] != e->args[i];
  }
  return changed ? expr_make(a, e->op, e->type, e->lanes, e->id, e->count, args) : e;
}

typedef struct rewriting {
  expr_mapper map;
  void *data;
} rewriting;

static const expr *rewrite_node(arena *a, const expr *e, void *data) {
  const rewriting *r = data;
  return r->map(a, expr_map_operands(a, e, rewrite_node, data), r->data);
}

const expr *expr_rewrite(arena *a, const expr *e, expr_mapper map, void *data) {
  return rewrite_node(a, e, &(rewriting){map, data});
}

/* Variable `first` + i becomes values[i]. */
typedef struct substitution {
  int first, count;
  const expr *const *values;
} substitution;

static const expr *substitute_node(arena *a, const expr *e, void *data) {
  const substitution *s = data;
  if (e->last_variable < s->first)
    return e;
  if (e->op != OP_VARIABLE)
    return expr_map_operands(a, e, substitute_node, data);
  int64_t i = e->id - s->first;
  return i < s->count && s->values[i] ? s->values[i] : e;
}

const expr *expr_substitute(arena *a, const expr *e, int count, const expr *const *values) {
  return substitute_node(a, e, &(substitution){0, count, values});
}

const expr *expr_replace_variable(arena *a, const expr *e, int variable, const expr *value) {
  return substitute_node(a, e, &(substitution){variable, 1, &value});
}

bool expr_has_function(const expr *e) {
  bool found = op_is_function(e->op);
  for (int i = 0; !found && i < e->count; i++)
    found = expr_has_function(e->args[i]);
  return found;
}

int load_dimension(const expr *load, int variable) {
  int found = -1;
  for (int d = 0; d < load->count; d++) {
    if (!expr_uses(load->args[d], variable))
      continue;
    if (found >= 0 || load->args[d]->op != OP_VARIABLE)
      return -1;
    found = d;
  }
  return found;
}
