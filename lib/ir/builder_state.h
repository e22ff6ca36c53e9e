/* The inside of a builder, shared by the files that implement its calls. */
#pragma once

#include "ir/builder.h"

/* In a builder's expressions, a variable's id is its place in `extents`. A load with a negative id
 * stands for a result of a reduction, and has the axes that it depends on as its operands. */
struct ts_builder {
  arena arena;
  ts_error error;
  bool borrows;
  const char *name, *source; /* of new temporaries, or null */
  tensor *tensors;
  stage *stages;
  int *outputs;
  const expr **exprs;
  int64_t *extents; /* NO_AXIS for an operand of a combiner */
  struct reduction *reductions;
  int tensor_count, stage_count, output_count, expr_count, variable_count, reduction_count;
};

enum { NO_AXIS = -1 };

/* The body of a public call. It fails through the builder's arena. */
typedef int32_t (*builder_step)(ts_builder *b, const void *arguments);
/* Runs the step unless an error is latched, and latches its failure under the name of the call. */
int32_t builder_run(ts_builder *b, const char *call, builder_step step, const void *arguments);
#define REFUSE(b, ...) arena_fail(&(b)->arena, TS_ERROR_INVALID, __VA_ARGS__)

/* The rest is for steps. */

/* Refuses a null list that should have items, and one of over MAX_RANK. */
void builder_check_list(ts_builder *b, const char *items, uint32_t count, const void *list);
void builder_check_type(ts_builder *b, ts_type type);

/* Between the ids that callers hold, and expressions or places in `tensors`. */
const expr *builder_expr(ts_builder *b, ts_expr id);
ts_expr builder_expr_id(ts_builder *b, const expr *e);
int builder_tensor_place(ts_builder *b, ts_tensor id);
static inline ts_tensor builder_tensor_id(int place) { return place + 1; }

const expr *builder_add_variable(ts_builder *b, ts_type type, int64_t extent);
/* Gives the stage a temporary for each value, and returns the place of the first. */
int builder_add_stage(ts_builder *b, stage s);
