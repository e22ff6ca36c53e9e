/* The attributes and the steps that operators with a window over [N, C, spatial...] share. */
#pragma once

#include "onnx/formula.h"

enum { FIRST_SPATIAL = 2, MAX_SPATIAL = MAX_RANK - FIRST_SPATIAL };

typedef enum padding { PADS_GIVEN, PADS_NONE, PADS_SAME_UPPER, PADS_SAME_LOWER } padding;

typedef struct window {
  int rank; /* spatial */
  int64_t sizes[MAX_SPATIAL], strides[MAX_SPATIAL], dilations[MAX_SPATIAL];
  int64_t pads[2 * MAX_SPATIAL]; /* the start of each axis, then the end of each */
  padding padding;
  shape result;
} window;

static inline int64_t window_span(const window *w, int d) {
  return (w->sizes[d] - 1) * w->dilations[d] + 1;
}

/* Whether the pads are chosen so that only the strides change the size. */
static inline bool window_keeps_size(const window *w) {
  return w->padding == PADS_SAME_UPPER || w->padding == PADS_SAME_LOWER;
}

/* Checks and copies a list of `count` numbers. The least value is also the default. */
void read_settings(node *n, const char *name, integer_list list, int count, int64_t least,
                   int64_t *settings);
/* Its result still has the input's shape, and automatic pads are still 0. */
window read_window_settings(node *n, const operand *x, integer_list sizes);
/* The same, with the result's spatial extents and all pads worked out. */
window read_window(node *n, const operand *x, integer_list sizes, bool round_upwards);
/* The length of the padded input that the windows reach. */
int64_t window_reach(const window *w, int d);

/* ---- convolution.c ---- */

/* By the node's attributes, and with no bias. */
operand convolve(node *n, const operand *x, const operand *weights);
integer_list filter_sizes(node *n, const operand *x, const operand *weights);
/* Adds that input, if the node has it, along the channels. */
operand add_bias(node *n, const operand *sums, int input);
