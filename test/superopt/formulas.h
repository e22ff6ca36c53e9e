/* Programs in which there is something to discover. */
#pragma once

#include "base/random.h"
#include "ir/builder.h"
#include "superopt/discover.h"

typedef enum formula_kind {
  ATTENTION,
  CAUSAL_ATTENTION,
  GROUPED_ATTENTION,
  NORMED_PRODUCT,
  GATED_PRODUCTS,
  TWO_LAYERS,
  FORMULA_KINDS
} formula_kind;

/* `terms` is the length of the loop that is to be found. The weights are random constants. */
const ts_program *build_formula(arena *a, formula_kind kind, int64_t rows, int64_t terms,
                                int64_t columns, random_state *r);

/* Ends with the arena. */
/* The best graph of FORM_BLOCKS, which must exist. */
const discovered *discover_blocks(arena *a, const program *p);
