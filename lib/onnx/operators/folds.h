/* The steps that fold axes, which several operators share. */
#pragma once

#include "onnx/formula.h"

/* ---- reductions.c ---- */

/* A tensor's axes, parted into those that are folded and those of the result. */
typedef struct folding {
  indices all, folded;
  indices kept; /* with an axis of extent 1 for each folded one, if those stay */
  double count; /* of the terms of each result */
} folding;

static inline unsigned axes_from(int first, int rank) { return (1U << rank) - (1U << first); }

/* `axes` is a set of bits. */
folding fold_axes(node *n, const shape *s, unsigned axes, bool stay);
/* The term is a formula over f->all. */
operand folded(node *n, const folding *f, ts_op op, ts_expr term);
operand mean_of(node *n, const folding *f, ts_expr term);
/* The element, at f->all, of a result whose folded axes have stayed. */
ts_expr spread(node *n, const folding *f, const operand *result);
/* The p-norm, in the working type. */
ts_expr norm_over(node *n, ts_expr term, int64_t p, const indices *axes);

/* ---- softmax.c: the scores are a formula over f->all, and so is the result ---- */

/* With `spares_masked`, a row that is all -inf gives zeros rather than NaN. */
ts_expr softmax_of(node *n, const folding *f, ts_expr score, bool spares_masked);
ts_expr log_softmax_of(node *n, const folding *f, ts_expr score);
/* The axes of the node's rows, by its attribute and its opset. */
unsigned row_axes(node *n, int rank);

/* ---- ranking.c ---- */

typedef struct ranking {
  ts_op before;   /* TS_GT or TS_LT */
  bool last_wins; /* of equal ones */
  bool nan_last;  /* rather than before every number */
} ranking;

/* The place, an i64 that is not negative, of the term that ranks first. */
ts_expr place_of_best(node *n, ranking r, ts_expr term, ts_expr place, const indices *axes);
