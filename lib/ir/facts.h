/* What is known about indices, and the bounds that follow. These calls take expressions that are
 * already simplified; those of simplify.h take any. */
#pragma once

#include "ir/linear.h"
#include "ir/simplify.h"

/* Whether sums and differences of such values follow the laws of whole numbers. */
static inline bool interval_is_small(interval i) {
  const int64_t limit = (int64_t)1 << 60;
  return i.low > -limit && i.low < limit && i.high > -limit && i.high < limit;
}

interval linear_bounds(arena *a, const facts *known, const linear *sum);
interval index_bounds(arena *a, const facts *known, const expr *e);
/* The bounds of x - y, which are small only if x and y are. */
interval difference_bounds(arena *a, const facts *known, const expr *x, const expr *y);

const facts *learn_range(arena *a, const facts *known, const expr *e, interval range);
const facts *learn(arena *a, const facts *known, const expr *condition, bool truth);
