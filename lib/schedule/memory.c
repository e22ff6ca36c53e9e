/* The primitives that decide where elements lie, and when they are fetched. */
#include "base/integer.h"
#include "schedule/instruction.h"
#include "schedule/state.h"

/* A digit runs up to the next larger one of its dimension, or else to the dimension's end. */
static int64_t digit_extent(const digit *digits, int count, digit d, int64_t dimension_extent) {
  int64_t next = INT64_MAX;
  for (int i = 0; i < count; i++)
    if (digits[i].dimension == d.dimension && digits[i].divisor > d.divisor)
      next = min64(next, digits[i].divisor);
  return ceil_div(next == INT64_MAX ? dimension_extent : next, d.divisor);
}

void schedule_layout(schedule *s, int tensor_id, int count, const digit *digits) {
  scheduled_tensor *laid = schedule_tensor(s, tensor_id);
  const shape *extents = &laid->definition.shape;
  if (laid->definition.role == ROLE_INPUT || laid->definition.role == ROLE_OUTPUT)
    REFUSE(s, "the layout of t%d belongs to the caller; lay out a cached copy instead", tensor_id);
  if (laid->spare)
    REFUSE(s, "the rows of t%d are already spaced", tensor_id);
  if (count > MAX_DIGITS)
    REFUSE(s, "a layout has at most %d digits", MAX_DIGITS);

  digit *complete = COPY_ARRAY(s->arena, digit, digits, count);
  int64_t operands[1 + 2 * MAX_DIGITS] = {tensor_id};
  for (int i = 0; i < count; i++) {
    digit *d = &complete[i];
    if (d->dimension < 0 || d->dimension >= extents->rank || d->divisor < 1)
      REFUSE(s, "t%d has no digit of dimension %d with the divisor %lld", tensor_id, d->dimension,
             (long long)d->divisor);
    d->extent = digit_extent(digits, count, *d, extents->extents[d->dimension]);
    operands[1 + 2 * i] = d->dimension;
    operands[2 + 2 * i] = d->divisor;
  }
  laid->layout = (layout){count, complete};
  if (!layout_fits(&laid->layout, extents))
    REFUSE(s,
           "in a layout of t%d, each dimension's divisors must be distinct, start at 1 and divide "
           "the next larger",
           tensor_id);
  trace_record(s, DO_LAYOUT, NULL, 1 + 2 * count, operands);
}

void schedule_space_rows(schedule *s, int tensor_id, int64_t spare) {
  scheduled_tensor *spaced = schedule_tensor(s, tensor_id);
  if (spaced->definition.role != ROLE_TEMPORARY || !spaced->definition.shape.rank ||
      spaced->layout.count)
    REFUSE(s, "t%d is not a temporary with plain rows", tensor_id);
  if (spare < 0 || spare > MAX_SPARE)
    REFUSE(s, "rows may be spaced by at most %d elements", MAX_SPARE);
  spaced->spare = spare;
  RECORD(s, DO_SPACE_ROWS, NULL, tensor_id, spare);
}

void schedule_prefetch(schedule *s, int stage_id, int tensor_id, int host, int loop_id) {
  scheduled_stage *st = schedule_stage(s, stage_id);
  if (!stage_reads(&st->definition, tensor_id))
    REFUSE(s, "t%d does not read t%d", stage_id, tensor_id);
  require_loop(s, schedule_stage(s, host), loop_id);
  PUSH(s->arena, st->prefetches, st->prefetch_count, (prefetch){tensor_id, {host, loop_id}});
  check_placement(s);
  RECORD(s, DO_PREFETCH, NULL, stage_id, tensor_id, host, loop_id);
}
