/* Resize and Upsample, one axis at a time, by tables of positions and weights made at import. */
#include "base/integer.h"
#include "onnx/operators.h"

#include <math.h>

/* A sum of more taps is a reduction. */
enum { MAX_WRITTEN_TAPS = 4, MAX_TABLE_ENTRIES = 1 << 24 };
enum { ROI = 1, SCALES, SIZES };

typedef enum interpolation { NEAREST, LINEAR, CUBIC } interpolation;
typedef enum rounding { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, FLOOR_UNLESS_SHRINKING } rounding;
typedef enum mapping {
  HALF_PIXEL,
  HALF_PIXEL_SYMMETRIC,
  PYTORCH_HALF_PIXEL,
  ALIGN_CORNERS,
  ASYMMETRIC,
  CROP_AND_RESIZE,
  HALF_PIXEL_FOR_NN
} mapping;

/* What happens to one axis. */
typedef struct stretch {
  int64_t before, after;
  double scale, start, end;
} stretch;

typedef struct resizing {
  interpolation interpolation;
  mapping mapping;
  rounding rounding;
  bool antialias, excludes_outside;
  double cubic, beyond;
  stretch axes[MAX_RANK];
} resizing;

/* ---- Positions and weights ---- */

/* A scale such as 1/3 is given as the nearest f32. Dividing in f32 too finds the pixel meant. */
static double unscaled(const resizing *r, const stretch *s, double x) {
  bool is_f32 = r->interpolation == NEAREST && (float)s->scale == s->scale && x < 0x1p22;
  return is_f32 ? (float)(x / s->scale) : x / s->scale;
}

static double source_of(const resizing *r, const stretch *s, int64_t position) {
  double x = (double)position, last = (double)(s->before - 1);
  double centred = unscaled(r, s, x + 0.5) - 0.5;
  double share = s->after > 1 ? x / (double)(s->after - 1) : 0.5;
  switch (r->mapping) {
  case HALF_PIXEL: return centred;
  case HALF_PIXEL_SYMMETRIC: return centred + ((double)s->before - (double)s->after / s->scale) / 2;
  case PYTORCH_HALF_PIXEL: return s->after > 1 ? centred : 0;
  case ALIGN_CORNERS: return s->after > 1 ? x * last / (double)(s->after - 1) : 0;
  case ASYMMETRIC: return unscaled(r, s, x);
  case CROP_AND_RESIZE: return (s->start + share * (s->end - s->start)) * last;
  default: return centred + 0.5;
  }
}

static int64_t within(const stretch *s, double position) {
  return (int64_t)fmin(fmax(position, 0), (double)(s->before - 1));
}

static int64_t nearest_of(const resizing *r, const stretch *s, int64_t position) {
  double x = source_of(r, s, position);
  /* A position that is whole, or halfway, must stay so though the scale is rounded. */
  if (fabs(2 * x - round(2 * x)) < (r->rounding <= PREFER_CEIL ? 2e-6 : 1e-9))
    x = round(2 * x) / 2;
  const double rounded[] = {ceil(x - 0.5), floor(x + 0.5), floor(x), ceil(x),
                            s->scale < 1 ? ceil(x) : floor(x)};
  return within(s, rounded[r->rounding]);
}

static double weight_at(const resizing *r, double distance) {
  double x = fabs(distance), a = r->cubic;
  if (r->interpolation == LINEAR)
    return fmax(1 - x, 0);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

/* Antialiasing widens the filter as the axis shrinks. */
static double sharpness(const resizing *r, const stretch *s) {
  return r->antialias ? fmin(s->scale, 1) : 1;
}

static void fill_taps(const resizing *r, const stretch *s, int64_t position, int64_t count,
                      int64_t *places, double *weights) {
  double x = source_of(r, s, position), first = ceil(x) - (double)count / 2, total = 0;
  for (int64_t i = 0; i < count; i++) {
    double place = first + (double)i;
    places[i] = within(s, place);
    bool counts = !r->excludes_outside || (double)places[i] == place;
    total += weights[i] = counts ? weight_at(r, (place - x) * sharpness(r, s)) : 0;
  }
  for (int64_t i = 0; i < count && total != 0; i++)
    weights[i] /= total;
}

/* ---- Stages ---- */

static void check_table(node *n, double entries) {
  if (!(entries <= MAX_TABLE_ENTRIES))
    arena_fail(n->arena, TS_ERROR_LIMIT, "an axis needs over %d weights", MAX_TABLE_ENTRIES);
}

/* Whole factors, up or down, need no table. */
static ts_expr nearest_index(node *n, const resizing *r, const stretch *s, ts_expr axis) {
  check_table(n, (double)s->after);
  int64_t *places = NEW_ARRAY(n->arena, int64_t, s->after);
  int64_t shorter = max64(min64(s->before, s->after), 1);
  int64_t up = max64(s->after / shorter, 1), down = s->before / shorter;
  bool regular = true;
  for (int64_t i = 0; i < s->after; i++) {
    places[i] = nearest_of(r, s, i);
    regular &= places[i] == i / up * down + places[0];
  }
  if (regular)
    return affine_index(n, by(n, axis, TS_FLOOR_DIV, (double)up), down, places[0]);
  return TS_AT(n->b, table(n, TS_I64, SHAPE(s->after), places).id, axis);
}

static operand interpolate(node *n, const resizing *r, const operand *x, int d) {
  const stretch *s = &r->axes[d];
  double reach = ceil((r->interpolation == CUBIC ? 2 : 1) / sharpness(r, s));
  check_table(n, 2 * reach * (double)s->after);
  int64_t count = 2 * (int64_t)reach, *places = NEW_ARRAY(n->arena, int64_t, count * s->after);
  double *weights = NEW_ARRAY(n->arena, double, count * s->after);
  for (int64_t i = 0; i < s->after; i++)
    fill_taps(r, s, i, count, places + i * count, weights + i * count);
  operand place = table(n, TS_I64, SHAPE(s->after, count), places);
  operand weight = table(n, TS_F64, place.shape, weights);
  weight = converted(n, &weight, x->type);

  shape extents = with_extent(x->shape, d, s->after);
  indices axes = new_axes(n, &extents);
  bool written = count <= MAX_WRITTEN_TAPS;
  ts_expr sum = 0, tap = 0;
  for (int i = 0; i < (written ? count : 1); i++) {
    tap = written ? ts_index(n->b, i) : ts_axis(n->b, count);
    indices at = with_index(axes, d, TS_AT(n->b, place.id, axes.at[d], tap));
    ts_expr term = ts_mul(n->b, element(n, x, &at), TS_AT(n->b, weight.id, axes.at[d], tap));
    sum = sum ? ts_add(n->b, sum, term) : term;
  }
  return compute(n, written ? sum : TS_SUM(n->b, sum, tap), &axes);
}

/* Whether the position comes from inside the input; 0 if all do. */
static ts_expr is_inside(node *n, const resizing *r, const stretch *s, ts_expr axis) {
  bool *inside = NEW_ARRAY(n->arena, bool, s->after), all = true;
  for (int64_t i = 0; i < s->after; i++)
    all &= inside[i] = source_of(r, s, i) >= 0 && source_of(r, s, i) <= (double)(s->before - 1);
  return all ? 0 : TS_AT(n->b, table(n, TS_BOOL, SHAPE(s->after), inside).id, axis);
}

static bool changes(const stretch *s) {
  return s->before != s->after || s->scale != 1 || s->start != 0 || s->end != 1;
}

static ts_tensor resize(node *n, const resizing *r, operand x) {
  ts_type type = x.type;
  shape extents = x.shape;
  for (int d = 0; d < extents.rank; d++)
    extents.extents[d] = r->axes[d].after;
  indices axes = new_axes(n, &extents), at = axes;
  if (!shape_elements(&extents) || !shape_elements(&x.shape))
    return fill(n, number(n, type, 0), &extents).id;
  if (r->interpolation != NEAREST)
    x = converted(n, &x, type == TS_F64 ? TS_F64 : TS_F32);
  ts_expr inside = 0;
  for (int d = extents.rank - 1; d >= 0; d--) {
    if (!changes(&r->axes[d]))
      continue;
    if (r->interpolation == NEAREST)
      at.at[d] = nearest_index(n, r, &r->axes[d], axes.at[d]);
    else
      x = interpolate(n, r, &x, d);
    if (r->mapping == CROP_AND_RESIZE)
      inside = both(n, inside, is_inside(n, r, &r->axes[d], axes.at[d]));
  }
  ts_expr y = element(n, &x, &at);
  y = ts_cast(n->b, type, type_is_float(type) || x.type == type ? y : ts_unary(n->b, TS_ROUND, y));
  return compute(n, provided(n, inside, y, number(n, type, r->beyond)), &axes).id;
}

/* ---- Settings ---- */

static resizing unchanged(const shape *s) {
  resizing r = {0};
  for (int d = 0; d < s->rank; d++)
    r.axes[d] = (stretch){s->extents[d], s->extents[d], 1, 0, 1};
  return r;
}

static int64_t whole_size(double size) { return (int64_t)fmin(size, 2.0 * MAX_ELEMENTS); }

static const int *stretched_axes(node *n, size_t count) {
  int rank = n->inputs[0]->shape.rank;
  integer_list axes = node_integers(n, "axes");
  if (!axes.given && count != (size_t)rank)
    NODE_INVALID(n, "it has %zu scales or sizes for %d dimensions", count, rank);
  return node_listed_axes(n, axes, count, rank);
}

/* The product is in f32, as in ONNX Runtime, so that 10 by 0.7 gives 7. */
static void apply_scales(node *n, resizing *r, real_list scales, const int *listed) {
  for (size_t i = 0; i < scales.count; i++) {
    stretch *s = &r->axes[listed[i]];
    if (!(scales.items[i] > 0 && scales.items[i] < INFINITY))
      NODE_INVALID(n, "the scale of axis %d is not a positive number", listed[i]);
    s->scale = scales.items[i];
    s->after = s->scale == 1 ? s->before : whole_size((float)s->scale * (float)s->before);
  }
}

static void apply_sizes(node *n, resizing *r, real_list sizes, const int *listed, int policy) {
  enum { STRETCH, NOT_LARGER, NOT_SMALLER };
  double common = policy == NOT_LARGER ? INFINITY : 0;
  for (size_t i = 0; i < sizes.count; i++) {
    stretch *s = &r->axes[listed[i]];
    if (!(sizes.items[i] >= 0) || (sizes.items[i] > 0 && !s->before))
      NODE_INVALID(n, "axis %d cannot get the size %.0f", listed[i], sizes.items[i]);
    s->after = whole_size(sizes.items[i]);
    s->scale = s->before ? sizes.items[i] / (double)s->before : 1;
    common = policy == NOT_LARGER ? fmin(common, s->scale) : fmax(common, s->scale);
  }
  for (size_t i = 0; i < sizes.count && policy != STRETCH; i++) {
    stretch *s = &r->axes[listed[i]];
    s->scale = common;
    s->after = whole_size(common * (double)s->before + 0.5);
  }
}

static void apply_region(node *n, resizing *r, size_t count, const int *listed) {
  real_list region = node_known_reals(n, ROI);
  if (region.count && region.count != 2 * count)
    NODE_INVALID(n, "roi has %zu numbers, but %zu axes need twice as many", region.count, count);
  for (size_t i = 0; i < region.count / 2; i++) {
    r->axes[listed[i]].start = region.items[i];
    r->axes[listed[i]].end = region.items[count + i];
  }
}

ts_tensor build_resize(node *n) {
  operand x = input_operand(n, 0);
  resizing r = unchanged(&x.shape);
  r.interpolation = NODE_CHOICE(n, "mode", "nearest", "linear", "cubic");
  r.mapping = NODE_CHOICE(n, "coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
                          "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize",
                          "tf_half_pixel_for_nn");
  r.rounding =
      NODE_CHOICE(n, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil");
  r.antialias = node_integer(n, "antialias", 0);
  r.excludes_outside = node_integer(n, "exclude_outside", 0);
  r.cubic = node_real(n, "cubic_coeff_a", -0.75);
  r.beyond = node_real(n, "extrapolation_value", 0);
  int policy = NODE_CHOICE(n, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");

  real_list scales = node_known_reals(n, SCALES), sizes = node_known_reals(n, SIZES);
  if (!scales.count == !sizes.count)
    NODE_INVALID(n, "it needs either scales or sizes");
  const int *listed = stretched_axes(n, scales.count + sizes.count);
  apply_scales(n, &r, scales, listed);
  apply_sizes(n, &r, sizes, listed, policy);
  if (r.mapping == CROP_AND_RESIZE)
    apply_region(n, &r, scales.count + sizes.count, listed);
  return resize(n, &r, x);
}

static real_list old_scales(node *n) {
  const wire_attribute *listed = n->opset < 9 ? node_attribute(n, "scales", ATTRIBUTE_REALS) : NULL;
  if (!listed)
    return node_known_reals(n, 1);
  double *items = NEW_ARRAY(n->arena, double, listed->n_reals);
  for (size_t i = 0; i < listed->n_reals; i++)
    items[i] = listed->reals[i];
  return (real_list){listed->n_reals, items};
}

/* Resize before opset 11 is the same. */
ts_tensor build_upsample(node *n) {
  operand x = input_operand(n, 0);
  resizing r = unchanged(&x.shape);
  r.interpolation = NODE_CHOICE(n, "mode", "nearest", "linear", "bilinear") ? LINEAR : NEAREST;
  r.mapping = ASYMMETRIC;
  r.rounding = FLOOR_UNLESS_SHRINKING;
  real_list scales = old_scales(n);
  apply_scales(n, &r, scales, stretched_axes(n, scales.count));
  return resize(n, &r, x);
}
