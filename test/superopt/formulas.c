/* Builds the plain formulas of attention and of the layers around it. */
#include "superopt/formulas.h"

#include "runtime/executor.h"
#include "support/buffers.h"
#include "support/building.h"
#include "support/testing.h"

#include <math.h>

typedef struct sizes {
  arena *arena;
  random_state *random;
  int64_t rows, terms, columns;
} sizes;

static ts_tensor weights(ts_builder *b, const sizes *s, int64_t rows, int64_t columns) {
  return ts_constant(b, "w", TS_F32, SHAPE(rows, columns),
                     random_elements(s->arena, TS_F32, rows * columns, s->random));
}

static ts_tensor attention(ts_builder *b, const sizes *s, formula_kind kind) {
  enum { HEADS = 4, WIDTH = 6 };
  int64_t group = kind == GROUPED_ATTENTION ? 2 : 1;
  ts_tensor q = ts_input(b, "q", TS_F32, SHAPE(HEADS, s->rows, WIDTH)),
            k = ts_input(b, "k", TS_F32, SHAPE(HEADS / group, s->terms, WIDTH)),
            v = ts_input(b, "v", TS_F32, SHAPE(HEADS / group, s->terms, s->columns));
  ts_expr h = ts_axis(b, HEADS), i = ts_axis(b, s->rows), j = ts_axis(b, s->terms),
          d = ts_axis(b, WIDTH), e = ts_axis(b, s->columns);
  ts_expr g = group > 1 ? ts_binary(b, TS_FLOOR_DIV, h, ts_index(b, group)) : h;
  ts_expr score = TS_SUM(b, ts_mul(b, TS_AT(b, q, h, i, d), TS_AT(b, k, g, j, d)), d);
  if (kind == CAUSAL_ATTENTION) /* hides the first steps of most rows, and all of some */
    score = ts_select(b, ts_binary(b, TS_LE, ts_mul(b, i, i), j), score,
                      ts_float(b, TS_F32, -INFINITY));
  ts_tensor scores = TS_COMPUTE(b, score, h, i, j);
  score = TS_AT(b, scores, h, i, j);
  ts_tensor peaks = TS_COMPUTE(b, ts_reduce(b, TS_MAX, score, TS_LIST(j)), h, i);
  ts_tensor powers =
      TS_COMPUTE(b, ts_unary(b, TS_EXP, ts_sub(b, score, TS_AT(b, peaks, h, i))), h, i, j);
  ts_tensor totals = TS_COMPUTE(b, TS_SUM(b, TS_AT(b, powers, h, i, j), j), h, i);
  ts_expr share = ts_binary(b, TS_DIV, TS_AT(b, powers, h, i, j), TS_AT(b, totals, h, i));
  return TS_COMPUTE(b, TS_SUM(b, ts_mul(b, share, TS_AT(b, v, g, j, e)), j), h, i, e);
}

static ts_tensor layers(ts_builder *b, const sizes *s, formula_kind kind) {
  enum { NARROW = 7 };
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(s->rows, kind == TWO_LAYERS ? NARROW : s->terms)),
            w = weights(b, s, s->terms, s->columns);
  ts_expr i = ts_axis(b, s->rows), j = ts_axis(b, s->terms), e = ts_axis(b, s->columns);
  if (kind == GATED_PRODUCTS) {
    ts_tensor gate = ts_matmul(b, x, w), up = ts_matmul(b, x, weights(b, s, s->terms, s->columns));
    ts_expr opened = ts_unary(b, TS_ABS, TS_AT(b, gate, i, e));
    return TS_COMPUTE(b, ts_mul(b, opened, TS_AT(b, up, i, e)), i, e);
  }
  if (kind == TWO_LAYERS)
    x = ts_matmul(b, x, weights(b, s, NARROW, s->terms));
  ts_expr own = TS_AT(b, x, i, j);
  if (kind == TWO_LAYERS)
    return ts_matmul(b, TS_COMPUTE(b, ts_unary(b, TS_TANH, own), i, j), w);
  ts_tensor norms = TS_COMPUTE(b, ts_unary(b, TS_SQRT, TS_SUM(b, ts_mul(b, own, own), j)), i);
  return ts_matmul(b, TS_COMPUTE(b, ts_binary(b, TS_DIV, own, TS_AT(b, norms, i)), i, j), w);
}

const ts_program *build_formula(arena *a, formula_kind kind, int64_t rows, int64_t terms,
                                int64_t columns, random_state *r) {
  ts_builder *b = ts_builder_create();
  sizes s = {a, r, rows, terms, columns};
  ts_output(b, "y", (kind < NORMED_PRODUCT ? attention : layers)(b, &s, kind));
  return finish_in(a, b);
}

const discovered *discover_blocks(arena *a, const program *p) {
  target gpu = target_named(a, "cuda-sm80");
  discoverer d = {&gpu, {false, INFINITY, executor_start(a, 1)}};
  const discovered *found = discover(a, lift_program(a, p), &d).best[FORM_BLOCKS];
  if (!found || found->fault)
    arena_fail(a, TS_ERROR_INTERNAL, "no block graph: %s", found ? found->fault : "none was found");
  return found;
}
