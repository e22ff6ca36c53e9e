/* An i64 expression as a sum of scaled atoms. */
#include "ir/linear.h"

#include "base/integer.h"

#include <string.h>

static int64_t wrapping_add(int64_t x, int64_t y) { return (int64_t)((uint64_t)x + (uint64_t)y); }
static int64_t wrapping_mul(int64_t x, int64_t y) { return (int64_t)((uint64_t)x * (uint64_t)y); }

/* A total order, by innermost variable first. */
static int expr_order(const expr *x, const expr *y) {
  if (x->last_variable != y->last_variable)
    return x->last_variable < y->last_variable ? -1 : 1;
  return (x->hash > y->hash) - (x->hash < y->hash);
}

int linear_find(const linear *sum, const expr *atom) {
  for (int i = 0; i < sum->count; i++)
    if (sum->terms[i].atom->hash == atom->hash && expr_equal(sum->terms[i].atom, atom))
      return i;
  return -1;
}

static void add_atom(arena *a, linear *sum, const expr *atom, int64_t scale) {
  int at = sum->terms ? linear_find(sum, atom) : -1;
  if (at < 0) {
    PUSH(a, sum->terms, sum->count, (term){atom, 0});
    for (at = sum->count - 1; at > 0 && expr_order(atom, sum->terms[at - 1].atom) < 0; at--)
      sum->terms[at] = sum->terms[at - 1];
    sum->terms[at] = (term){atom, 0};
  }
  term *t = &sum->terms[at];
  t->scale = wrapping_add(t->scale, scale);
  if (!t->scale)
    memmove(t, t + 1, (size_t)(--sum->count - at) * sizeof *t);
}

void linear_add_expr(arena *a, linear *sum, const expr *e, int64_t scale) {
  if (e->op == OP_CONSTANT) {
    sum->constant = wrapping_add(sum->constant, wrapping_mul(e->integer, scale));
  } else if (e->op == OP_ADD || e->op == OP_SUB) {
    linear_add_expr(a, sum, e->args[0], scale);
    linear_add_expr(a, sum, e->args[1], e->op == OP_ADD ? scale : wrapping_mul(scale, -1));
  } else if (e->op == OP_NEG) {
    linear_add_expr(a, sum, e->args[0], wrapping_mul(scale, -1));
  } else if (e->op == OP_MUL && e->args[1]->op == OP_CONSTANT) {
    linear_add_expr(a, sum, e->args[0], wrapping_mul(scale, e->args[1]->integer));
  } else if (e->op == OP_MUL && e->args[0]->op == OP_CONSTANT) {
    linear_add_expr(a, sum, e->args[1], wrapping_mul(scale, e->args[0]->integer));
  } else {
    add_atom(a, sum, e, scale);
  }
}

void linear_add(arena *a, linear *sum, const linear *other, int64_t scale) {
  for (int i = 0; i < other->count; i++)
    add_atom(a, sum, other->terms[i].atom, wrapping_mul(other->terms[i].scale, scale));
  sum->constant = wrapping_add(sum->constant, wrapping_mul(other->constant, scale));
}

linear linear_of(arena *a, const expr *e) {
  linear sum = {0};
  linear_add_expr(a, &sum, e, 1);
  return sum;
}

linear linear_difference(arena *a, const expr *x, const expr *y) {
  linear sum = linear_of(a, x);
  linear_add_expr(a, &sum, y, -1);
  return sum;
}

const expr *linear_expr(arena *a, const linear *sum) {
  const expr *e = NULL;
  for (int i = 0; i < sum->count; i++) {
    const term *t = &sum->terms[i];
    const expr *scaled = t->scale == 1 ? t->atom : expr_by(a, OP_MUL, t->atom, t->scale);
    e = e ? expr_binary(a, OP_ADD, e, scaled) : scaled;
  }
  if (!e)
    return expr_index(a, sum->constant);
  return sum->constant ? expr_by(a, OP_ADD, e, sum->constant) : e;
}

int64_t linear_multiple(const linear *sum, const linear *part) {
  int64_t multiple = 0;
  for (int i = 0; i < part->count; i++) {
    int at = linear_find(sum, part->terms[i].atom);
    if (at < 0 || sum->terms[at].scale == INT64_MIN)
      return 0;
    int64_t whole = sum->terms[at].scale, unit = part->terms[i].scale;
    if (whole % unit || (multiple && whole / unit != multiple))
      return 0;
    multiple = whole / unit;
  }
  return multiple;
}

int64_t linear_step(const linear *sum) {
  int64_t step = 0;
  for (int i = 0; i < sum->count; i++)
    step = sum->terms[i].scale == INT64_MIN ? 1 : gcd64(step, sum->terms[i].scale);
  return step;
}

bool linear_stride(const linear *sum, int variable, int64_t *stride) {
  *stride = 0;
  for (int i = 0; i < sum->count; i++) {
    const term *t = &sum->terms[i];
    if (t->atom->op == OP_VARIABLE && t->atom->id == variable)
      *stride = t->scale;
    else if (expr_uses(t->atom, variable))
      return false;
  }
  return true;
}
