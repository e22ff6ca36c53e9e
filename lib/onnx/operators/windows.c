/* Reads the settings of a window that slides over [N, C, spatial...], and places it. */
#include "onnx/operators/windows.h"

#include "base/integer.h"

#include <inttypes.h>

void read_settings(node *n, const char *name, integer_list list, int count, int64_t least,
                   int64_t *settings) {
  if (list.given && list.count != (size_t)count)
    NODE_INVALID(n, "%s has %zu numbers, but the input's shape %s needs %d", name, list.count,
                 shape_text(n->arena, &n->inputs[0]->shape), count);
  for (int i = 0; i < count; i++) {
    settings[i] = list.given ? list.items[i] : least;
    if (settings[i] < least || settings[i] > MAX_SETTING)
      NODE_INVALID(n, "%s is %s, but each must be from %" PRId64 " to %d", name,
                   list_text(n, list.items, list.count), least, MAX_SETTING);
  }
}

int64_t window_reach(const window *w, int d) {
  return (w->result.extents[FIRST_SPATIAL + d] - 1) * w->strides[d] + window_span(w, d);
}

static void pad_to_same(window *w, int d, int64_t extent, bool odd_one_first) {
  w->result.extents[FIRST_SPATIAL + d] = ceil_div(extent, w->strides[d]);
  int64_t total = max64(window_reach(w, d) - extent, 0);
  w->pads[d] = (total + odd_one_first) / 2;
  w->pads[w->rank + d] = total - w->pads[d];
}

/* Rounding up never adds a window that starts beyond the input. */
static int64_t count_windows(const window *w, int d, int64_t extent, bool round_upwards) {
  int64_t room = w->pads[d] + extent + w->pads[w->rank + d] - window_span(w, d);
  if (!round_upwards)
    return floor_div(room, w->strides[d]) + 1;
  int64_t last = ceil_div(room, w->strides[d]);
  return last * w->strides[d] < w->pads[d] + extent ? last + 1 : last;
}

static padding read_padding(node *n, const window *w) {
  if (!*node_text(n, "auto_pad", ""))
    return PADS_GIVEN;
  padding mode = NODE_CHOICE(n, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
  for (int i = 0; mode != PADS_GIVEN && i < 2 * w->rank; i++)
    if (w->pads[i])
      NODE_INVALID(n, "it has both pads and auto_pad");
  return mode;
}

window read_window_settings(node *n, const operand *x, integer_list sizes) {
  require_rank(n, x, FIRST_SPATIAL + 1);
  window w = {x->shape.rank - FIRST_SPATIAL, .result = x->shape};
  read_settings(n, "kernel_shape", sizes, w.rank, 1, w.sizes);
  read_settings(n, "strides", node_integers(n, "strides"), w.rank, 1, w.strides);
  read_settings(n, "dilations", node_integers(n, "dilations"), w.rank, 1, w.dilations);
  read_settings(n, "pads", node_integers(n, "pads"), 2 * w.rank, 0, w.pads);
  w.padding = read_padding(n, &w);
  return w;
}

static void place_windows(node *n, window *w, const shape *input, bool round_upwards) {
  for (int d = 0; d < w->rank; d++) {
    int64_t extent = input->extents[FIRST_SPATIAL + d];
    if (window_keeps_size(w))
      pad_to_same(w, d, extent, w->padding == PADS_SAME_LOWER);
    else
      w->result.extents[FIRST_SPATIAL + d] = count_windows(w, d, extent, round_upwards);
    if (w->result.extents[FIRST_SPATIAL + d] < 1)
      NODE_INVALID(n,
                   "its window spans %" PRId64 " elements of axis %d, more than the input %s has",
                   window_span(w, d), FIRST_SPATIAL + d, shape_text(n->arena, input));
  }
}

window read_window(node *n, const operand *x, integer_list sizes, bool round_upwards) {
  window w = read_window_settings(n, x, sizes);
  place_windows(n, &w, &x->shape, round_upwards);
  return w;
}
