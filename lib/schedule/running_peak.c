/* Recognises a softmax, and gives the formulas of its running maximum. */
#include "schedule/running_peak.h"

#include "ir/simplify.h"
#include "schedule/state.h"

#include <float.h>
#include <math.h>

/* ---- Recognising ---- */

/* A factor of the term that loads a stage which reads the peak, or null. */
static const expr *find_weight(const schedule *s, const expr *term, const scheduled_stage *peak) {
  if (term->op == OP_LOAD) {
    const scheduled_stage *producer = s->tensors[term->id].producer;
    return producer && stage_feeds(peak, producer) ? term : NULL;
  }
  if (term->op != OP_MUL)
    return NULL;
  for (int side = 0; side < 2; side++) {
    const expr *weight = find_weight(s, term->args[side], peak);
    if (weight && !expr_has(term->args[!side], OP_LOAD, weight->id))
      return weight;
  }
  return NULL;
}

/* Whether it is select(x == -inf, c, x), for a finite c. */
static bool is_guarded(const expr *e) {
  if (e->op != OP_SELECT || e->args[0]->op != OP_EQ)
    return false;
  const expr *tested = e->args[0]->args[0], *limit = e->args[0]->args[1];
  return expr_equal(tested, e->args[2]) && limit->op == OP_CONSTANT && limit->real == -INFINITY &&
         e->args[1]->op == OP_CONSTANT && isfinite(e->args[1]->real);
}

static const expr *peak_load(const stage *weights) {
  const expr *shift = weights->values[0]->args[0]->args[1];
  return is_guarded(shift) ? shift->args[2] : shift;
}

/* Whether the sum, through this load, gets exp(x - peak) with the peak's own x and element. */
static bool matches_peak(arena *a, const stage *sum, const expr *load, const stage *weights,
                         const stage *peak) {
  const expr *value = weights->values[0], *axes[MAX_AXES] = {0};
  if (weights->combiner || value->op != OP_EXP || value->args[0]->op != OP_SUB)
    return false;
  for (int axis = 0; axis < peak->space.rank; axis++) {
    if (peak->space.extents[axis] == 1)
      axes[axis] = expr_index(a, 0);
    else if (sum->space.extents[axis] == 1)
      return false;
  }
  const facts *known = assume_stage_axes(a, sum);
  const expr *seen[] = {value->args[0]->args[0], peak_load(weights)};
  const expr *wanted[] = {peak->values[0], stage_element(a, peak)};
  for (int i = 0; i < COUNT_OF(seen); i++)
    if (!expr_equal(simplify(a, known, expr_substitute(a, seen[i], load->count, load->args)),
                    simplify(a, known, expr_substitute(a, wanted[i], MAX_AXES, axes))))
      return false;
  return true;
}

/* The dimension whose index is just the axis, or -1. */
static int dimension_of(const expr *load, int axis) {
  int d = load->count - 1;
  while (d >= 0 && (load->args[d]->op != OP_VARIABLE || load->args[d]->id != axis))
    d--;
  return d;
}

static int count_readers(const schedule *s, const scheduled_stage *st) {
  int count = 0;
  for (int i = 0; i < s->stage_count; i++)
    count += stage_feeds(st, s->stages[i]);
  return count;
}

softmax find_softmax(const schedule *s, int count, scheduled_stage *const *folds) {
  const stage *peak = &folds[0]->definition;
  const expr *first = count > 1 ? find_weight(s, folds[1]->definition.values[0], folds[0]) : NULL;
  softmax found = {first ? s->tensors[first->id].producer : NULL,
                   first ? dimension_of(first, peak->space.rank) : -1};
  bool holds = found.dimension >= 0 && peak->reduction.rank == 1 &&
               count_readers(s, found.weights) == count - 1 &&
               s->tensors[first->id].definition.role == ROLE_TEMPORARY;
  for (int i = 1; holds && i < count; i++) {
    const stage *sum = &folds[i]->definition;
    const expr *load = find_weight(s, sum->values[0], folds[0]);
    holds = load && expr_equal(load, first) &&
            matches_peak(s->arena, sum, load, &found.weights->definition, peak);
  }
  if (!holds)
    REFUSE(s,
           "t%d is a maximum, so each sum must have as a factor one temporary, which is exp(x - "
           "t%d) for the maximum's own terms x, and which nothing else reads",
           peak->results[0], peak->results[0]);
  require_fresh(s, found.weights);
  found.spares_masked = is_guarded(found.weights->definition.values[0]->args[0]->args[1]);
  return found;
}

/* ---- Rewriting ---- */

/* exp(x - peak), which is 0 and not NaN if both are minus infinity. */
static const expr *below(arena *a, const expr *x, const expr *peak) {
  const expr *lowest = expr_float(a, x->type, x->type == TS_F64 ? -DBL_MAX : -FLT_MAX);
  return expr_unary(a, OP_EXP, expr_binary(a, OP_SUB, x, expr_binary(a, OP_MAX, peak, lowest)));
}

void weigh_by_steps(schedule *s, const softmax *found, int peaks, int64_t size) {
  arena *a = s->arena;
  stage *weights = &found->weights->definition;
  const expr *whole = peak_load(weights), *indices[MAX_RANK];
  indices[0] = expr_by(a, OP_FLOOR_DIV, expr_axis(a, found->dimension), size);
  for (int d = 0; d < whole->count; d++)
    indices[d + 1] = whole->args[d];
  weights->values[0] = below(a, weights->values[0]->args[0]->args[0],
                             expr_load(a, whole->type, peaks, whole->count + 1, indices));
}

/* Only the side with the lower peak needs scaling, so one exponential serves. */
const combiner *rescaling_combiner(arena *a, ts_type type, int width) {
  const expr *left = expr_variable(a, type, 0), *right = expr_variable(a, type, width);
  const expr *rises = expr_binary(a, OP_LT, left, right);
  combiner c = {{expr_float(a, type, -INFINITY)}, {expr_binary(a, OP_MAX, left, right)}};
  const expr *scale = below(a, expr_select(a, rises, left, right), c.merge[0]);
  for (int i = 1; i < width; i++) {
    const expr *x = expr_variable(a, type, i), *y = expr_variable(a, type, width + i);
    c.identity[i] = expr_float(a, type, 0);
    c.merge[i] = expr_binary(a, OP_ADD, expr_binary(a, OP_MUL, expr_select(a, rises, x, y), scale),
                             expr_select(a, rises, y, x));
  }
  return COPY_ARRAY(a, combiner, &c, 1);
}

const expr *sum_below_peak(arena *a, const softmax *found, const expr *sum, const expr *peak) {
  if (found->spares_masked)
    return sum;
  return expr_select(a, expr_binary(a, OP_EQ, peak, expr_float(a, peak->type, -INFINITY)),
                     expr_float(a, sum->type, NAN), sum);
}
