/* Sees a weighted sum as one or two windows that slide in steps of one, over one axis of channels.
 *
 * A window with a stride is a shorter one over each phase of that stride. The phases count as
 * channels, and so do all the sum's other axes. */
#pragma once

#include "graph/weighted_sum.h"

enum { MAX_WINDOWS = 2 };

typedef struct window {
  int axis, tap;  /* the space axis that it slides along, and the reduction axis across it */
  int place;      /* of its axis among the rows */
  int64_t phases; /* the taps that it moves on by */
  int64_t taps;   /* in each phase, of which the last may lie beyond the window */
} window;

/* A digit of the channel: the first values of a reduction axis. */
typedef struct strand {
  int axis;
  int64_t extent;
} strand;

typedef struct convolution {
  const stage *stage;
  weighted_sum sum;
  int rows[MAX_RANK], row_count; /* the long space axes, but for the filters */
  window windows[MAX_WINDOWS];
  int window_count;
  strand strands[MAX_RANK]; /* outermost first */
  int strand_count;
  int64_t channels;
  int64_t first_weight, weight_strides[MAX_AXES]; /* in elements */
} convolution;

/* The kernel's one reduction must be a sum in 32 bits whose constant weights all rows share. Of the
 * windows with at most `most_taps` in a phase, it takes the innermost. Null if there is none. */
const convolution *match_convolution(arena *a, const program *kernel, int most_taps,
                                     int most_windows);

/* The pixel at these rows and this channel. Where a window slides, a row may lie beyond the last
 * that any result reads, and is then 0; `extents` says how far the rows go. */
const expr *convolution_pixel(arena *a, const convolution *c, const int64_t *extents,
                              const expr *const *rows, const expr *channel);
/* The weights by filter, channel, and the tap of each window. */
shape convolution_weight_shape(const convolution *c);
const void *convolution_weights(arena *a, const convolution *c, const void *written);
bool convolutions_gather_alike(const convolution *x, const convolution *y);
