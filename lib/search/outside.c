/* Lends a sketch to the rules and postprocessors from outside the library. */
#include "search/outside.h"

#include "base/integer.h"
#include "ir/builder.h"
#include "schedule/state.h"
#include "search/callbacks.h"
#include "search/rules/operands.h"

/* ---- Describing a stage ---- */

/* Repeated splits and fusions share their parents, so each loop is worked out once, in order. */
int64_t loop_extent_bound(const scheduled_stage *st, int loop_id) {
  int64_t extents[MAX_LOOPS_EVER] = {0};
  for (int id = 0; id <= loop_id; id++) {
    const loop *l = &st->loops[id];
    switch (l->origin) {
    case FROM_AXIS: extents[id] = stage_axis_extent(&st->definition, id); break;
    case FROM_SPLIT_OUTER: extents[id] = ceil_div(extents[l->parent], l->factor); break;
    case FROM_SPLIT_INNER: extents[id] = min64(extents[l->parent], l->factor); break;
    case FROM_FUSION:
      if (__builtin_mul_overflow(extents[l->parent], extents[l->other], &extents[id]) ||
          extents[id] > INT64_MAX / 2)
        extents[id] = INT64_MAX / 2;
      break;
    }
  }
  return extents[loop_id];
}

static ts_op fold_of(const stage *definition) {
  opcode fold = stage_fold_operation(definition);
  for (ts_op op = TS_ADD; fold != OP_COUNT && op <= TS_XOR; op++)
    if (opcode_of(op) == fold)
      return op;
  return definition->combiner ? TS_TUPLE_FOLD : 0;
}

static const ts_load_info *load_info_of(arena *a, const operand *o, int axis_count) {
  static const ts_motion public[] = {
      [MOTION_NONE] = TS_STILL, [MOTION_ADJACENT] = TS_ADJACENT, [MOTION_SCATTERED] = TS_SCATTERED};
  ts_motion *motions = NEW_ARRAY(a, ts_motion, axis_count);
  for (int axis = 0; axis < axis_count; axis++)
    motions[axis] = public[o->motions[axis]];
  ts_load_info info = {TS_LOAD_INFO_SIZE, (int32_t)o->load->id, motions, o->strides};
  return COPY_ARRAY(a, ts_load_info, &info, 1);
}

static void describe_loops(arena *a, const scheduled_stage *st, ts_stage_info *info) {
  int64_t *axes = NEW_ARRAY(a, int64_t, info->axis_count),
          *loops = NEW_ARRAY(a, int64_t, st->depth);
  for (int axis = 0; axis < (int)info->axis_count; axis++)
    axes[axis] = stage_axis_extent(&st->definition, axis);
  for (int i = 0; i < st->depth; i++)
    loops[i] = loop_extent_bound(st, st->nest[i]);
  info->axis_extents = axes;
  info->loop_count = (uint32_t)st->depth;
  info->loops = COPY_ARRAY(a, int32_t, st->nest, st->depth);
  info->loop_extents = loops;
}

static void describe_neighbours(const sketch *k, const scheduled_stage *st, ts_stage_info *info) {
  operands found = stage_operands(k, &st->definition);
  const ts_load_info **loads = NULL;
  for (int i = 0; i < found.count; i++)
    PUSH(k->arena, loads, info->load_count,
         load_info_of(k->arena, &found.items[i], (int)info->axis_count));
  int32_t *readers = NULL;
  for (int i = 0; i < k->schedule->stage_count; i++)
    if (stage_feeds(st, k->schedule->stages[i]))
      PUSH(k->arena, readers, info->reader_count, stage_name(k->schedule->stages[i]));
  info->loads = loads;
  info->readers = readers;
}

const ts_stage_info *stage_info_of(const sketch *k, const scheduled_stage *st) {
  const stage *definition = &st->definition;
  writer formula = {.arena = k->arena};
  for (int i = 0; i < definition->width; i++) {
    write_format(&formula, "%s", i ? ", " : "");
    expr_print(&formula, definition->values[i], NULL);
  }
  ts_stage_info *info = NEW(k->arena, ts_stage_info);
  *info = (ts_stage_info){.struct_size = TS_STAGE_INFO_SIZE,
                          .stage = stage_name(st),
                          .fold = fold_of(definition),
                          .rank = (uint32_t)definition->space.rank,
                          .axis_count = (uint32_t)stage_axis_count(definition),
                          .formula = formula.data};
  describe_loops(k->arena, st, info);
  describe_neighbours(k, st, info);
  return info;
}

/* ---- Calling out ---- */

/* The schedule's own error comes first, since a callback may only be passing that on. */
static void take_back(const ts_schedule *s, const char *kind, ts_status status,
                      const ts_error *error) {
  if (s->error.status == TS_OK && status == TS_OK)
    return;
  arena *a = s->sketch->arena;
  const char *who = arena_format(a, "the %s \"%s\"", kind, s->author);
  if (s->error.status == TS_OK)
    require_success(a, status, who, error);
  arena_fail(a, stops_tuning(s->error.status) ? s->error.status : TS_ERROR_INVALID, "%s: %s", who,
             s->error.message);
}

void apply_outside_rule(sketch *k, const ts_rule *outside, const scheduled_stage *st) {
  ts_schedule lent = {k, .stage = stage_name(st), .author = outside->name};
  ts_error error = {TS_ERROR_SIZE};
  ts_status status = outside->apply(outside->user, &lent, stage_info_of(k, st), &error);
  take_back(&lent, "rule", status, &error);
  /* The built-in rules take a stage's loops to be its axes. */
  const schedule *s = k->schedule;
  for (int i = 0; i < s->stage_count; i++)
    if (!is_claimed(k, stage_name(s->stages[i])) && !stage_is_fresh(s, s->stages[i]))
      claim(k, stage_name(s->stages[i]));
}

void apply_postprocessor(sketch *k, const ts_postprocessor *postprocessor) {
  const scheduled_stage *last = k->schedule->stages[k->schedule->stage_count - 1];
  ts_schedule lent = {k, .stage = stage_name(last), .author = postprocessor->name};
  ts_error error = {TS_ERROR_SIZE};
  ts_status status = postprocessor->apply(postprocessor->user, &lent, &error);
  take_back(&lent, "postprocessor", status, &error);
}
