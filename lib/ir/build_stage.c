/* The builder's reductions, and the stages that ts_compute makes of them and of expressions. */
#include "ir/builder_state.h"
#include "ir/validate.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NESTING = 256 };

/* Distinct variables of the builder. A stage numbers them by their place in the list. */
typedef struct scope {
  int count;
  int variables[MAX_AXES];
} scope;

/* It becomes a stage only when a ts_compute uses it, since that decides the order of its axes. */
typedef struct reduction {
  stage stage;  /* with the builder's variables in its values, and with no shapes yet */
  scope folded; /* the axes that it folds over */
  scope free;   /* the other axes in its values */
  int nesting;  /* of the reductions in it that were not yet stages, and itself */
  bool staged;
  scope space; /* once staged: `free` in some order, perhaps with further axes of extent 1 */
  int first_result;
} reduction;

static int place_in(const scope *s, int64_t variable) {
  for (int i = 0; i < s->count; i++)
    if (s->variables[i] == variable)
      return i;
  return -1;
}

static scope scope_of_axes(ts_builder *b, uint32_t count, const ts_expr *axes) {
  builder_check_list(b, "axes", count, axes);
  scope s = {0};
  for (uint32_t i = 0; i < count; i++) {
    const expr *axis = builder_expr(b, axes[i]);
    if (axis->op != OP_VARIABLE || b->extents[axis->id] == NO_AXIS)
      REFUSE(b, "item %u of the axes is not an axis; make one with ts_axis", i);
    if (place_in(&s, axis->id) >= 0)
      REFUSE(b, "axis %u repeats axis %d; make another with ts_axis", i, place_in(&s, axis->id));
    s.variables[s.count++] = (int)axis->id;
  }
  return s;
}

static shape shape_of(const ts_builder *b, const scope *s) {
  shape result = {s->count};
  for (int d = 0; d < s->count; d++)
    result.extents[d] = b->extents[s->variables[d]];
  return result;
}

static int64_t axis_extent(ts_builder *b, int64_t variable) {
  if (b->extents[variable] == NO_AXIS)
    REFUSE(b, "an operand of a combiner is used outside its formula");
  return b->extents[variable];
}

/* ---- Reductions ---- */

/* The reduction that the node stands for a result of, or null. */
static reduction *reduction_of(const ts_builder *b, const expr *e) {
  return e->op == OP_LOAD && e->id < 0 ? &b->reductions[~e->id / MAX_TUPLE] : NULL;
}

static int item_of(const expr *result) { return (int)(~result->id % MAX_TUPLE); }

typedef struct survey {
  ts_builder *builder;
  reduction *reduction;
} survey;

static void survey_node(const expr *e, void *data) {
  ts_builder *b = ((survey *)data)->builder;
  reduction *r = ((survey *)data)->reduction;
  const reduction *inner = reduction_of(b, e);
  if (inner && !inner->staged && inner->nesting >= r->nesting)
    r->nesting = inner->nesting + 1;
  if (e->op != OP_VARIABLE || place_in(&r->folded, e->id) >= 0 || place_in(&r->free, e->id) >= 0)
    return;
  if (r->free.count == MAX_RANK)
    arena_fail(&b->arena, TS_ERROR_LIMIT, "the result depends on over %d axes", MAX_RANK);
  r->free.variables[r->free.count++] = (int)e->id;
}

/* Replaces each of the values by its fold over the axes. */
static void fold(ts_builder *b, int width, const expr **values, const combiner *c, scope axes) {
  if (!axes.count)
    return;
  reduction r = {{.width = width, .combiner = c}, .folded = axes, .nesting = 1};
  for (int i = 0; i < width; i++)
    expr_visit(r.stage.values[i] = values[i], survey_node, &(survey){b, &r});
  if (r.nesting > MAX_NESTING)
    arena_fail(&b->arena, TS_ERROR_LIMIT,
               "reductions are nested over %d deep; compute an inner one as a tensor of its own",
               MAX_NESTING);
  const expr *operands[MAX_RANK];
  for (int d = 0; d < r.free.count; d++)
    operands[d] = expr_axis(&b->arena, r.free.variables[d]);
  for (int i = 0; i < width; i++)
    values[i] = expr_load(&b->arena, values[i]->type, ~(b->reduction_count * MAX_TUPLE + i),
                          r.free.count, operands);
  PUSH(&b->arena, b->reductions, b->reduction_count, r);
}

typedef struct folding {
  ts_op op;
  ts_expr value;
  uint32_t count;
  const ts_expr *axes;
} folding;

static int32_t reduce(ts_builder *b, const void *arguments) {
  const folding *f = arguments;
  arena *a = &b->arena;
  opcode op = opcode_of(f->op);
  if (!op_can_fold(op))
    REFUSE(b,
           "operation %d is none of ADD, MUL, MIN, MAX, AND, OR and XOR; write any other fold "
           "with ts_reduce_tuple",
           f->op);
  const expr *value = builder_expr(b, f->value);
  const expr *wide = type_is_half(value->type) ? expr_cast(a, TS_F32, value) : value;
  const combiner *c = combiner_of(a, op, wide->type);
  const char *fault = operand_fault(a, c->merge[0]);
  if (fault)
    REFUSE(b, "%s", fault);
  fold(b, 1, &wide, c, scope_of_axes(b, f->count, f->axes));
  return builder_expr_id(b, expr_cast(a, value->type, wide));
}

ts_expr ts_reduce(ts_builder *b, ts_op op, ts_expr value, uint32_t count, const ts_expr *axes) {
  return builder_run(b, __func__, reduce, &(folding){op, value, count, axes});
}

typedef struct tuple_folding {
  uint32_t width;
  const ts_expr *values, *identity;
  ts_combine combine;
  void *user;
  uint32_t count;
  const ts_expr *axes;
  ts_expr *results;
} tuple_folding;

static const expr *bind_operand(arena *a, const expr *e, void *operands) {
  if (e->op != OP_VARIABLE && e->op != OP_LOAD)
    return e;
  int place = e->op == OP_VARIABLE ? place_in(operands, e->id) : -1;
  if (place < 0)
    arena_fail(a, TS_ERROR_INVALID,
               "the combiner uses an axis, a tensor or a reduction, but may use only its two "
               "tuples and constants");
  return expr_variable(a, e->type, place);
}

static const expr *item_of_type(ts_builder *b, const char *tuple, int item, ts_expr id,
                                ts_type type) {
  const expr *e = builder_expr(b, id);
  if (e->type != type)
    REFUSE(b, "item %d of the %s is %s, but that of the values is %s", item, tuple,
           ts_type_name(e->type), ts_type_name(type));
  return e;
}

static const combiner *ask_combiner(ts_builder *b, const tuple_folding *f,
                                    const expr *const *values) {
  int width = (int)f->width;
  scope operands = {2 * width};
  ts_expr pair[2 * MAX_TUPLE], merged[MAX_TUPLE] = {0};
  for (int i = 0; i < operands.count; i++) {
    const expr *operand = builder_add_variable(b, values[i % width]->type, NO_AXIS);
    operands.variables[i] = (int)operand->id;
    pair[i] = builder_expr_id(b, operand);
  }
  f->combine(f->user, b, pair, pair + width, merged);
  combiner *c = NEW(&b->arena, combiner);
  for (int i = 0; i < width; i++) {
    c->identity[i] = item_of_type(b, "identity", i, f->identity[i], values[i]->type);
    if (c->identity[i]->op != OP_CONSTANT)
      REFUSE(b, "item %d of the identity is not a constant; make it with ts_int or ts_float", i);
    const expr *merge = item_of_type(b, "merged tuple", i, merged[i], values[i]->type);
    c->merge[i] = expr_rewrite(&b->arena, merge, bind_operand, &operands);
  }
  return c;
}

static int32_t reduce_tuple(ts_builder *b, const void *arguments) {
  const tuple_folding *f = arguments;
  if (!f->width || f->width > MAX_TUPLE)
    arena_fail(&b->arena, f->width ? TS_ERROR_LIMIT : TS_ERROR_INVALID,
               "a tuple has from 1 to %d items, not %u", MAX_TUPLE, f->width);
  if (!f->values || !f->identity || !f->combine || !f->results)
    REFUSE(b, "the values, the identity, the combiner or the results are null");
  int width = (int)f->width;
  const expr *values[MAX_TUPLE];
  for (int i = 0; i < width; i++)
    values[i] = builder_expr(b, f->values[i]);
  scope axes = scope_of_axes(b, f->count, f->axes);
  fold(b, width, values, ask_combiner(b, f, values), axes);
  for (int i = 0; i < width; i++)
    f->results[i] = builder_expr_id(b, values[i]);
  return 0;
}

void ts_reduce_tuple(ts_builder *b, uint32_t width, const ts_expr *values, const ts_expr *identity,
                     ts_combine combine, void *user, uint32_t count, const ts_expr *axes,
                     ts_expr *results) {
  tuple_folding f = {width, values, identity, combine, user, count, axes, results};
  builder_run(b, __func__, reduce_tuple, &f);
  if (builder_error(b) && results)
    memset(results, 0, (width < MAX_TUPLE ? width : MAX_TUPLE) * sizeof *results);
}

/* ---- Stages ---- */

typedef struct binding {
  ts_builder *builder;
  scope scope;
} binding;

static const expr *bind_axis(const binding *in, int64_t variable) {
  int place = place_in(&in->scope, variable);
  if (place < 0)
    REFUSE(in->builder,
           "an axis of extent %" PRId64
           " is unbound; add it to the tensor's axes, or reduce over it",
           axis_extent(in->builder, variable));
  return expr_axis(&in->builder->arena, place);
}

static const expr *bind_node(arena *a, const expr *e, void *data) {
  const binding *in = data;
  if (e->op == OP_VARIABLE)
    return bind_axis(in, e->id);
  const reduction *r = reduction_of(in->builder, e);
  if (!r)
    return e;
  const expr *indices[MAX_RANK];
  for (int d = 0; d < r->space.count; d++) {
    int variable = r->space.variables[d];
    indices[d] = place_in(&r->free, variable) < 0 ? expr_index(a, 0) : bind_axis(in, variable);
  }
  return expr_load(a, e->type, r->first_result + item_of(e), r->space.count, indices);
}

typedef struct gathering {
  ts_builder *builder;
  reduction **found;
  int count;
} gathering;

static void gather_reduction(const expr *e, void *data) {
  gathering *g = data;
  reduction *r = reduction_of(g->builder, e);
  if (r)
    PUSH(&g->builder->arena, g->found, g->count, r);
}

static void stage_reduction(ts_builder *b, reduction *r, const scope *space);

/* They are gathered first, so that the stack holds the walk of only one expression at a time. */
static void stage_reductions_in(ts_builder *b, const expr *value, const scope *around) {
  gathering g = {b};
  expr_visit(value, gather_reduction, &g);
  for (int i = 0; i < g.count; i++) {
    scope space = {0};
    for (int d = 0; d < around->count; d++)
      if (place_in(&g.found[i]->free, around->variables[d]) >= 0)
        space.variables[space.count++] = around->variables[d];
    stage_reduction(b, g.found[i], &space);
  }
}

/* Returns the place of the first result. */
static int define(ts_builder *b, stage s, const scope *space, const scope *folded) {
  binding in = {b, *space};
  for (int d = 0; d < folded->count; d++)
    in.scope.variables[in.scope.count++] = folded->variables[d];
  for (int i = 0; i < s.width; i++) {
    stage_reductions_in(b, s.values[i], &in.scope);
    s.values[i] = expr_rewrite(&b->arena, s.values[i], bind_node, &in);
  }
  s.space = shape_of(b, space);
  s.reduction = shape_of(b, folded);
  return builder_add_stage(b, s);
}

static void stage_reduction(ts_builder *b, reduction *r, const scope *space) {
  if (r->staged)
    return;
  r->first_result = define(b, r->stage, space, &r->folded);
  r->space = *space;
  r->staged = true;
}

/* Whether a tensor over these axes would hold each of the reduction's results just once. */
static bool spans(const ts_builder *b, const reduction *r, const scope *space) {
  for (int d = 0; d < space->count; d++) {
    int axis = space->variables[d];
    if (place_in(&r->folded, axis) >= 0 || (place_in(&r->free, axis) < 0 && b->extents[axis] != 1))
      return false;
  }
  return true;
}

static int32_t compute(ts_builder *b, const void *arguments) {
  const folding *f = arguments;
  const expr *value = builder_expr(b, f->value);
  scope space = scope_of_axes(b, f->count, f->axes);
  reduction *whole = reduction_of(b, value);
  if (whole && spans(b, whole, &space)) {
    stage_reduction(b, whole, &space);
    if (!memcmp(&whole->space, &space, sizeof space))
      return builder_tensor_id(whole->first_result + item_of(value));
  }
  return builder_tensor_id(define(b, (stage){.width = 1, .values = {value}}, &space, &(scope){0}));
}

ts_tensor ts_compute(ts_builder *b, ts_expr value, uint32_t rank, const ts_expr *axes) {
  return builder_run(b, __func__, compute, &(folding){0, value, rank, axes});
}
