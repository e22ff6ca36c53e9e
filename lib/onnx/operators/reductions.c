/* Operators that fold whole axes. */
#include "onnx/operators/folds.h"
#include "onnx/operators/scalars.h"

folding fold_axes(node *n, const shape *s, unsigned axes, bool stay) {
  folding f = {new_axes(n, s), .count = 1};
  for (int d = 0; d < s->rank; d++) {
    bool folds = axes >> d & 1;
    if (folds) {
      append_index(n, &f.folded, f.all.at[d]);
      f.count *= (double)s->extents[d];
    }
    if (!folds || stay)
      append_index(n, &f.kept, folds ? ts_axis(n->b, 1) : f.all.at[d]);
  }
  return f;
}

operand folded(node *n, const folding *f, ts_op op, ts_expr term) {
  return compute(n, fold_over(n, op, term, &f->folded), &f->kept);
}

operand mean_of(node *n, const folding *f, ts_expr term) {
  ts_type type = builder_type(n->b, term);
  bool may_wrap = !type_is_float(type) && type != TS_U64;
  operand sum = folded(n, f, TS_ADD, may_wrap ? ts_cast(n->b, TS_I64, term) : widened(n, term));
  return compute(n, by(n, element(n, &sum, &f->kept), TS_DIV, f->count), &f->kept);
}

ts_expr spread(node *n, const folding *f, const operand *result) {
  return broadcast_element(n, result, &f->all);
}

/* Integers have roots and logarithms only by way of floats. */
static ts_expr as_real(node *n, ts_expr x) {
  return type_is_float(builder_type(n->b, x)) ? widened(n, x) : ts_cast(n->b, TS_F64, x);
}

ts_expr norm_over(node *n, ts_expr term, int64_t p, const indices *axes) {
  term = p == 1 ? widened(n, term) : as_real(n, term);
  ts_expr raised = constant_power(n, p == 2 ? term : ts_unary(n->b, TS_ABS, term), (double)p);
  return constant_power(n, fold_over(n, TS_ADD, raised, axes), 1 / (double)p);
}

/* ---- The operators ---- */

/* The first input, with the element that is one term. */
typedef struct reducing {
  operand x;
  folding f;
  ts_expr term;
} reducing;

static reducing reduce_over(node *n, unsigned axes, bool stay) {
  reducing r = {input_operand(n, 0)};
  r.f = fold_axes(n, &r.x.shape, axes, stay);
  r.term = element(n, &r.x, &r.f.all);
  return r;
}

static reducing read_reduction(node *n) {
  int rank = n->inputs[0]->shape.rank;
  integer_list axes = node_list(n, "axes", 1);
  bool all = !node_integer(n, "noop_with_empty_axes", 0) && !axes.count;
  unsigned set = all ? axes_from(0, rank) : node_axis_set(n, axes, rank);
  return reduce_over(n, set, node_integer(n, "keepdims", 1));
}

static reducing over_space(node *n) {
  operand x = input_operand(n, 0);
  require_rank(n, &x, 2);
  return reduce_over(n, axes_from(2, x.shape.rank), true);
}

static ts_tensor finish(node *n, const reducing *r, ts_expr result) {
  return compute(n, ts_cast(n->b, r->x.type, result), &r->f.kept).id;
}

static ts_tensor average(node *n, reducing r) {
  operand mean = mean_of(n, &r.f, r.term);
  return converted(n, &mean, r.x.type).id;
}

ts_tensor build_reduce(node *n) {
  reducing r = read_reduction(n);
  ts_op op = n->row->op;
  if (r.x.type == TS_BOOL && (op == TS_MAX || op == TS_MIN))
    op = op == TS_MAX ? TS_OR : TS_AND;
  return folded(n, &r.f, op, r.term).id;
}

ts_tensor build_reduce_mean(node *n) { return average(n, read_reduction(n)); }

ts_tensor build_reduce_l1(node *n) {
  reducing r = read_reduction(n);
  return finish(n, &r, norm_over(n, r.term, 1, &r.f.folded));
}

ts_tensor build_reduce_l2(node *n) {
  reducing r = read_reduction(n);
  return finish(n, &r, norm_over(n, r.term, 2, &r.f.folded));
}

ts_tensor build_reduce_sum_square(node *n) {
  reducing r = read_reduction(n);
  return finish(n, &r, fold_over(n, TS_ADD, constant_power(n, widened(n, r.term), 2), &r.f.folded));
}

ts_tensor build_reduce_log_sum(node *n) {
  reducing r = read_reduction(n);
  return finish(n, &r,
                ts_unary(n->b, TS_LOG, fold_over(n, TS_ADD, as_real(n, r.term), &r.f.folded)));
}

/* The maximum is taken out first, so that no exponential overflows. */
ts_tensor build_reduce_log_sum_exp(node *n) {
  ts_builder *b = n->b;
  reducing r = read_reduction(n);
  ts_expr x = as_real(n, r.term), peak = fold_over(n, TS_MAX, x, &r.f.folded);
  peak = ts_select(b, is_infinite(n, peak), like(n, x, 0), peak);
  ts_expr sum = fold_over(n, TS_ADD, ts_unary(b, TS_EXP, ts_sub(b, x, peak)), &r.f.folded);
  return finish(n, &r, ts_add(b, ts_unary(b, TS_LOG, sum), peak));
}

ts_tensor build_global_average_pool(node *n) { return average(n, over_space(n)); }

ts_tensor build_global_max_pool(node *n) {
  reducing r = over_space(n);
  return folded(n, &r.f, TS_MAX, r.term).id;
}

ts_tensor build_global_lp_pool(node *n) {
  reducing r = over_space(n);
  return finish(n, &r, norm_over(n, r.term, node_count(n, "p", 2), &r.f.folded));
}
