/* Answers questions about stages and programs. */
#include "ir/program.h"

#include "ir/scalar.h"

static bool is_variable(const expr *e, int id) { return e->op == OP_VARIABLE && e->id == id; }

/* ---- What stages read ---- */

const expr *stage_element(arena *a, const stage *s) {
  return expr_element(a, s->values[0]->type, s->results[0], s->space.rank);
}

bool stage_reads(const stage *s, int tensor) {
  for (int i = 0; i < s->width; i++)
    if (expr_has(s->values[i], OP_LOAD, tensor))
      return true;
  return false;
}

bool load_joins_axes(const expr *load, const stage *reduction) {
  if (load->op != OP_LOAD || !load->count || !reduction->combiner)
    return false;
  const expr *last = load->args[load->count - 1];
  int axes = 0;
  for (int axis = 0; axis < reduction->space.rank; axis++)
    axes += expr_uses(last, axis);
  return axes > 1 && last->last_variable < reduction->space.rank;
}

typedef struct row_search {
  const stage *reader, *producer;
  int rank;
} row_search;

static void note_rows(const expr *e, void *data) {
  row_search *s = data;
  const shape *own = &s->reader->space, *read = &s->producer->space;
  for (int i = 0; e->op == OP_LOAD && i < s->producer->width; i++) {
    if (e->id != s->producer->results[i])
      continue;
    int d = 0;
    while (d < s->rank && d < own->rank && d < read->rank && own->extents[d] == read->extents[d] &&
           (own->extents[d] == 1 || is_variable(e->args[d], d)))
      d++;
    s->rank = d;
  }
}

int stage_shared_rows(const stage *reader, const stage *producer) {
  row_search s = {reader, producer, MAX_RANK};
  for (int i = 0; i < reader->width; i++)
    expr_visit(reader->values[i], note_rows, &s);
  return s.rank;
}

/* ---- Folds ---- */

bool op_can_fold(opcode op) {
  return op == OP_ADD || op == OP_MUL || (op >= OP_MIN && op <= OP_XOR);
}

static scalar identity_of(opcode op, ts_type type) {
  switch (op) {
  case OP_MUL: return scalar_from_int(type, 1);
  case OP_MIN: return scalar_highest(type);
  case OP_MAX: return scalar_lowest(type);
  case OP_AND: return scalar_from_int(type, -1);
  default: return scalar_from_int(type, 0);
  }
}

const combiner *combiner_of(arena *a, opcode op, ts_type type) {
  combiner *c = NEW(a, combiner);
  c->identity[0] = expr_scalar(a, type, identity_of(op, type));
  c->merge[0] = expr_binary(a, op, expr_variable(a, type, 0), expr_variable(a, type, 1));
  return c;
}

opcode stage_fold_operation(const stage *s) {
  if (!s->combiner || s->width != 1)
    return OP_COUNT;
  const expr *merge = s->combiner->merge[0];
  bool plain = op_can_fold(merge->op) && is_variable(merge->args[0], 0) &&
               is_variable(merge->args[1], 1) &&
               s->combiner->identity[0]->integer == identity_of(merge->op, merge->type).integer;
  return plain ? merge->op : OP_COUNT;
}

/* ---- Whole programs ---- */

static uint64_t arithmetic_of(opcode op) {
  if (!op_is_dot(op))
    return op >= OP_NEG; /* leaves, selects and casts are free */
  uint64_t products = op == OP_PAIR_DOT || op == OP_BF16_DOT ? 2 : 4;
  return 2 * products - 1;
}

/* Work on indices alone is no part of the arithmetic, but a merge has no indices. */
static uint64_t arithmetic_in(const expr *e, bool in_merge) {
  if (e->op == OP_LOAD || !(e->reads || in_merge))
    return 0;
  uint64_t count = arithmetic_of(e->op);
  for (int i = 0; i < e->count; i++)
    count += arithmetic_in(e->args[i], in_merge);
  return count;
}

uint64_t program_operations(const program *p) {
  uint64_t total = 0;
  for (int n = 0; n < p->stage_count; n++) {
    const stage *s = &p->stages[n];
    uint64_t count = 0;
    for (int i = 0; i < s->width; i++)
      count += arithmetic_in(s->values[i], false) +
               (s->combiner ? arithmetic_in(s->combiner->merge[i], true) : 0);
    count *= (uint64_t)shape_elements(&s->space);
    if (__builtin_mul_overflow(count, shape_elements(&s->reduction), &count) ||
        __builtin_add_overflow(total, count, &total))
      return UINT64_MAX;
  }
  return total;
}

int64_t program_constant_bytes(const program *p) {
  int64_t bytes = 0;
  for (int i = 0; i < p->tensor_count; i++)
    if (p->tensors[i].role == ROLE_CONSTANT)
      bytes += tensor_bytes(&p->tensors[i]);
  return bytes;
}
