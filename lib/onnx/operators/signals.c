/* Windows and Fourier transforms. A transform is a product with a matrix that is made at import. */
#include "base/integer.h"
#include "onnx/operators.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_TRANSFORM_LENGTH = 4096, REAL = 1, COMPLEX = 2 };

/* a0 - a1 cos x + a2 cos 2x, for x over one turn. */
static ts_tensor cosine_window(node *n, double a0, double a1, double a2) {
  int64_t size = node_known_integer(n, 0);
  indices axes = new_axes(n, &SHAPE(size));
  double period = (double)(size - !node_integer(n, "periodic", 1));
  ts_expr x = by(n, ts_cast(n->b, TS_F64, axes.at[0]), TS_MUL, 2 * M_PI / period);
  ts_expr y = from(n, a0, TS_SUB, by(n, ts_unary(n->b, TS_COS, x), TS_MUL, a1));
  y = ts_add(n->b, y, by(n, ts_unary(n->b, TS_COS, ts_add(n->b, x, x)), TS_MUL, a2));
  return compute(n, ts_cast(n->b, node_type(n, "output_datatype", TS_F32), y), &axes).id;
}

ts_tensor build_hann_window(node *n) { return cosine_window(n, 0.5, 0.5, 0); }
ts_tensor build_blackman_window(node *n) { return cosine_window(n, 0.42, 0.5, 0.08); }

ts_tensor build_hamming_window(node *n) {
  if (n->opset < 29)
    return cosine_window(n, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(n, node_real(n, "alpha", 0.54F), node_real(n, "beta", 0.46F), 0);
}

typedef struct transform {
  int64_t length;
  bool inverse, one_sided;
} transform;

/* Over [sample, its part, result, its part]. An inverse from one side counts the other side too. */
static operand transform_matrix(node *n, transform t, const shape *s, ts_type type) {
  void *entries = arena_alloc(n->arena, (size_t)shape_elements(s), ts_type_size(type));
  double *cosines = NEW_ARRAY(n->arena, double, t.length),
         *sines = NEW_ARRAY(n->arena, double, t.length);
  for (int64_t i = 0; i < t.length; i++) {
    double angle = (t.inverse ? 2 : -2) * M_PI * (double)i / (double)t.length;
    cosines[i] = cos(angle);
    sines[i] = sin(angle);
  }
  for (int64_t row = 0, at = 0; row < s->extents[0] * s->extents[1]; row++) {
    int64_t j = row / s->extents[1], part = row % s->extents[1];
    double scale =
        t.inverse ? (t.one_sided && j && 2 * j != t.length ? 2 : 1) / (double)t.length : 1;
    for (int64_t k = 0; k < s->extents[2]; k++)
      for (int64_t to = 0, i = j * k % t.length; to < s->extents[3]; to++) {
        double entry = part == to ? cosines[i] : part ? -sines[i] : sines[i];
        scalar_store(type, entries, at++, (scalar){.real = entry * scale});
      }
  }
  return table(n, type, *s, entries);
}

static ts_tensor fourier(node *n, const operand *x, int axis, transform t, ts_type type) {
  int last = x->shape.rank - 1;
  int64_t parts = x->shape.extents[last], side = t.length / 2 + 1;
  if (axis == last || parts < REAL || parts > COMPLEX)
    NODE_INVALID(n, "the last axis of %s must hold one or two parts of each number",
                 shape_text(n->arena, &x->shape));
  if (t.length < 1 || t.length > MAX_TRANSFORM_LENGTH)
    arena_fail(n->arena, t.length < 1 ? TS_ERROR_INVALID : TS_ERROR_LIMIT,
               "its length is %" PRId64 ", but must be from 1 to %d", t.length,
               MAX_TRANSFORM_LENGTH);
  bool to_real = t.one_sided && t.inverse;
  shape s = SHAPE(min64(x->shape.extents[axis], to_real ? side : t.length), parts,
                  t.one_sided && !t.inverse ? side : t.length, to_real ? REAL : COMPLEX);
  operand matrix = transform_matrix(n, t, &s, working_type(type));
  indices in_matrix = new_axes(n, &s), all = new_axes(n, &x->shape);
  indices at = with_index(with_index(all, axis, in_matrix.at[0]), last, in_matrix.at[1]);
  indices axes = with_index(with_index(all, axis, in_matrix.at[2]), last, in_matrix.at[3]);
  ts_expr term = ts_mul(n->b, widened(n, element(n, x, &at)), element(n, &matrix, &in_matrix));
  return compute(n, ts_cast(n->b, type, TS_SUM(n->b, term, in_matrix.at[0], in_matrix.at[1])),
                 &axes)
      .id;
}

ts_tensor build_dft(node *n) {
  operand x = float_input(n, 0, 2);
  int64_t stated = n->opset < 20          ? node_integer(n, "axis", 1)
                   : node_has_input(n, 2) ? node_known_integer(n, 2)
                                          : -2;
  int axis = node_axis(n, stated, x.shape.rank);
  transform t = {x.shape.extents[axis], node_integer(n, "inverse", 0),
                 node_integer(n, "onesided", 0)};
  if (node_has_input(n, 1))
    t.length = node_known_integer(n, 1);
  else if (t.inverse && t.one_sided)
    t.length = 2 * (t.length - 1);
  return fourier(n, &x, axis, t, x.type);
}

ts_tensor build_stft(node *n) {
  enum { HOP = 1, WINDOW, LENGTH };
  operand x = float_input(n, 0, 0);
  require_exact_rank(n, &x, 3);
  int64_t hop = node_known_integer(n, HOP), samples = x.shape.extents[1];
  int64_t length = node_has_input(n, LENGTH)   ? node_known_integer(n, LENGTH)
                   : node_has_input(n, WINDOW) ? shape_elements(&n->inputs[WINDOW]->shape)
                                               : samples;
  if (hop < 1 || hop > MAX_SETTING || length < 1 || length > samples)
    NODE_INVALID(n, "frames of %" PRId64 " in steps of %" PRId64 " do not fit %" PRId64 " samples",
                 length, hop, samples);
  indices axes = new_axes(
      n, &SHAPE(x.shape.extents[0], (samples - length) / hop + 1, length, x.shape.extents[2]));
  ts_expr time = ts_add(n->b, affine_index(n, axes.at[1], hop, 0), axes.at[2]);
  ts_expr sample = widened(n, TS_AT(n->b, x.id, axes.at[0], time, axes.at[3]));
  if (node_has_input(n, WINDOW))
    sample = ts_mul(n->b, sample,
                    widened(n, TS_AT(n->b, shaped_input(n, WINDOW, SHAPE(length)).id, axes.at[2])));
  operand frames = compute(n, sample, &axes);
  return fourier(n, &frames, 2, (transform){length, false, node_integer(n, "onesided", 1)}, x.type);
}
