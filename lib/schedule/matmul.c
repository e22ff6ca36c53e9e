/* The primitive that turns any sum of products, such as a convolution, into a product of matrices.
 */
#include "base/integer.h"
#include "ir/scalar.h"
#include "schedule/instruction.h"
#include "schedule/state.h"
#include "target/target.h"

enum { TERMS = MATRIX_ROLES };

/* The long axes that one index of a matrix runs through, outermost first. */
typedef struct group {
  int axes[MAX_RANK], count;
  int64_t size, padded;
} group;

matrix_role axis_role(const stage *sum, int side, int axis) {
  const expr *const *factors = sum->values[0]->args;
  bool in_rows = expr_uses(factors[side], axis), in_columns = expr_uses(factors[!side], axis);
  if (sum->space.extents[axis] == 1 || in_rows == in_columns)
    return ROLE_BATCH;
  return in_rows ? ROLE_ROW : ROLE_COLUMN;
}

static void find_groups(const stage *sum, const matmul_form *form, group groups[TERMS + 1]) {
  const int64_t units[] = {1, form->rows, form->columns, form->terms};
  for (int i = 0; i < stage_axis_count(sum); i++) {
    int axis = i < sum->space.rank ? i : form->term_order[i - sum->space.rank];
    group *g = &groups[axis < sum->space.rank ? (int)axis_role(sum, form->side, axis) : TERMS];
    if (stage_axis_extent(sum, axis) > 1)
      g->axes[g->count++] = axis;
  }
  for (int i = 0; i <= TERMS; i++) {
    groups[i].size = 1;
    for (int n = 0; n < groups[i].count; n++)
      groups[i].size *= stage_axis_extent(sum, groups[i].axes[n]);
    groups[i].padded = round_up(groups[i].size, units[i]);
  }
}

/* Sets the group's axes from its index, and gives the condition that this is no padding. */
static const expr *unflatten(arena *a, const stage *sum, const group *g, const expr *index,
                             const expr **axes) {
  const expr *rest = index;
  for (int n = g->count - 1; n >= 0; n--) {
    int64_t extent = stage_axis_extent(sum, g->axes[n]);
    axes[g->axes[n]] = n ? expr_by(a, OP_FLOOR_MOD, rest, extent) : rest;
    rest = expr_by(a, OP_FLOOR_DIV, rest, extent);
  }
  /* In this form, all the lanes of an aligned vector plainly agree. */
  int64_t unit = gcd64(g->size, SHORTEST_VECTOR_BYTES);
  return g->padded > g->size
             ? expr_by(a, OP_LT, expr_by(a, OP_FLOOR_DIV, index, unit), g->size / unit)
             : NULL;
}

static const expr *flatten(arena *a, const stage *sum, const group *g) {
  const expr *index = expr_index(a, 0);
  for (int n = 0; n < g->count; n++)
    index = expr_scale_add(a, index, sum->space.extents[g->axes[n]], expr_axis(a, g->axes[n]));
  return index;
}

static int add_matrix(schedule *s, const scheduled_stage *st, const char *kind, stage made) {
  const char *name = s->tensors[stage_name(st)].definition.name;
  made.results[0] = add_temporary(s, arena_format(s->arena, "%s.%s", name, kind),
                                  made.values[0]->type, &made.space);
  add_stage(s, &made, st);
  return made.results[0];
}

/* Whether it only widens its operand, or rounds that to TF32. */
static bool is_conversion(const expr *e) {
  return e->op == OP_TF32 ||
         (e->op == OP_CAST && ts_type_size(e->args[0]->type) < ts_type_size(e->type));
}

/* A size that changes masks whole factors. The matrices must keep their type all the same. */
static const expr *mask_before_converting(arena *a, const expr *e) {
  if (e->op != OP_SELECT || !is_conversion(e->args[1]) ||
      !expr_equal(e->args[2], expr_scalar(a, e->type, (scalar){0})))
    return e;
  const expr *stored = e->args[1]->args[0];
  stored = expr_select(a, e->args[0], stored, expr_scalar(a, stored->type, (scalar){0}));
  return expr_make(a, e->args[1]->op, e->type, 1, 0, 1, &stored);
}

/* Adds the matrix of one factor, as that was before it was widened or rounded. Gives the new
 * factor. */
static const expr *add_factor(schedule *s, const scheduled_stage *st, const matmul_form *form,
                              const group *groups, int which) {
  arena *a = s->arena;
  const stage *sum = &st->definition;
  const expr *factor = mask_before_converting(a, sum->values[0]->args[which ^ form->side]);
  const expr *value = is_conversion(factor) ? factor->args[0] : factor, *axes[MAX_AXES];
  int own = 1 + (form->turned >> which & 1), terms = 3 - own;
  for (int axis = 0; axis < MAX_AXES; axis++)
    axes[axis] = expr_index(a, 0);
  unflatten(a, sum, &groups[ROLE_BATCH], expr_axis(a, 0), axes);
  const expr *inside = unflatten(a, sum, &groups[ROLE_ROW + which], expr_axis(a, own), axes);
  inside = expr_both(a, inside, unflatten(a, sum, &groups[TERMS], expr_axis(a, terms), axes));
  value = expr_substitute(a, value, stage_axis_count(sum), axes);
  if (inside)
    value = expr_select(a, inside, value, expr_scalar(a, value->type, (scalar){0}));

  shape space = {3, {groups[ROLE_BATCH].size}};
  const expr *indices[3] = {expr_axis(a, 0)};
  space.extents[own] = groups[ROLE_ROW + which].padded;
  indices[own] = expr_axis(a, ROLE_ROW + which);
  space.extents[terms] = groups[TERMS].padded;
  indices[terms] = expr_axis(a, TERMS);
  int matrix = add_matrix(s, st, which ? "right" : "left", (stage){1, .values = {value}, space});
  const expr *element = expr_load(a, value->type, matrix, 3, indices);
  return is_conversion(factor) ? expr_make(a, factor->op, factor->type, 1, 0, 1, &element)
                               : element;
}

static void check_form(const schedule *s, const scheduled_stage *st, const matmul_form *form) {
  const stage *sum = &st->definition;
  if (stage_fold_operation(sum) != OP_ADD || !op_is_product(sum->values[0]->op) ||
      stage_is_empty(sum))
    REFUSE(s, "t%d is not a sum of products, or is empty", stage_name(st));
  if (form->side < 0 || form->side > 1 || form->turned < 0 || form->turned > 3)
    REFUSE(s, "the side is 0 or 1, and the turned matrices are from 0 to 3");
  if (min64(min64(form->rows, form->columns), form->terms) < 1 ||
      max64(max64(form->rows, form->columns), form->terms) > MAX_ELEMENTS)
    REFUSE(s, "the matrices cannot be padded to such multiples");
  unsigned named = 0;
  for (int i = 0; i < form->term_count && i < MAX_RANK; i++)
    if (form->term_order[i] >= sum->space.rank && form->term_order[i] < stage_axis_count(sum))
      named |= 1U << form->term_order[i];
  if (form->term_count != sum->reduction.rank || __builtin_popcount(named) != form->term_count)
    REFUSE(s, "name each reduction loop of t%d once", stage_name(st));
}

static void record(schedule *s, int stage_id, const matmul_form *form, int first) {
  int64_t operands[6 + MAX_RANK] = {stage_id,      form->side,  form->rows,
                                    form->columns, form->terms, form->turned};
  for (int i = 0; i < form->term_count; i++)
    operands[6 + i] = form->term_order[i];
  trace_record(s, DO_AS_MATMUL, arena_format(s->arena, "t%d t%d t%d", first, first + 1, first + 2),
               6 + form->term_count, operands);
}

int schedule_as_matmul(schedule *s, int stage_id, const matmul_form *form) {
  arena *a = s->arena;
  scheduled_stage *st = schedule_stage(s, stage_id);
  require_fresh(s, st);
  check_form(s, st, form);
  const stage sum = st->definition;
  group groups[TERMS + 1] = {0};
  find_groups(&sum, form, groups);

  int first = s->tensor_count;
  const expr *factors[2], *indices[MATRIX_ROLES];
  for (int which = 0; which < 2; which++)
    factors[which ^ form->side] = add_factor(s, st, form, groups, which);
  stage product = {1,
                   .values = {expr_binary(a, sum.values[0]->op, factors[0], factors[1])},
                   .space = {MATRIX_ROLES},
                   {1, {groups[TERMS].padded}},
                   sum.combiner};
  for (int role = 0; role < MATRIX_ROLES; role++) {
    product.space.extents[role] = groups[role].padded;
    indices[role] = flatten(a, &sum, &groups[role]);
  }
  const expr *element = expr_load(a, sum.values[0]->type, add_matrix(s, st, "product", product),
                                  MATRIX_ROLES, indices);
  redefine_stage(s, st, &(stage){1, {stage_id}, {element}, sum.space});
  record(s, stage_id, form, first);
  return first;
}
