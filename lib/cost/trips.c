/* Averages the extent of a loop that is shorter in its last tiles. */
#include "base/integer.h"
#include "cost/survey.h"

/* Among more tiles than this, the short ones do not matter. */
enum { MAX_COUNTERS = 8, MAX_TILES = 256 };

/* An outer variable, or one digit of a fused one. Each is taken to run on its own. */
typedef struct counter {
  const expr *digit;
  interval range;
  int64_t value;
} counter;

typedef struct odometer {
  counter counters[MAX_COUNTERS];
  int count;
  int64_t tiles;
} odometer;

static bool is_division(const expr *e) {
  return expr_is_by_constant(e, OP_FLOOR_DIV) || expr_is_by_constant(e, OP_FLOOR_MOD);
}

static bool is_digit(const expr *e) {
  return e->op == OP_VARIABLE || (is_division(e) && is_digit(e->args[0]));
}

static const counter *find_counter(const odometer *o, const expr *e) {
  for (int i = 0; i < o->count; i++)
    if (expr_equal(o->counters[i].digit, e))
      return &o->counters[i];
  return NULL;
}

/* False if the expression is beyond `evaluate`, or has too many tiles. */
static bool add_counters(arena *a, const facts *known, const expr *e, odometer *o) {
  if (e->op == OP_CONSTANT || find_counter(o, e))
    return true;
  if (!is_digit(e))
    return (is_division(e) || e->op == OP_ADD || e->op == OP_SUB || e->op == OP_MUL ||
            e->op == OP_MIN || e->op == OP_MAX) &&
           add_counters(a, known, e->args[0], o) && add_counters(a, known, e->args[1], o);
  interval range = index_bounds(a, known, e);
  if (o->count == MAX_COUNTERS || !interval_is_small(range) || range.high < range.low ||
      range.high - range.low >= MAX_TILES / o->tiles)
    return false;
  o->tiles *= range.high - range.low + 1;
  o->counters[o->count++] = (counter){e, range, range.low};
  return true;
}

static int64_t evaluate(const odometer *o, const expr *e) {
  if (e->op == OP_CONSTANT)
    return e->integer;
  if (is_digit(e))
    return find_counter(o, e)->value;
  int64_t x = evaluate(o, e->args[0]), y = evaluate(o, e->args[1]);
  switch (e->op) {
  case OP_ADD: return x + y;
  case OP_SUB: return x - y;
  case OP_MUL: return x * y;
  case OP_MIN: return min64(x, y);
  case OP_MAX: return max64(x, y);
  case OP_FLOOR_DIV: return floor_div(x, y);
  default: return floor_mod(x, y);
  }
}

static void advance(odometer *o) {
  for (counter *c = o->counters; c < o->counters + o->count && c->value++ == c->range.high; c++)
    c->value = c->range.low;
}

trips count_trips(arena *a, const facts *known, const expr *extent, int64_t lanes) {
  int64_t most = min64(max64(index_bounds(a, known, extent).high, 1), MAX_ELEMENTS);
  trips full = {(double)most, (double)most, (double)ceil_div(most, lanes)};
  odometer o = {.tiles = 1};
  if (!add_counters(a, known, extent, &o))
    return full;
  /* The loops around have already skipped the empty tiles. */
  double runs = 0, iterations = 0, steps = 0;
  for (int64_t i = 0; i < o.tiles; i++, advance(&o)) {
    int64_t value = min64(max64(evaluate(&o, extent), 0), most);
    runs += value > 0;
    iterations += (double)value;
    steps += (double)ceil_div(value, lanes);
  }
  return runs > 0 ? (trips){full.most, iterations / runs, steps / runs} : full;
}
