/* What is known about indices, and the bounds that follow. */
#include "ir/facts.h"

#include "base/integer.h"

/* `sum` lies in `range`. It has no constant, and its scales have no common factor. */
struct facts {
  const facts *older;
  linear sum;
  interval range;
};

static const interval anything = {INT64_MIN, INT64_MAX};

static interval intersect(interval x, interval y) {
  return (interval){max64(x.low, y.low), min64(x.high, y.high)};
}

static interval hull(interval x, interval y) {
  return (interval){min64(x.low, y.low), max64(x.high, y.high)};
}

static interval add(interval x, interval y) {
  interval sum;
  bool wraps = __builtin_add_overflow(x.low, y.low, &sum.low) ||
               __builtin_add_overflow(x.high, y.high, &sum.high);
  return wraps ? anything : sum;
}

static interval scale(interval x, int64_t factor) {
  int64_t first, second;
  if (__builtin_mul_overflow(x.low, factor, &first) ||
      __builtin_mul_overflow(x.high, factor, &second))
    return anything;
  return factor < 0 ? (interval){second, first} : (interval){first, second};
}

static interval cast_bounds(ts_type from) {
  int bits = from == TS_BOOL ? 1 : 8 * (int)ts_type_size(from);
  if (type_is_float(from) || bits == 64)
    return anything;
  int64_t values = (int64_t)1 << bits;
  return type_is_signed(from) ? (interval){-values / 2, values / 2 - 1} : (interval){0, values - 1};
}

static interval binary_bounds(opcode op, interval x, interval y) {
  switch (op) {
  case OP_MIN: return (interval){min64(x.low, y.low), min64(x.high, y.high)};
  case OP_MAX: return (interval){max64(x.low, y.low), max64(x.high, y.high)};
  case OP_MUL: return hull(scale(x, y.low), scale(x, y.high));
  case OP_FLOOR_MOD: return y.low > 0 && y.high > 0 ? (interval){0, y.high - 1} : anything;
  case OP_FLOOR_DIV:
    if (y.low <= 0 || y.high <= 0)
      return anything;
    return (interval){min64(floor_div(x.low, y.low), floor_div(x.low, y.high)),
                      max64(floor_div(x.high, y.low), floor_div(x.high, y.high))};
  case OP_DIV:
    if (y.low != y.high || y.low <= 0)
      return anything;
    return (interval){x.low / y.low, x.high / y.low};
  case OP_AND: return y.low >= 0 ? (interval){0, y.high} : anything;
  default: return anything;
  }
}

static interval operation_bounds(arena *a, const facts *known, const expr *e) {
  if (e->op == OP_CAST)
    return cast_bounds(e->args[0]->type);
  if (e->op == OP_SELECT)
    return hull(index_bounds(a, learn(a, known, e->args[0], true), e->args[1]),
                index_bounds(a, learn(a, known, e->args[0], false), e->args[2]));
  if (e->op == OP_ABS) {
    interval x = index_bounds(a, known, e->args[0]);
    return interval_is_small(x) ? (interval){max64(0, max64(x.low, -x.high)), max64(x.high, -x.low)}
                                : anything;
  }
  if (operations[e->op].arity != 2)
    return anything;
  return binary_bounds(e->op, index_bounds(a, known, e->args[0]),
                       index_bounds(a, known, e->args[1]));
}

static interval atom_bounds(arena *a, const facts *known, const expr *atom) {
  interval range = operation_bounds(a, known, atom);
  for (const facts *f = known; f; f = f->older) {
    const term *only = f->sum.terms;
    if (f->sum.count == 1 && only->atom->hash == atom->hash && expr_equal(only->atom, atom))
      range = intersect(range, scale(f->range, only->scale));
  }
  return range;
}

/* Bounds the sum from its terms' bounds, but for the terms of `part`, which lie in `range`. */
static interval total(const linear *sum, const interval *terms, const linear *part,
                      interval range) {
  range = add(range, (interval){sum->constant, sum->constant});
  for (int i = 0; i < sum->count; i++)
    if (linear_find(part, sum->terms[i].atom) < 0)
      range = add(range, terms[i]);
  return range;
}

interval linear_bounds(arena *a, const facts *known, const linear *sum) {
  interval *terms = NEW_ARRAY(a, interval, sum->count);
  for (int i = 0; i < sum->count; i++)
    terms[i] = scale(atom_bounds(a, known, sum->terms[i].atom), sum->terms[i].scale);
  interval range = total(sum, terms, &(linear){0}, (interval){0, 0});
  for (const facts *f = known; f && sum->count > 1; f = f->older) {
    int64_t multiple = f->sum.count > 1 ? linear_multiple(sum, &f->sum) : 0;
    if (multiple)
      range = intersect(range, total(sum, terms, &f->sum, scale(f->range, multiple)));
  }
  return range;
}

interval index_bounds(arena *a, const facts *known, const expr *e) {
  if (e->op == OP_CONSTANT)
    return (interval){e->integer, e->integer};
  linear sum = linear_of(a, e);
  return linear_bounds(a, known, &sum);
}

interval difference_bounds(arena *a, const facts *known, const expr *x, const expr *y) {
  if (!interval_is_small(index_bounds(a, known, x)) ||
      !interval_is_small(index_bounds(a, known, y)))
    return anything;
  linear difference = linear_difference(a, x, y);
  return linear_bounds(a, known, &difference);
}

/* Moving the constant and the common factor to the range's side is sound only if nothing wraps. */
static const facts *learn_sum(arena *a, const facts *known, linear sum, interval range) {
  int64_t step = linear_step(&sum), constant = sum.constant;
  sum.constant = 0;
  interval before = linear_bounds(a, known, &sum);
  if (!step || !interval_is_small(before) || !interval_is_small(range) ||
      !interval_is_small((interval){constant, constant}))
    return known;
  for (int i = 0; i < sum.count; i++) {
    if (!interval_is_small(atom_bounds(a, known, sum.terms[i].atom)) ||
        !interval_is_small((interval){sum.terms[i].scale, 0}))
      return known;
    sum.terms[i].scale /= step;
  }
  facts fact = {
      known, sum, {ceil_div(range.low - constant, step), floor_div(range.high - constant, step)}};
  return COPY_ARRAY(a, facts, &fact, 1);
}

/* Memory and registers change, so nothing is learnt about what reads them. */
const facts *learn_range(arena *a, const facts *known, const expr *e, interval range) {
  if (e->reads)
    return known;
  linear sum = linear_of(a, e);
  if (e->op == OP_VARIABLE)
    return COPY_ARRAY(a, facts, &((facts){known, sum, range}), 1);
  return learn_sum(a, known, sum, intersect(range, linear_bounds(a, known, &sum)));
}

/* Learns that x + gap <= y. */
static const facts *learn_order(arena *a, const facts *known, const expr *x, const expr *y,
                                int64_t gap) {
  if (y->op == OP_MIN)
    return learn_order(a, learn_order(a, known, x, y->args[0], gap), x, y->args[1], gap);
  if (x->op == OP_MAX)
    return learn_order(a, learn_order(a, known, x->args[0], y, gap), x->args[1], y, gap);
  interval range = difference_bounds(a, known, y, x);
  if (range.low >= gap)
    return known;
  return learn_sum(a, known, linear_difference(a, y, x), (interval){gap, range.high});
}

static const facts *learn_unequal(arena *a, const facts *known, const expr *x, const expr *y) {
  interval range = difference_bounds(a, known, y, x);
  if (range.low == 0)
    return learn_order(a, known, x, y, 1);
  return range.high == 0 ? learn_order(a, known, y, x, 1) : known;
}

const facts *learn(arena *a, const facts *known, const expr *condition, bool truth) {
  opcode op = condition->op;
  if (op == OP_NOT)
    return learn(a, known, condition->args[0], !truth);
  if (op == (truth ? OP_AND : OP_OR))
    return learn(a, learn(a, known, condition->args[0], truth), condition->args[1], truth);
  if (!op_is_comparison(op) || !expr_is_index(condition->args[0]) || condition->reads)
    return known;
  const expr *x = condition->args[0], *y = condition->args[1];
  if (op == OP_LT || op == OP_LE)
    return truth ? learn_order(a, known, x, y, op == OP_LT)
                 : learn_order(a, known, y, x, op == OP_LE);
  if (truth == (op == OP_NE))
    return learn_unequal(a, known, x, y);
  return learn_order(a, learn_order(a, known, x, y, 0), y, x, 0);
}
