/* Random scalar formulas that stay well conditioned, for random_program.c. */
#pragma once

#include "base/random.h"
#include "ir/builder.h"

typedef struct dice {
  random_state *random;
  ts_builder *builder;
} dice;

static inline int64_t roll(const dice *d, int64_t limit) { return random_below(d->random, limit); }
static inline bool one_in(const dice *d, int64_t count) { return roll(d, count) == 0; }
#define PICK(d, array) ((array)[roll(d, COUNT_OF(array))])

/* What is known of a value. Only an exact one may be compared, rounded, or cast to more precision:
 * any other depends on the order of sums, on fused multiply-adds or on a math function's error. */
typedef struct quality {
  ts_type type;
  bool exact;
  double bound; /* on the magnitude of a float */
} quality;

typedef struct formula {
  ts_expr id;
  quality is;
} formula;

/* Mostly f32. */
ts_type random_type(const dice *d);
formula random_constant(const dice *d, ts_type type);

bool can_convert(quality from, ts_type to);
formula formula_convert(const dice *d, formula x, ts_type to);

/* Some operation on operands of one type, which gives that type. */
formula random_unary(const dice *d, formula x);
formula random_binary(const dice *d, formula x, formula y);
/* Some fold of `terms` values. Only a sum or a product is chosen where there are none. */
formula random_fold(const dice *d, formula x, int64_t terms, uint32_t count, const ts_expr *axes);
