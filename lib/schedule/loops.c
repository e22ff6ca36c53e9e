/* The primitives that reshape and mark one stage's loops. */
#include "base/integer.h"
#include "schedule/instruction.h"
#include "schedule/state.h"

#include <string.h>

/* The place of a loop that may be replaced by others. */
static int require_plain(const schedule *s, const scheduled_stage *st, int loop_id) {
  int position = require_loop(s, st, loop_id);
  if (st->loops[loop_id].mark != MARK_NONE || loop_is_used(s, st, loop_id))
    REFUSE(s, "loop l%d of t%d is already marked, or has something computed at it", loop_id,
           stage_name(st));
  return position;
}

static int add_loop(schedule *s, scheduled_stage *st, loop added) {
  if (st->loop_count == MAX_LOOPS_EVER)
    REFUSE(s, "t%d has been split and fused too many times", stage_name(st));
  PUSH(s->arena, st->loops, st->loop_count, added);
  return st->loop_count - 1;
}

static split split_loop(schedule *s, instruction how, int stage_id, int loop_id, int64_t factor) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  int position = require_plain(s, st, loop_id);
  if (factor < 1 || factor > MAX_ELEMENTS)
    REFUSE(s, "a loop cannot be split by %lld", (long long)factor);
  if (st->depth == MAX_LOOPS)
    REFUSE(s, "t%d would have over %d nested loops", stage_id, MAX_LOOPS);
  loop part = {FROM_SPLIT_OUTER, loop_id, .factor = factor, .reduces = st->loops[loop_id].reduces,
               .scalable = how == DO_SPLIT_SCALABLE};
  split made = {.outer = add_loop(s, st, part)};
  part.origin = FROM_SPLIT_INNER;
  made.inner = add_loop(s, st, part);

  int *at = &st->nest[position];
  memmove(at + 1, at, (size_t)(st->depth++ - position) * sizeof *at);
  at[0] = made.outer;
  at[1] = made.inner;
  RECORD(s, how, arena_format(s->arena, "l%d l%d", made.outer, made.inner), stage_id, loop_id,
         factor);
  return made;
}

split schedule_split(schedule *s, int stage_id, int loop_id, int64_t factor) {
  return split_loop(s, DO_SPLIT, stage_id, loop_id, factor);
}

split schedule_split_scalable(schedule *s, int stage_id, int loop_id, int64_t factor) {
  return split_loop(s, DO_SPLIT_SCALABLE, stage_id, loop_id, factor);
}

void schedule_shrink(schedule *s, int ratio) {
  for (int i = 0; i < s->stage_count; i++)
    for (loop *l = s->stages[i]->loops; l < s->stages[i]->loops + s->stages[i]->loop_count; l++)
      if (l->scalable)
        l->factor = ceil_div(l->factor, ratio);
}

int schedule_fuse(schedule *s, int stage_id, int outer, int inner) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  int position = require_plain(s, st, outer);
  if (require_plain(s, st, inner) != position + 1)
    REFUSE(s, "loop l%d of t%d is not directly inside l%d", inner, stage_id, outer);
  bool reduces = st->loops[outer].reduces;
  if (reduces != st->loops[inner].reduces)
    REFUSE(s, "a space loop cannot be fused with a reduction loop");
  int fused = add_loop(s, st, (loop){FROM_FUSION, outer, inner, .reduces = reduces});

  int *at = &st->nest[position];
  memmove(at, at + 1, (size_t)(--st->depth - position) * sizeof *at);
  at[0] = fused;
  RECORD(s, DO_FUSE, arena_format(s->arena, "l%d", fused), stage_id, outer, inner);
  return fused;
}

void schedule_reorder(schedule *s, int stage_id, int count, const int *loops) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  bool moves[MAX_LOOPS] = {false};
  int64_t operands[1 + MAX_LOOPS] = {stage_id};
  for (int i = 0; i < count; i++) {
    int position = require_loop(s, st, loops[i]);
    if (moves[position])
      REFUSE(s, "loop l%d is named twice", loops[i]);
    moves[position] = true;
    operands[1 + i] = loops[i];
  }
  bool changed = false;
  for (int position = 0, next = 0; position < st->depth; position++) {
    if (moves[position]) {
      changed |= st->nest[position] != loops[next];
      st->nest[position] = loops[next++];
    }
  }
  check_placement(s);
  if (changed)
    trace_record(s, DO_REORDER, NULL, 1 + count, operands);
}

static loop *require_unmarked(const schedule *s, scheduled_stage *st, int loop_id) {
  require_loop(s, st, loop_id);
  if (st->loops[loop_id].mark != MARK_NONE)
    REFUSE(s, "loop l%d of t%d is already marked", loop_id, stage_name(st));
  return &st->loops[loop_id];
}

/* Marks the loops from that place in the nest inwards. */
static void mark_inwards(const schedule *s, scheduled_stage *st, int first, loop_mark mark) {
  for (int position = first; position < st->depth; position++) {
    require_plain(s, st, st->nest[position]);
    st->loops[st->nest[position]].mark = mark;
  }
}

static void mark_loop(schedule *s, int stage_id, int loop_id, loop_mark mark, instruction what) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  loop *marked = require_unmarked(s, st, loop_id);
  if (marked->reduces && mark == MARK_PARALLEL)
    REFUSE(s, "loop l%d of t%d is a reduction, so its tasks would race; rfactor it first", loop_id,
           stage_id);
  bool in_lanes = mark == MARK_VECTOR || mark == MARK_THREADS;
  if (marked->reduces && in_lanes && stage_fold_operation(&st->definition) == OP_COUNT)
    REFUSE(s, "the combiner of t%d cannot fold across lanes or threads; rfactor it first",
           stage_id);
  marked->mark = mark;
  check_placement(s);
  RECORD(s, what, NULL, stage_id, loop_id);
}

void schedule_parallel(schedule *s, int stage_id, int loop_id) {
  mark_loop(s, stage_id, loop_id, MARK_PARALLEL, DO_PARALLEL);
}

void schedule_vectorize(schedule *s, int stage_id, int loop_id) {
  mark_loop(s, stage_id, loop_id, MARK_VECTOR, DO_VECTORIZE);
}

void schedule_unroll(schedule *s, int stage_id, int loop_id) {
  mark_loop(s, stage_id, loop_id, MARK_UNROLL, DO_UNROLL);
}

void schedule_tensorize(schedule *s, int stage_id, int loop_id, const char *intrinsic_name) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  const intrinsic *chosen = require_intrinsic(s, intrinsic_name);
  const stage *described = chosen->description->stages;
  int first = require_loop(s, st, loop_id);
  const expr *operands[MAX_INTRINSIC_INPUTS];
  if (st->depth - first != stage_axis_count(described))
    REFUSE(s, "%s has %d axes, and t%d has %d loops from l%d on", chosen->name,
           stage_axis_count(described), stage_id, st->depth - first, loop_id);
  if (st->definition.width > 1 || !st->definition.combiner != !described->combiner ||
      stage_fold_operation(&st->definition) != stage_fold_operation(described) ||
      !intrinsic_matches(chosen, st->definition.values[0], NULL, operands))
    REFUSE(s, "t%d does not have the formula of %s", stage_id, chosen->name);
  mark_inwards(s, st, first, MARK_INTRINSIC);
  st->intrinsic = chosen;
  check_placement(s);
  RECORD(s, DO_TENSORIZE, NULL, stage_id, loop_id, chosen->number);
}

void schedule_bind(schedule *s, int stage_id, int loop_id) {
  mark_loop(s, stage_id, loop_id, MARK_THREADS, DO_BIND);
}

void schedule_pipeline(schedule *s, int stage_id, int loop_id, int stages) {
  loop *marked = require_unmarked(s, schedule_stage(s, stage_id), loop_id);
  if (stages < 2 || stages > MAX_PIPELINE_STAGES)
    REFUSE(s, "a pipeline has from 2 to %d stages", MAX_PIPELINE_STAGES);
  marked->mark = MARK_PIPELINE;
  marked->stages = stages;
  check_placement(s);
  RECORD(s, DO_PIPELINE, NULL, stage_id, loop_id, stages);
}

static void mark_product(schedule *s, int stage_id, int loop_id, loop_mark mark, instruction what) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  int first = require_loop(s, st, loop_id);
  if (stage_fold_operation(&st->definition) != OP_ADD ||
      !op_is_product(st->definition.values[0]->op))
    REFUSE(s, "t%d is not a sum of products", stage_id);
  mark_inwards(s, st, first, mark);
  check_placement(s);
  RECORD(s, what, NULL, stage_id, loop_id);
}

void schedule_mma(schedule *s, int stage_id, int loop_id) {
  mark_product(s, stage_id, loop_id, MARK_MMA, DO_MMA);
}

void schedule_wgmma(schedule *s, int stage_id, int loop_id) {
  mark_product(s, stage_id, loop_id, MARK_WGMMA, DO_WGMMA);
}
