/* The three linear maps of Winograd's convolution along one axis. With n points and a window of r
 * taps, n inputs give n - r + 1 outputs in n products: outputs(inputs(x) * weights(w)). */
#pragma once

#include "ir/program.h"

enum { MAX_POINTS = 8 };

/* `points` is 4, 6 or 8. Each gives element `which` of its result, from all of its operands. */
const expr *toom_cook_input(arena *a, int points, int which, const expr *const *inputs);
const expr *toom_cook_output(arena *a, int points, int outputs, int which,
                             const expr *const *products);

/* Maps f32 weights along each of a set of dimensions, given as bits, which grow to `points`. */
shape toom_cook_shape(shape weights, int points, unsigned dimensions);
const float *toom_cook_weights(arena *a, const tensor *weights, int points, unsigned dimensions);
