/* Operators that scale elements by statistics. A mean is subtracted before squaring, so that a
 * large one does not swamp the variance. */
#include "onnx/operators/folds.h"
#include "onnx/operators/moves.h"
#include "onnx/operators/scalars.h"

#include <inttypes.h>

static void refuse_training(node *n) {
  bool training = node_integer(n, "training_mode", 0);
  for (int i = 1; i < n->output_count; i++)
    training |= node_wants(n, i);
  if (training)
    NODE_UNSUPPORTED(n, "training_mode is not supported; export the model for inference");
  if (!node_integer(n, "spatial", 1))
    NODE_UNSUPPORTED(n, "spatial = 0 is not supported");
  node_real(n, "momentum", 0);
}

static ts_expr per_channel(node *n, int input, int64_t channels, ts_expr channel, ts_type type) {
  operand x = float_input(n, input, 0);
  if (!shape_equal(&x.shape, &(shape){1, {channels}}))
    NODE_INVALID(n, "its input " QUOTED " has the shape %s, but the channels need %s",
                 n->inputs[input]->name, shape_text(n->arena, &x.shape),
                 list_text(n, &channels, 1));
  return ts_cast(n->b, type, TS_AT(n->b, x.id, channel));
}

/* The factor is a stage of its own, so that its square root is taken once for each channel. */
ts_tensor build_batch_normalization(node *n) {
  enum { SCALE = 1, BIAS, MEAN, VARIANCE };
  ts_builder *b = n->b;
  refuse_training(n);
  operand x = float_input(n, 0, 1);
  indices axes = new_axes(n, &x.shape);
  ts_type type = working_type(x.type);
  int64_t channels = x.shape.rank > 1 ? x.shape.extents[1] : 1;

  ts_expr c = ts_axis(b, channels), epsilon = number(n, type, node_real(n, "epsilon", 1e-5F));
  ts_expr variance = ts_add(b, per_channel(n, VARIANCE, channels, c, type), epsilon);
  ts_expr scale = per_channel(n, SCALE, channels, c, type);
  operand factor = compute(n, ts_div(b, scale, ts_unary(b, TS_SQRT, variance)), &(indices){1, {c}});

  c = x.shape.rank > 1 ? axes.at[1] : ts_index(b, 0);
  ts_expr centred =
      ts_sub(b, ts_cast(b, type, element(n, &x, &axes)), per_channel(n, MEAN, channels, c, type));
  ts_expr scaled = ts_mul(b, centred, TS_AT(b, factor.id, c));
  ts_expr shifted = ts_add(b, scaled, per_channel(n, BIAS, channels, c, type));
  return compute(n, ts_cast(b, x.type, shifted), &axes).id;
}

/* ---- By the statistics of the input itself ---- */

static operand mean_square(node *n, const folding *f, ts_expr term) {
  return mean_of(n, f, ts_mul(n->b, term, term));
}

static operand inverse_root(node *n, const folding *f, const operand *squares) {
  ts_expr raised = by(n, element(n, squares, &f->kept), TS_ADD, node_real(n, "epsilon", 1e-5F));
  return compute(n, constant_power(n, raised, -0.5), &f->kept);
}

/* The axis and all after it. */
static folding trailing_axes(node *n, const operand *x) {
  int first = node_axis(n, node_integer(n, "axis", -1), x->shape.rank);
  return fold_axes(n, &x->shape, axes_from(first, x->shape.rank), true);
}

/* The element of a scale or a bias, in the type of `y`. */
static ts_expr parameter(node *n, int input, const operand *x, const indices *axes, ts_expr y) {
  operand given = float_input(n, input, 0);
  require_broadcast(n, &given, &x->shape);
  return ts_cast(n->b, builder_type(n->b, y), broadcast_element(n, &given, axes));
}

static ts_type stash_type(node *n) {
  ts_type type = node_type(n, "stash_type", TS_F32);
  if (!type_is_float(type))
    NODE_INVALID(n, "stash_type is %s, but must be a float", ts_type_name(type));
  return type;
}

ts_tensor build_layer_normalization(node *n) {
  ts_builder *b = n->b;
  operand x = float_input(n, 0, 0);
  folding f = trailing_axes(n, &x);
  ts_expr term = widened(n, element(n, &x, &f.all));
  operand centre = mean_of(n, &f, term);
  ts_expr offset = ts_sub(b, term, spread(n, &f, &centre));
  operand variance = mean_square(n, &f, offset), inverse = inverse_root(n, &f, &variance);
  node_give(n, 1, converted(n, &centre, stash_type(n)).id);
  node_give(n, 2, converted(n, &inverse, stash_type(n)).id);
  ts_expr y = ts_mul(b, offset, spread(n, &f, &inverse));
  y = ts_mul(b, y, parameter(n, 1, &x, &f.all, y));
  if (node_has_input(n, 2))
    y = ts_add(b, y, parameter(n, 2, &x, &f.all, y));
  return compute(n, ts_cast(b, x.type, y), &f.all).id;
}

ts_tensor build_rms_normalization(node *n) {
  stash_type(n);
  operand x = float_input(n, 0, 0);
  folding f = trailing_axes(n, &x);
  ts_expr term = widened(n, element(n, &x, &f.all));
  operand squares = mean_square(n, &f, term), inverse = inverse_root(n, &f, &squares);
  ts_expr y =
      ts_mul(n->b, ts_mul(n->b, term, parameter(n, 1, &x, &f.all, term)), spread(n, &f, &inverse));
  return compute(n, ts_cast(n->b, n->inputs[1]->type, y), &f.all).id;
}

/* From a mean for each channel to the mean of its group, for each channel again. Each channel is
 * folded on its own first, which suits either order of channels and pixels in memory. */
static operand group_mean(node *n, const folding *f, const operand *means, int64_t size) {
  if (size == 1)
    return *means;
  shape s = with_extent(means->shape, 1, means->shape.extents[1] / size);
  indices axes = new_axes(n, &s);
  ts_expr member = ts_axis(n->b, size);
  indices at = with_index(axes, 1, ts_add(n->b, affine_index(n, axes.at[1], size, 0), member));
  operand sums = compute(n, TS_SUM(n->b, element(n, means, &at), member), &axes);
  at = with_index(f->kept, 1, by(n, f->kept.at[1], TS_FLOOR_DIV, (double)size));
  return compute(n, by(n, element(n, &sums, &at), TS_DIV, (double)size), &f->kept);
}

/* There is one scale and one bias for every `sharing` channels. */
static ts_tensor normalize_groups(node *n, const operand *x, int64_t size, int64_t sharing) {
  ts_builder *b = n->b;
  folding f = fold_axes(n, &x->shape, axes_from(2, x->shape.rank), true);
  ts_expr term = widened(n, element(n, x, &f.all));
  operand centre = mean_of(n, &f, term);
  centre = group_mean(n, &f, &centre, size);
  ts_expr offset = ts_sub(b, term, spread(n, &f, &centre));
  operand variance = mean_square(n, &f, offset);
  variance = group_mean(n, &f, &variance, size);
  operand inverse = inverse_root(n, &f, &variance);

  int64_t count = x->shape.extents[1] / sharing;
  ts_expr nth = by(n, f.all.at[1], TS_FLOOR_DIV, (double)sharing);
  ts_expr scale = per_channel(n, 1, count, nth, inverse.type);
  operand factor = compute(n, ts_mul(b, element(n, &inverse, &f.kept), scale), &f.kept);
  ts_expr y = ts_add(b, ts_mul(b, offset, spread(n, &f, &factor)),
                     per_channel(n, 2, count, nth, inverse.type));
  return compute(n, ts_cast(b, x->type, y), &f.all).id;
}

ts_tensor build_instance_normalization(node *n) {
  operand x = float_input(n, 0, 2);
  return normalize_groups(n, &x, 1, 1);
}

/* Before opset 21, the channels of a group share their scale and their bias. */
ts_tensor build_group_normalization(node *n) {
  stash_type(n);
  operand x = float_input(n, 0, 2);
  int64_t groups = node_count(n, "num_groups", 0), channels = x.shape.extents[1];
  if (!channels || channels % groups)
    NODE_INVALID(n, "%" PRId64 " channels do not make %" PRId64 " groups", channels, groups);
  return normalize_groups(n, &x, channels / groups, n->opset < 21 ? channels / groups : 1);
}

ts_tensor build_mean_variance_normalization(node *n) {
  operand x = float_input(n, 0, 0);
  integer_list axes = node_integers(n, "axes");
  if (!axes.given)
    axes = (integer_list){true, 3, COPY_ARRAY(n->arena, int64_t, ((int64_t[]){0, 2, 3}), 3)};
  unsigned set = axes.count ? node_axis_set(n, axes, x.shape.rank) : axes_from(0, x.shape.rank);
  folding f = fold_axes(n, &x.shape, set, true);
  ts_expr term = widened(n, element(n, &x, &f.all));
  operand centre = mean_of(n, &f, term);
  ts_expr offset = ts_sub(n->b, term, spread(n, &f, &centre));
  operand variance = mean_square(n, &f, offset);
  ts_expr root = ts_unary(n->b, TS_SQRT, element(n, &variance, &f.kept));
  operand deviation = compute(n, by(n, root, TS_ADD, node_real(n, "epsilon", 1e-9F)), &f.kept);
  return compute(n, ts_cast(n->b, x.type, ts_div(n->b, offset, spread(n, &f, &deviation))), &f.all)
      .id;
}

ts_tensor build_lp_normalization(node *n) {
  operand x = float_input(n, 0, 0);
  folding f =
      fold_axes(n, &x.shape, 1U << node_axis(n, node_integer(n, "axis", -1), x.shape.rank), true);
  ts_expr term = widened(n, element(n, &x, &f.all));
  operand norms = compute(n, norm_over(n, term, node_count(n, "p", 2), &f.folded), &f.kept);
  ts_expr norm = spread(n, &f, &norms);
  ts_expr y = ts_select(n->b, by(n, norm, TS_EQ, 0), like(n, norm, 0), ts_div(n->b, term, norm));
  return compute(n, ts_cast(n->b, x.type, y), &f.all).id;
}

ts_tensor build_local_response_normalization(node *n) {
  operand x = float_input(n, 0, 2);
  int64_t size = node_count(n, "size", 0);
  margins m = {.before = {0, (size - 1) / 2}, .after = {0, size / 2}};
  operand padded = pad(n, &x, &m, number(n, x.type, 0));
  indices axes = new_axes(n, &x.shape);
  ts_expr tap = ts_axis(n->b, size);
  indices at = with_index(axes, 1, ts_add(n->b, axes.at[1], tap));
  ts_expr sum = TS_SUM(n->b, constant_power(n, widened(n, element(n, &padded, &at)), 2), tap);
  ts_expr energy = by(n, sum, TS_MUL, node_real(n, "alpha", 1e-4F) / (double)size);
  energy = by(n, energy, TS_ADD, node_real(n, "bias", 1));
  ts_expr damping = constant_power(n, energy, -node_real(n, "beta", 0.75));
  ts_expr y = ts_mul(n->b, widened(n, element(n, &x, &axes)), damping);
  return compute(n, ts_cast(n->b, x.type, y), &axes).id;
}
