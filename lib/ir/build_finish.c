/* Turns a builder into a program, without what no output needs. */
#include "ir/builder_state.h"

static void destroy_builder(void *builder) { ts_builder_destroy(builder); }

/* The program keeps the builder's memory, so that the constants are not copied again. */
static const program *finish(arena *a, void *builder) {
  arena_defer(a, destroy_builder, builder);
  if (builder_error(builder))
    arena_raise(a, builder_error(builder));
  const ts_builder *b = builder;
  const program *p = drop_unused(a, &(program){b->tensors, b->tensor_count, b->stages,
                                               b->stage_count, b->outputs, b->output_count});
  program_validate(a, p);
  return p;
}

ts_status ts_builder_finish(ts_builder *builder, ts_program **program, ts_error *error) {
  return program_publish(finish, builder, program, error);
}
