/* Evaluates and interpolates at the points 0, then pairs p and -p, and last infinity. */
#include "graph/toom_cook.h"

#include <math.h>
#include <string.h>

/* Points near 1 keep the rounding error low, and these make every coefficient exact in f32. */
static double point(int points, int which) {
  static const double six[MAX_POINTS] = {0, 0.625, -0.625, 1.5, -1.5};
  static const double four_or_eight[MAX_POINTS] = {0, 1, -1, 0.5, -0.5, 2, -2};
  return (points == 6 ? six : four_or_eight)[which];
}

/* The coefficients of the product of x - p, over each finite point p but this one. */
static void vanishing(int points, int which, double coefficients[MAX_POINTS]) {
  memset(coefficients, 0, MAX_POINTS * sizeof *coefficients);
  coefficients[0] = 1;
  for (int other = 0; other < points - 1; other++)
    for (int power = points - 1; other != which && power >= 0; power--)
      coefficients[power] =
          (power ? coefficients[power - 1] : 0) - point(points, other) * coefficients[power];
}

/* sum + factor * x, where a null sum is 0. */
static const expr *add_multiple(arena *a, const expr *sum, double factor, const expr *x) {
  if (factor == 0)
    return sum;
  if (sum && factor == -1)
    return expr_binary(a, OP_SUB, sum, x);
  x = factor == 1 ? x : expr_binary(a, OP_MUL, x, expr_float(a, TS_F32, factor));
  return sum ? expr_binary(a, OP_ADD, sum, x) : x;
}

/* The even and the odd terms are summed apart, since p and -p then share both sums. */
const expr *toom_cook_input(arena *a, int points, int which, const expr *const *inputs) {
  double coefficients[MAX_POINTS];
  vanishing(points, which, coefficients);
  const expr *sum = NULL;
  int degree = which == points - 1 ? points - 1 : points - 2;
  for (int top = degree; top >= degree - 1; top--) {
    const expr *part = NULL;
    for (int power = top; coefficients[top] != 0 && power >= 0; power -= 2)
      part = add_multiple(a, part, coefficients[power] / coefficients[top], inputs[power]);
    sum = add_multiple(a, sum, coefficients[top], part);
  }
  return sum;
}

const expr *toom_cook_output(arena *a, int points, int outputs, int which,
                             const expr *const *products) {
  const expr *sum = which == 0 ? products[0] : which == outputs - 1 ? products[points - 1] : NULL;
  for (int i = 1; i < points - 1; i += 2)
    sum = add_multiple(a, sum, pow(point(points, i), which),
                       expr_binary(a, which % 2 ? OP_SUB : OP_ADD, products[i], products[i + 1]));
  return sum;
}

/* ---- Weights ---- */

shape toom_cook_shape(shape weights, int points, unsigned dimensions) {
  for (int d = 0; d < weights.rank; d++)
    weights.extents[d] = dimensions >> d & 1 ? points : weights.extents[d];
  return weights;
}

static void weight_matrix(int points, int taps, double matrix[MAX_POINTS][MAX_POINTS]) {
  for (int which = 0; which < points - 1; which++) {
    double divisor = 1;
    for (int other = 0; other < points - 1; other++)
      divisor *= other == which ? 1 : point(points, which) - point(points, other);
    for (int tap = 0; tap < taps; tap++)
      matrix[which][tap] = pow(point(points, which), tap) / divisor;
  }
  for (int tap = 0; tap < taps; tap++)
    matrix[points - 1][tap] = tap == taps - 1;
}

static float *map_dimension(arena *a, const float *from, const shape *s, int dimension,
                            int points) {
  int taps = (int)s->extents[dimension];
  int64_t inner = 1;
  for (int d = dimension + 1; d < s->rank; d++)
    inner *= s->extents[d];
  int64_t outer = shape_elements(s) / inner / taps;
  double matrix[MAX_POINTS][MAX_POINTS];
  weight_matrix(points, taps, matrix);
  float *mapped = NEW_ARRAY(a, float, (outer * points * inner)), *to = mapped;
  for (int64_t i = 0; i < outer; i++, from += taps * inner)
    for (int which = 0; which < points; which++)
      for (int64_t j = 0; j < inner; j++) {
        double sum = 0;
        for (int tap = 0; tap < taps; tap++)
          sum += matrix[which][tap] * from[tap * inner + j];
        *to++ = (float)sum;
      }
  return mapped;
}

const float *toom_cook_weights(arena *a, const tensor *weights, int points, unsigned dimensions) {
  arena *scratch = arena_child(a);
  const float *data = weights->data;
  shape s = weights->shape;
  for (int d = 0; d < s.rank; d++)
    if (dimensions >> d & 1) {
      data = map_dimension(dimensions >> d == 1 ? a : scratch, data, &s, d, points);
      s.extents[d] = points;
    }
  arena_release(scratch);
  return data;
}
