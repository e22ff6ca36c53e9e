/* The instructions of a trace, which each primitive records as it is applied. */
#pragma once

#include "schedule/schedule.h"

typedef enum instruction {
  DO_SPLIT,
  DO_SPLIT_SCALABLE,
  DO_FUSE,
  DO_REORDER,
  DO_PARALLEL,
  DO_VECTORIZE,
  DO_UNROLL,
  DO_TENSORIZE,
  DO_INLINE,
  DO_COMPUTE_AT,
  DO_CACHE_READ,
  DO_CACHE_WRITE,
  DO_RFACTOR,
  DO_LAYOUT,
  DO_SPACE_ROWS,
  DO_PREFETCH,
  DO_BIND,
  DO_PIPELINE,
  DO_MMA,
  DO_WGMMA,
  DO_AS_MATMUL,
  DO_SHARE_LOOP,
} instruction;

enum { MAX_INSTRUCTION_OPERANDS = 1 + 2 * MAX_DIGITS };

void trace_begin(schedule *s);
/* `made` tells readers what the instruction has made, and may be null. An intrinsic is given by its
 * number. */
void trace_record(schedule *s, instruction what, const char *made, int count,
                  const int64_t *values);

/* Applies the primitive to operands in the order of its text, of which there are the right number.
 */
void instruction_apply(schedule *s, instruction what, int count, const int64_t *values);

#define RECORD(s, what, made, ...)                                                                 \
  trace_record(s, what, made, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
