/* Finds the matrices in a sum of products, and how each is best copied to shared memory. */
#include "search/gpu/product.h"

#include "base/integer.h"
#include "runtime/image.h"

#include <math.h>

enum { PLAIN_STEP = 8 };

static int64_t role_extent(const stage *sum, int side, matrix_role role) {
  int64_t extent = 1;
  for (int axis = 0; axis < sum->space.rank; axis++)
    extent *= axis_role(sum, side, axis) == role ? sum->space.extents[axis] : 1;
  return extent;
}

bool is_matrix_product(const stage *sum) {
  enum { LEAST_RESULTS = 64, LEAST_TERMS = 4 };
  if (stage_fold_operation(sum) != OP_ADD || !op_is_product(sum->values[0]->op) ||
      !shape_elements(&sum->space) || shape_elements(&sum->reduction) < LEAST_TERMS)
    return false;
  int64_t rows = role_extent(sum, 0, ROLE_ROW), columns = role_extent(sum, 0, ROLE_COLUMN);
  return rows > 1 && columns > 1 && rows * columns >= LEAST_RESULTS;
}

static factor find_factor(const sketch *k, const product *p, int which) {
  stage alone = p->sum;
  const expr *value = alone.values[0] = p->sum.values[0]->args[which ^ p->side];
  operands o = stage_operands(k, &alone);
  factor f = {largest_operand(&o), .bytes = (int64_t)ts_type_size(value->type), 1};
  if (value->op == OP_CAST)
    f.bytes = min64(f.bytes, (int64_t)ts_type_size(value->args[0]->type));
  f.is_free = f.source && f.source->tensor->role == ROLE_CONSTANT &&
              !k->schedule->tensors[f.source->load->id].layout.count &&
              !expr_has(p->sum.values[0]->args[!which ^ p->side], OP_LOAD, f.source->load->id);
  return f;
}

/* The terms run as a factor that cannot be laid out has them. */
static void order_terms(product *p) {
  const factor *leader = &p->factors[p->factors[LEFT].is_free || !p->factors[LEFT].source];
  for (int i = 0; i < p->sum.reduction.rank; i++) {
    int axis = p->sum.space.rank + i, at = i;
    for (; at && leader->source &&
           leader->source->strides[p->term_order[at - 1]] < leader->source->strides[axis];
         at--)
      p->term_order[at] = p->term_order[at - 1];
    p->term_order[at] = axis;
  }
}

/* The innermost long axis of a factor's lines or of its terms. */
static int last_axis(const product *p, int which, bool of_lines) {
  int last = -1;
  for (int axis = 0; of_lines && axis < p->sum.space.rank; axis++)
    last = (int)axis_role(&p->sum, p->side, axis) == ROLE_ROW + which ? axis : last;
  for (int i = 0; !of_lines && i < p->sum.reduction.rank; i++)
    last = stage_axis_extent(&p->sum, p->term_order[i]) > 1 ? p->term_order[i] : last;
  return last;
}

/* Whether each dimension is all of one axis, so that a layout can make one run of several. */
static bool is_whole(const stage *sum, const operand *source) {
  for (int d = 0; d < source->load->count; d++) {
    const expr *index = source->load->args[d];
    if (source->tensor->shape.extents[d] !=
        (index->op == OP_VARIABLE ? stage_axis_extent(sum, (int)index->id) : 1))
      return false;
  }
  return true;
}

/* Tensor cores want terms side by side. Plain threads want that of the columns, for their results.
 */
static void orient_factor(product *p, int which) {
  factor *f = &p->factors[which];
  if (!f->source)
    return;
  const double *strides = f->source->strides;
  f->is_turned = f->is_free
                     ? which == RIGHT && !p->kind
                     : strides[last_axis(p, which, true)] < strides[last_axis(p, which, false)];
  int along = last_axis(p, which, f->is_turned);
  if (!f->is_free && strides[along] != 1)
    return;
  int64_t run = stage_axis_extent(&p->sum, along);
  if (f->is_free && is_whole(&p->sum, f->source))
    run = f->is_turned ? p->lines[which] : p->terms;
  f->width = whole_vector(run, GPU_ALIGNMENT / f->bytes);
  for (int axis = 0; !f->is_free && axis < stage_axis_count(&p->sum); axis++)
    if (axis != along && stage_axis_extent(&p->sum, axis) > 1)
      f->width = whole_vector((int64_t)ceil(strides[axis]), f->width);
}

product describe_product(const sketch *k, const stage *sum, int side, const int *term_order) {
  product p = {*sum,
               side,
               role_extent(sum, side, ROLE_BATCH),
               {role_extent(sum, side, ROLE_ROW), role_extent(sum, side, ROLE_COLUMN)},
               shape_elements(&sum->reduction)};
  if (p.lines[LEFT] >= MMA_ROWS && p.lines[RIGHT] >= MMA_COLUMNS)
    p.kind = mma_kind_of(sum->values[0], side);
  p.step = p.kind ? (int64_t)MMA_WORDS * mma_word_terms(sum->values[0]) : PLAIN_STEP;
  p.lanes[LEFT] = p.kind ? MMA_GROUPS : MMA_PAIRS;
  p.lanes[RIGHT] = WARP_THREADS / p.lanes[LEFT];
  for (int which = LEFT; which <= RIGHT; which++)
    p.factors[which] = find_factor(k, &p, which);
  order_terms(&p);
  for (int i = 0; term_order && i < sum->reduction.rank; i++)
    p.term_order[i] = term_order[i];
  for (int which = LEFT; which <= RIGHT; which++)
    orient_factor(&p, which);
  return p;
}

/* Whether the axes of a role, or else the terms, step through memory as one axis would. */
static bool lie_evenly(const product *p, const operand *source, int role) {
  double next = 0;
  for (int i = stage_axis_count(&p->sum) - 1; i >= 0; i--) {
    bool is_term = i >= p->sum.space.rank;
    int axis = is_term ? p->term_order[i - p->sum.space.rank] : i;
    int64_t extent = stage_axis_extent(&p->sum, axis);
    if (extent == 1 || role != (is_term ? MATRIX_ROLES : (int)axis_role(&p->sum, p->side, axis)))
      continue;
    if (!source->follows[axis] || (next && source->strides[axis] != next))
      return false;
    next = source->strides[axis] * (double)extent;
  }
  return true;
}

static bool suits_engine(const product *p, int which) {
  const factor *f = &p->factors[which];
  const expr *value = p->sum.values[0]->args[which ^ p->side];
  value = value->op == OP_CAST && type_is_half(value->args[0]->type) ? value->args[0] : value;
  if (value->op != OP_LOAD || f->is_turned || f->width * f->bytes != GPU_ALIGNMENT ||
      !is_whole(&p->sum, f->source))
    return false;
  for (int axis = 0; axis < stage_axis_count(&p->sum); axis++)
    if (f->source->follows[axis] && operand_dimension(f->source, axis) < 0)
      return false;
  if (f->is_free)
    return p->batches == 1;
  return f->source->tensor->role != ROLE_CONSTANT && lie_evenly(p, f->source, ROLE_BATCH) &&
         lie_evenly(p, f->source, ROLE_ROW + which) && lie_evenly(p, f->source, MATRIX_ROLES);
}

bool suits_warpgroups(const sketch *k, const product *p) {
  /* A tensor map cannot mask terms whose number changes, and only a constant shows that it won't.
   */
  if (k->setting->shares_weights && !p->factors[LEFT].is_free && !p->factors[RIGHT].is_free)
    return false;
  return k->setting->target.features & FEATURE_SM90A && p->kind && p->kind != MMA_TF32 &&
         p->lines[LEFT] >= (int64_t)WARPGROUP_WARPS * MMA_ROWS &&
         p->lines[RIGHT] >= (int64_t)2 * MMA_COLUMNS && suits_engine(p, LEFT) &&
         suits_engine(p, RIGHT);
}

/* It rises towards the axis that a copy runs along. */
static int copy_rank(const product *p, const factor *f, const expr *index) {
  int rank = 0;
  for (int i = 0; i < stage_axis_count(&p->sum); i++) {
    bool is_term = i >= p->sum.space.rank;
    int axis = is_term ? p->term_order[i - p->sum.space.rank] : i;
    int group = !is_term && axis_role(&p->sum, p->side, axis) == ROLE_BATCH ? 0
                : is_term == f->is_turned                                   ? 1
                                                                            : 2;
    if (expr_uses(index, axis))
      rank = (int)max64(rank, group * MAX_AXES + i);
  }
  return rank;
}

void lay_out_factors(sketch *k, const product *p) {
  for (const factor *f = p->factors; f <= &p->factors[RIGHT]; f++) {
    if (!f->is_free || k->schedule->tensors[f->source->load->id].layout.count)
      continue;
    const expr *load = f->source->load;
    digit digits[MAX_RANK];
    for (int d = 0; d < load->count; d++) {
      int at = d;
      for (; at &&
             copy_rank(p, f, load->args[digits[at - 1].dimension]) > copy_rank(p, f, load->args[d]);
           at--)
        digits[at] = digits[at - 1];
      digits[at] = (digit){d, 1};
    }
    if (load->count > 1)
      schedule_layout(k->schedule, (int)load->id, load->count, digits);
  }
}

bool aligns_factor(const sketch *k, const scheduled_stage *st) {
  const scheduled_stage *reader = sole_reader(k->schedule, st);
  const stage *own = &st->definition;
  if (!reader || !is_matrix_product(&reader->definition) || !type_is_half(own->values[0]->type) ||
      !own->space.rank)
    return false;
  int last = own->space.rank - 1;
  bool is_summed = false, slides = false;
  operands read = stage_operands(k, &reader->definition);
  for (const operand *item = read.items; item < read.items + read.count; item++)
    for (int d = 0; item->load->id == stage_name(st) && d <= last; d++) {
      const expr *index = item->load->args[d];
      bool has_term = index->last_variable >= reader->definition.space.rank;
      is_summed |= d == last && has_term && index->op == OP_VARIABLE;
      slides |= has_term && index->op != OP_VARIABLE;
    }
  operands o = stage_operands(k, own);
  return is_summed && slides && o.count == 1 &&
         (o.items->strides[last] != 1 ||
          o.items->tensor->shape.extents[o.items->load->count - 1] < own->space.extents[last]);
}

void inline_unless_aligning(sketch *k, scheduled_stage *st) {
  if (!aligns_factor(k, st))
    inline_cheap_stage(k, st);
}
