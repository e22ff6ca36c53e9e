/* The public calls that apply a primitive, each as the instruction that a trace would hold. */
#include "api/schedule.h"
#include "schedule/instruction.h"
#include "schedule/state.h"

typedef struct application {
  instruction what;
  int count;
  int64_t operands[MAX_INSTRUCTION_OPERANDS];
  /* What the step has yet to add to the operands: a list, of pairs if it is a layout, or a name. */
  uint32_t length;
  const int32_t *list;
  const int64_t *divisors;
  const char *intrinsic;
  int first_new_tensor;
} application;

#define INSTRUCTION(what, ...)                                                                     \
  ((application){what, COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

static void add_list(const schedule *s, application *call) {
  bool pairs = call->what == DO_LAYOUT;
  uint32_t most = pairs ? MAX_DIGITS : call->what == DO_AS_MATMUL ? MAX_RANK : MAX_LOOPS;
  if (call->length > most)
    REFUSE(s, "a list of %u items is longer than the limit of %u", call->length, most);
  if (call->length && (!call->list || (pairs && !call->divisors)))
    REFUSE(s, "a list of %u items is null", call->length);
  for (uint32_t i = 0; i < call->length; i++) {
    call->operands[call->count++] = call->list[i];
    if (pairs)
      call->operands[call->count++] = call->divisors[i];
  }
}

static void apply(ts_schedule *handle, void *arguments) {
  application *call = arguments;
  schedule *s = handle->sketch->schedule;
  add_list(s, call);
  if (call->what == DO_TENSORIZE)
    call->operands[call->count++] =
        require_intrinsic(s, call->intrinsic ? call->intrinsic : "")->number;
  call->first_new_tensor = s->tensor_count;
  instruction_apply(s, call->what, call->count, call->operands);
}

/* These two apply an instruction, and give what it has made, or -1. */
static int32_t last_new_loop(ts_schedule *s, const char *name, application *call) {
  if (!schedule_run(s, name, apply, call))
    return -1;
  return s->sketch->schedule->tensors[call->operands[0]].producer->loop_count - 1;
}

static int32_t first_new_tensor(ts_schedule *s, const char *name, application *call) {
  return schedule_run(s, name, apply, call) ? call->first_new_tensor : -1;
}

static void name_parts(int32_t last, int32_t *outer, int32_t *inner) {
  if (outer)
    *outer = last < 0 ? -1 : last - 1;
  if (inner)
    *inner = last;
}

void ts_schedule_split(ts_schedule *s, int32_t stage, int32_t loop, int64_t factor, int32_t *outer,
                       int32_t *inner) {
  name_parts(last_new_loop(s, __func__, &INSTRUCTION(DO_SPLIT, stage, loop, factor)), outer, inner);
}

void ts_schedule_split_scalable(ts_schedule *s, int32_t stage, int32_t loop, int64_t factor,
                                int32_t *outer, int32_t *inner) {
  name_parts(last_new_loop(s, __func__, &INSTRUCTION(DO_SPLIT_SCALABLE, stage, loop, factor)),
             outer, inner);
}

int32_t ts_schedule_fuse(ts_schedule *s, int32_t stage, int32_t outer, int32_t inner) {
  return last_new_loop(s, __func__, &INSTRUCTION(DO_FUSE, stage, outer, inner));
}

void ts_schedule_reorder(ts_schedule *s, int32_t stage, uint32_t count, const int32_t *loops) {
  application call = {DO_REORDER, 1, {stage}, count, loops};
  schedule_run(s, __func__, apply, &call);
}

void ts_schedule_parallel(ts_schedule *s, int32_t stage, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_PARALLEL, stage, loop));
}

void ts_schedule_vectorize(ts_schedule *s, int32_t stage, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_VECTORIZE, stage, loop));
}

void ts_schedule_unroll(ts_schedule *s, int32_t stage, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_UNROLL, stage, loop));
}

void ts_schedule_tensorize(ts_schedule *s, int32_t stage, int32_t loop, const char *intrinsic) {
  application call = {DO_TENSORIZE, 2, {stage, loop}, .intrinsic = intrinsic};
  schedule_run(s, __func__, apply, &call);
}

void ts_schedule_inline(ts_schedule *s, int32_t stage) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_INLINE, stage));
}

void ts_schedule_compute_at(ts_schedule *s, int32_t stage, int32_t host, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_COMPUTE_AT, stage, host, loop));
}

int32_t ts_schedule_cache_read(ts_schedule *s, int32_t stage, int32_t tensor) {
  return first_new_tensor(s, __func__, &INSTRUCTION(DO_CACHE_READ, stage, tensor));
}

int32_t ts_schedule_cache_write(ts_schedule *s, int32_t stage) {
  return first_new_tensor(s, __func__, &INSTRUCTION(DO_CACHE_WRITE, stage));
}

int32_t ts_schedule_rfactor(ts_schedule *s, int32_t stage, int32_t axis, int64_t factor,
                            int32_t keep_inner) {
  kept_part kept = keep_inner ? KEEP_INNER : KEEP_OUTER;
  return first_new_tensor(s, __func__, &INSTRUCTION(DO_RFACTOR, stage, axis, factor, kept));
}

/* The first sum's partial results are the first new tensor, and its total is the second. */
int32_t ts_schedule_share_loop(ts_schedule *s, int64_t terms, uint32_t count,
                               const int32_t *stages) {
  application call = {DO_SHARE_LOOP, 1, {terms}, count, stages};
  if (!schedule_run(s, __func__, apply, &call))
    return -1;
  return call.first_new_tensor + 1;
}

void ts_schedule_layout(ts_schedule *s, int32_t tensor, uint32_t count, const int32_t *dimensions,
                        const int64_t *divisors) {
  application call = {DO_LAYOUT, 1, {tensor}, count, dimensions, divisors};
  schedule_run(s, __func__, apply, &call);
}

void ts_schedule_space_rows(ts_schedule *s, int32_t tensor, int64_t spare) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_SPACE_ROWS, tensor, spare));
}

void ts_schedule_prefetch(ts_schedule *s, int32_t stage, int32_t tensor, int32_t host,
                          int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_PREFETCH, stage, tensor, host, loop));
}

void ts_schedule_bind(ts_schedule *s, int32_t stage, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_BIND, stage, loop));
}

void ts_schedule_pipeline(ts_schedule *s, int32_t stage, int32_t loop, int32_t stages) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_PIPELINE, stage, loop, stages));
}

void ts_schedule_mma(ts_schedule *s, int32_t stage, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_MMA, stage, loop));
}

void ts_schedule_wgmma(ts_schedule *s, int32_t stage, int32_t loop) {
  schedule_run(s, __func__, apply, &INSTRUCTION(DO_WGMMA, stage, loop));
}

int32_t ts_schedule_as_matmul(ts_schedule *s, int32_t stage, int32_t side, int64_t rows,
                              int64_t columns, int64_t terms, uint32_t turned, uint32_t count,
                              const int32_t *term_loops) {
  application call = INSTRUCTION(DO_AS_MATMUL, stage, side, rows, columns, terms, turned);
  call.length = count;
  call.list = term_loops;
  return first_new_tensor(s, __func__, &call);
}
