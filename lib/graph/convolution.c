/* Finds a convolution's windows and channels, and gathers its pixels and weights by them. */
#include "graph/convolution.h"

#include "base/integer.h"
#include "graph/links.h"
#include "ir/linear.h"
#include "ir/scalar.h"

#include <string.h>

/* With shorter phases, no algorithm saves what the gathering costs. */
enum { LEAST_TAPS_IN_PHASE = 3 };

/* ---- Matching ---- */

/* How many steps along the tap read what one step along the axis does, or 0. */
static int64_t phases_of(arena *a, const expr *load, int axis, int tap) {
  int64_t along[MAX_RANK], across[MAX_RANK], phases = 0;
  for (int d = 0; d < load->count; d++) {
    linear index = linear_of(a, load->args[d]);
    if (!linear_stride(&index, axis, &along[d]) || !linear_stride(&index, tap, &across[d]))
      return 0;
    phases = across[d] ? along[d] / across[d] : phases;
  }
  for (int d = 0; d < load->count; d++)
    if (phases < 1 || along[d] % phases || along[d] / phases != across[d])
      return 0;
  return phases;
}

/* Its taps are 0 if it is not one to take. */
static window window_across(arena *a, const convolution *c, int tap, int most_taps) {
  for (int place = 0; place < c->row_count; place++) {
    int64_t phases = phases_of(a, c->sum.other, c->rows[place], tap);
    int64_t taps = phases ? ceil_div(stage_axis_extent(c->stage, tap), phases) : 0;
    if (taps >= (phases > 1 ? LEAST_TAPS_IN_PHASE : 2) && taps <= most_taps &&
        !(c->window_count && c->windows[0].place == place))
      return (window){c->rows[place], tap, place, phases, taps};
  }
  return (window){0};
}

static void match_terms(arena *a, convolution *c, int most_taps, int most_windows) {
  c->channels = 1;
  for (int axis = stage_axis_count(c->stage) - 1; axis >= c->stage->space.rank; axis--) {
    strand own = {axis, stage_axis_extent(c->stage, axis)};
    window w = window_across(a, c, axis, most_taps);
    if (w.taps && c->window_count < most_windows) {
      memmove(c->windows + 1, c->windows, (size_t)c->window_count++ * sizeof w);
      c->windows[0] = w;
      own.extent = w.phases;
    }
    if (own.extent > 1) {
      memmove(c->strands + 1, c->strands, (size_t)c->strand_count++ * sizeof own);
      c->strands[0] = own;
      c->channels *= own.extent;
    }
  }
}

static bool match_weights(arena *a, convolution *c, const shape *written) {
  linear place = {0};
  int64_t stride = 1;
  for (int d = written->rank - 1; d >= 0; stride *= written->extents[d--])
    linear_add_expr(a, &place, c->sum.weights->args[d], stride);
  c->first_weight = place.constant;
  for (const term *t = place.terms; t < place.terms + place.count; t++) {
    if (t->atom->op != OP_VARIABLE)
      return false;
    c->weight_strides[t->atom->id] = t->scale;
  }
  return true;
}

static bool match_rows(convolution *c) {
  for (int axis = 0; axis < c->stage->space.rank; axis++) {
    if (axis == c->sum.channel || c->stage->space.extents[axis] == 1)
      continue;
    if (expr_uses(c->sum.weights, axis))
      return false;
    c->rows[c->row_count++] = axis;
  }
  return true;
}

static int count_loads(arena *a, const program *p, int64_t t) {
  int count = 0;
  for (int s = 0; s < p->stage_count; s++) {
    load_list loads = stage_loads(a, &p->stages[s]);
    for (int i = 0; i < loads.count; i++)
      count += loads.items[i]->id == t;
  }
  return count;
}

static const stage *only_reduction(const program *p) {
  const stage *found = NULL;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    if (s->combiner && found)
      return NULL;
    found = s->combiner ? s : found;
  }
  return found;
}

const convolution *match_convolution(arena *a, const program *kernel, int most_taps,
                                     int most_windows) {
  const stage *s = only_reduction(kernel);
  if (!s || stage_is_empty(s))
    return NULL;
  convolution c = {s, match_weighted_sum(kernel, s)};
  if (c.sum.channel < 0 || c.sum.other->op != OP_LOAD ||
      ts_type_size(c.sum.other->type) != sizeof(uint32_t) ||
      expr_uses(c.sum.other, c.sum.channel) || count_loads(a, kernel, c.sum.weights->id) > 1 ||
      !match_rows(&c) || !match_weights(a, &c, &kernel->tensors[c.sum.weights->id].shape))
    return NULL;
  match_terms(a, &c, most_taps, most_windows);
  return c.window_count ? COPY_ARRAY(a, convolution, &c, 1) : NULL;
}

/* ---- Gathering ---- */

const expr *convolution_pixel(arena *a, const convolution *c, const int64_t *extents,
                              const expr *const *rows, const expr *channel) {
  const expr *axes[MAX_AXES], *inside = NULL;
  for (int axis = 0; axis < MAX_AXES; axis++)
    axes[axis] = expr_index(a, 0);
  for (int i = 0; i < c->row_count; i++)
    axes[c->rows[i]] = rows[i];
  for (int i = c->strand_count - 1; i > 0; i--) {
    axes[c->strands[i].axis] = expr_by(a, OP_FLOOR_MOD, channel, c->strands[i].extent);
    channel = expr_by(a, OP_FLOOR_DIV, channel, c->strands[i].extent);
  }
  if (c->strand_count)
    axes[c->strands[0].axis] = channel;
  for (const window *w = c->windows; w < c->windows + c->window_count; w++) {
    int64_t reach =
        (c->stage->space.extents[w->axis] - 1) * w->phases + stage_axis_extent(c->stage, w->tap);
    const expr *place = expr_scale_add(a, axes[w->axis], w->phases, axes[w->tap]);
    if (extents[w->place] * w->phases > reach)
      inside = expr_both(a, inside, expr_by(a, OP_LT, place, reach));
  }
  const expr *pixel = expr_substitute(a, c->sum.other, stage_axis_count(c->stage), axes);
  return inside ? expr_select(a, inside, pixel, expr_scalar(a, pixel->type, (scalar){0})) : pixel;
}

shape convolution_weight_shape(const convolution *c) {
  shape s = {2 + c->window_count, {c->stage->space.extents[c->sum.channel], c->channels}};
  for (int w = 0; w < c->window_count; w++)
    s.extents[2 + w] = c->windows[w].taps;
  return s;
}

/* How far the nth weight of a filter lies from its first. False if it is beyond a window. */
static bool weight_offset(const convolution *c, int64_t nth, int64_t *offset) {
  int64_t axes[MAX_AXES] = {0};
  for (int w = c->window_count - 1; w >= 0; nth /= c->windows[w--].taps)
    axes[c->windows[w].tap] = nth % c->windows[w].taps * c->windows[w].phases;
  for (int i = c->strand_count - 1; i >= 0; nth /= c->strands[i--].extent)
    axes[c->strands[i].axis] += nth % c->strands[i].extent;
  *offset = 0;
  for (int axis = c->stage->space.rank; axis < stage_axis_count(c->stage); axis++) {
    if (axes[axis] >= stage_axis_extent(c->stage, axis))
      return false;
    *offset += axes[axis] * c->weight_strides[axis];
  }
  return true;
}

const void *convolution_weights(arena *a, const convolution *c, const void *written) {
  shape s = convolution_weight_shape(c);
  int64_t each = shape_elements(&s) / s.extents[0], *offsets = NEW_ARRAY(a, int64_t, each);
  bool *exists = NEW_ARRAY(a, bool, each);
  for (int64_t i = 0; i < each; i++)
    exists[i] = weight_offset(c, i, &offsets[i]);
  uint32_t *gathered = NEW_ARRAY(a, uint32_t, shape_elements(&s)), *to = gathered;
  for (int64_t filter = 0; filter < s.extents[0]; filter++) {
    int64_t first = c->first_weight + filter * c->weight_strides[c->sum.channel];
    for (int64_t i = 0; i < each; i++, to++)
      if (exists[i])
        memcpy(to, (const uint32_t *)written + first + offsets[i], sizeof *to);
  }
  return gathered;
}

bool convolutions_gather_alike(const convolution *x, const convolution *y) {
  shape own = convolution_weight_shape(x), other = convolution_weight_shape(y);
  bool alike = x->stage->values[0]->op == y->stage->values[0]->op && shape_equal(&own, &other) &&
               x->first_weight == y->first_weight &&
               x->weight_strides[x->sum.channel] == y->weight_strides[y->sum.channel];
  for (int64_t i = 0; alike && i < shape_elements(&own) / own.extents[0]; i++) {
    int64_t offsets[2];
    bool exists = weight_offset(x, i, &offsets[0]);
    alike = exists == weight_offset(y, i, &offsets[1]) && (!exists || offsets[0] == offsets[1]);
  }
  return alike;
}
