/* Simplifies index expressions, and the conditions on them. */
#include "ir/simplify.h"

#include "base/integer.h"
#include "ir/facts.h"

/* ---- Division by a constant ---- */

/* sum = unit * high + low, where `high` has each term whose scale is a multiple of the unit. */
typedef struct digits {
  linear high, low;
} digits;

static digits separate(arena *a, const linear *sum, int64_t unit) {
  digits d = {{.constant = floor_div(sum->constant, unit)},
              {.constant = floor_mod(sum->constant, unit)}};
  for (int i = 0; i < sum->count; i++) {
    const term *t = &sum->terms[i];
    if (t->scale % unit)
      linear_add_expr(a, &d.low, t->atom, t->scale);
    else
      linear_add_expr(a, &d.high, t->atom, t->scale / unit);
  }
  return d;
}

/* Whether `low` can be made to lie in [0, unit), by carrying a constant into `high`. */
static bool carry(arena *a, const facts *known, digits *d, int64_t unit) {
  interval range = linear_bounds(a, known, &d->low);
  int64_t carried = floor_div(range.low, unit);
  if (!interval_is_small(range) || carried != floor_div(range.high, unit))
    return false;
  d->high.constant += carried;
  d->low.constant -= carried * unit;
  return true;
}

static bool is_tame(arena *a, const facts *known, const linear *sum) {
  for (int i = 0; i < sum->count; i++)
    if (!interval_is_small(linear_bounds(a, known, &(linear){&sum->terms[i], 1, 0})))
      return false;
  return interval_is_small((interval){sum->constant, sum->constant}) &&
         interval_is_small(linear_bounds(a, known, sum));
}

static digits divide(arena *a, const facts *known, const linear *sum, int64_t divisor);

/* A quotient of a quotient is one division, so that it has one form however it came about. */
static digits irreducible(arena *a, const facts *known, const linear *sum, int64_t divisor) {
  const expr *e = linear_expr(a, sum);
  linear high = linear_of(a, expr_by(a, OP_FLOOR_DIV, e, divisor));
  if (expr_is_by_constant(e, OP_FLOOR_DIV) && e->args[1]->integer <= MAX_ELEMENTS / divisor) {
    linear dividend = linear_of(a, e->args[0]);
    high = divide(a, known, &dividend, divisor * e->args[1]->integer).high;
  }
  if (expr_is_by_constant(e, OP_FLOOR_MOD) && e->args[1]->integer % divisor == 0)
    e = e->args[0];
  return (digits){high, linear_of(a, expr_by(a, OP_FLOOR_MOD, e, divisor))};
}

/* Divides a sum none of whose scales is a multiple of the divisor. A part that stays below a factor
 * of the divisor, as a vector's lane does, passes straight into the remainder. */
static digits divide_by_factor(arena *a, const facts *known, const linear *sum, int64_t divisor) {
  for (int i = 0; i < sum->count; i++) {
    int64_t factor = gcd64(divisor, sum->terms[i].scale % divisor);
    digits parts = separate(a, sum, factor);
    if (factor == 1 || !carry(a, known, &parts, factor))
      continue;
    digits upper = divide(a, known, &parts.high, divisor / factor);
    linear_add(a, &parts.low, &upper.low, factor);
    return (digits){upper.high, parts.low};
  }
  return irreducible(a, known, sum, divisor);
}

/* The quotient as `high`, and the remainder as `low`. */
static digits divide(arena *a, const facts *known, const linear *sum, int64_t divisor) {
  if (!is_tame(a, known, sum))
    return irreducible(a, known, sum, divisor);
  digits d = separate(a, sum, divisor);
  if (carry(a, known, &d, divisor))
    return d;
  digits rest = divide_by_factor(a, known, &d.low, divisor);
  linear_add(a, &d.high, &rest.high, 1);
  return (digits){d.high, rest.low};
}

/* Rewrites one c * (x // c) + x % c as x, which undoes a fusion or a reshape. */
static bool rejoin(arena *a, const facts *known, linear *sum) {
  for (int i = 0; i < sum->count; i++) {
    term rest = sum->terms[i];
    if (!expr_is_by_constant(rest.atom, OP_FLOOR_MOD))
      continue;
    int64_t divisor = rest.atom->args[1]->integer, scale;
    linear whole = linear_of(a, rest.atom->args[0]);
    linear quotient = divide(a, known, &whole, divisor).high;
    if (__builtin_mul_overflow(rest.scale, divisor, &scale) || scale == INT64_MIN ||
        linear_multiple(sum, &quotient) != scale)
      continue;
    linear_add(a, sum, &quotient, -scale);
    linear_add_expr(a, sum, rest.atom, -rest.scale);
    linear_add(a, sum, &whole, rest.scale);
    return true;
  }
  return false;
}

/* ---- Minima and maxima ---- */

typedef struct contest {
  opcode op;
  const expr **rivals;
  int count;
} contest;

static void enter(arena *a, const facts *known, contest *c, const expr *e) {
  if (e->op == c->op) {
    enter(a, known, c, e->args[0]);
    enter(a, known, c, e->args[1]);
    return;
  }
  int kept = 0;
  bool beaten = false;
  for (int i = 0; i < c->count; i++) {
    interval lead = c->op == OP_MAX ? difference_bounds(a, known, e, c->rivals[i])
                                    : difference_bounds(a, known, c->rivals[i], e);
    beaten |= lead.high <= 0;
    if (beaten || lead.low < 0)
      c->rivals[kept++] = c->rivals[i];
  }
  c->count = kept;
  if (!beaten)
    PUSH(a, c->rivals, c->count, e);
}

static const expr *simplify_extreme(arena *a, const facts *known, const expr *e) {
  contest c = {.op = e->op};
  enter(a, known, &c, e);
  const expr *result = c.rivals[0];
  for (int i = 1; i < c.count; i++)
    result = expr_binary(a, e->op, result, c.rivals[i]);
  return result;
}

/* ---- Conditions ---- */

static const expr *simplify_comparison(arena *a, const facts *known, const expr *e) {
  interval gap = difference_bounds(a, known, e->args[1], e->args[0]);
  if (e->op == OP_LT || e->op == OP_LE) {
    int64_t needed = e->op == OP_LT;
    return gap.low >= needed || gap.high < needed ? expr_int(a, TS_BOOL, gap.low >= needed) : e;
  }
  bool equal = gap.low == 0 && gap.high == 0;
  return equal || gap.low > 0 || gap.high < 0 ? expr_int(a, TS_BOOL, equal == (e->op == OP_EQ)) : e;
}

static const expr *simplify_logic(arena *a, const expr *e) {
  if (e->op == OP_NOT && e->args[0]->op == OP_CONSTANT)
    return expr_int(a, TS_BOOL, !e->args[0]->integer);
  if (e->op != OP_AND && e->op != OP_OR)
    return e;
  for (int i = 0; i < 2; i++)
    if (e->args[i]->op == OP_CONSTANT)
      return e->args[i]->integer == (e->op == OP_AND) ? e->args[1 - i] : e->args[i];
  return e;
}

/* The loop IR evaluates both sides, so a side that reads may not assume the condition. */
static const expr *simplify_select(arena *a, const facts *known, const expr *e) {
  const expr *args[3] = {simplify(a, known, e->args[0])};
  if (args[0]->op == OP_CONSTANT)
    return simplify(a, known, e->args[args[0]->integer ? 1 : 2]);
  for (int i = 1; i < 3; i++)
    args[i] = simplify(a, e->args[i]->reads ? known : learn(a, known, args[0], i == 1), e->args[i]);
  return expr_equal(args[1], args[2]) ? args[1] : expr_select(a, args[0], args[1], args[2]);
}

/* ---- The walk ---- */

static const expr *simplify_operand(arena *a, const expr *e, void *known) {
  return simplify(a, known, e);
}

static const expr *simplify_division(arena *a, const facts *known, const expr *e) {
  if (!expr_is_by_constant(e, e->op) || e->args[1]->integer > MAX_ELEMENTS)
    return e;
  linear sum = linear_of(a, e->args[0]);
  if (e->op == OP_DIV && linear_bounds(a, known, &sum).low < 0)
    return e;
  digits d = divide(a, known, &sum, e->args[1]->integer);
  return linear_expr(a, e->op == OP_FLOOR_MOD ? &d.low : &d.high);
}

static const expr *simplify_node(arena *a, const facts *known, const expr *e) {
  if (e->op == OP_SELECT)
    return simplify_select(a, known, e);
  e = expr_map_operands(a, e, simplify_operand, (void *)known);
  if (op_is_comparison(e->op))
    return expr_is_index(e->args[0]) ? simplify_comparison(a, known, e) : e;
  if (e->type == TS_BOOL && e->lanes == 1)
    return simplify_logic(a, e);
  if (!expr_is_index(e))
    return e;
  switch (e->op) {
  case OP_DIV:
  case OP_FLOOR_DIV:
  case OP_FLOOR_MOD: return simplify_division(a, known, e);
  case OP_MIN:
  case OP_MAX: return simplify_extreme(a, known, e);
  default: return e;
  }
}

static const expr *simplify_index(arena *a, const facts *known, const expr *e) {
  linear written = linear_of(a, e), sum = {.constant = written.constant};
  for (int i = 0; i < written.count; i++)
    linear_add_expr(a, &sum, simplify_node(a, known, written.terms[i].atom),
                    written.terms[i].scale);
  while (rejoin(a, known, &sum))
    continue;
  interval range = linear_bounds(a, known, &sum);
  return range.low == range.high ? expr_index(a, range.low) : linear_expr(a, &sum);
}

const expr *simplify(arena *a, const facts *known, const expr *e) {
  if (e->op == OP_CONSTANT)
    return e;
  return expr_is_index(e) ? simplify_index(a, known, e) : simplify_node(a, known, e);
}

interval bounds(arena *a, const facts *known, const expr *e) {
  return index_bounds(a, known, simplify(a, known, e));
}

bool prove(arena *a, const facts *known, const expr *condition) {
  const expr *e = simplify(a, known, condition);
  return e->op == OP_CONSTANT && e->integer;
}

const facts *assume_range(arena *a, const facts *known, const expr *e, int64_t low, int64_t high) {
  return learn_range(a, known, e->count ? simplify(a, known, e) : e, (interval){low, high});
}

const facts *assume(arena *a, const facts *known, const expr *condition, bool truth) {
  return learn(a, known, simplify(a, known, condition), truth);
}

const facts *assume_axes(arena *a, const facts *known, int first, const shape *s) {
  for (int d = 0; d < s->rank; d++)
    known = assume_range(a, known, expr_axis(a, first + d), 0, s->extents[d] - 1);
  return known;
}
