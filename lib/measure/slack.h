/* How far apart two right evaluations of an expression can lie, as another expression. */
#pragma once

#include "ir/expr.h"

/* The slack of a value x is absolute + relative * |x|. One that is infinite or NaN means that the
 * value may be anything, as after a comparison that could go either way. */
typedef struct slack {
  const expr *absolute; /* an f64; null for 0 */
  double relative;
} slack;

static inline bool slack_is_exact(slack s) { return !s.absolute && s.relative == 0; }

/* The slack of a tensor's elements, whose absolute part is a tensor of the same shape. */
typedef struct tensor_slack {
  int absolute; /* 0 for none: such a tensor never comes first */
  double relative;
} tensor_slack;

/* `tensors` has an entry for each tensor that is loaded. Variables are exact. */
slack slack_of(arena *a, const expr *e, const tensor_slack *tensors);
/* Both parts as one f64, given the value that they are the slack of. */
const expr *slack_total(arena *a, slack s, const expr *value);
/* The absolute part as a share of the value, which is infinite if that may be zero. */
const expr *slack_share(arena *a, slack s, const expr *value);

/* The gap between 1 and the next value of a float type, and 0 for any other type. */
double type_epsilon(ts_type type);
/* What a float may lose by being too small, and the greatest finite one. */
double type_underflow(ts_type type);
double type_greatest(ts_type type);

/* The calls below make f64 expressions. In the first three, null stands for 0. */
const expr *slack_add(arena *a, const expr *x, const expr *y);
const expr *slack_scale(arena *a, const expr *x, const expr *factor);
/* Infinite unless `x` is 0. */
const expr *slack_doubt(arena *a, const expr *x);
const expr *slack_constant(arena *a, double value);
/* |x| if that is finite, and otherwise 0, since an infinity or NaN is not rounded. */
const expr *slack_magnitude(arena *a, const expr *x);
/* |x - y|, where an infinity or NaN is as far from all else as a finite number can be. */
const expr *slack_distance(arena *a, const expr *x, const expr *y);
/* What is left of an operand's slack in the minimum or maximum `winner`, and perhaps below 0. */
const expr *slack_in_extreme(arena *a, slack s, const expr *operand, const expr *winner);
