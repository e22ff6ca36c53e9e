/* Turns a builder into a program, without what no output needs. */
#include "ir/builder_state.h"

static void mark_load(const expr *e, void *needed) {
  if (e->op == OP_LOAD)
    ((bool *)needed)[e->id] = true;
}

/* Callers pass every input, read or not, and a stage writes all of its results or none. */
static const bool *needed_tensors(arena *a, const ts_builder *b) {
  bool *needed = NEW_ARRAY(a, bool, b->tensor_count);
  for (int i = 0; i < b->tensor_count; i++)
    needed[i] = b->tensors[i].role == ROLE_INPUT || b->tensors[i].role == ROLE_OUTPUT;
  for (int n = b->stage_count - 1; n >= 0; n--) {
    const stage *s = &b->stages[n];
    bool live = false;
    for (int i = 0; i < s->width; i++)
      live |= needed[s->results[i]];
    for (int i = 0; live && i < s->width; i++) {
      needed[s->results[i]] = true;
      expr_visit(s->values[i], mark_load, needed);
    }
  }
  return needed;
}

static const expr *renumber_load(arena *a, const expr *e, void *numbers) {
  if (e->op != OP_LOAD || ((int *)numbers)[e->id] == e->id)
    return e;
  return expr_load(a, e->type, ((int *)numbers)[e->id], e->count, e->args);
}

static stage renumber_stage(arena *a, stage s, int *numbers) {
  for (int i = 0; i < s.width; i++) {
    s.results[i] = numbers[s.results[i]];
    s.values[i] = expr_rewrite(a, s.values[i], renumber_load, numbers);
  }
  return s;
}

/* Compacts the builder's lists in place. */
static program prune(arena *a, ts_builder *b) {
  const bool *needed = needed_tensors(a, b);
  int *numbers = NEW_ARRAY(a, int, b->tensor_count);
  program p = {b->tensors, 0, b->stages, 0, b->outputs, b->output_count};
  for (int i = 0; i < b->tensor_count; i++)
    if (needed[i]) {
      numbers[i] = p.tensor_count;
      b->tensors[p.tensor_count++] = b->tensors[i];
    }
  for (int i = 0; i < b->stage_count; i++)
    if (needed[b->stages[i].results[0]])
      b->stages[p.stage_count++] = renumber_stage(a, b->stages[i], numbers);
  for (int i = 0; i < b->output_count; i++)
    b->outputs[i] = numbers[b->outputs[i]];
  return p;
}

static void destroy_builder(void *builder) { ts_builder_destroy(builder); }

/* The program keeps the builder's memory, so that the constants are not copied again. */
static const program *finish(arena *a, void *builder) {
  arena_defer(a, destroy_builder, builder);
  if (builder_error(builder))
    arena_raise(a, builder_error(builder));
  program *p = NEW(a, program);
  *p = prune(a, builder);
  program_validate(a, p);
  return p;
}

ts_status ts_builder_finish(ts_builder *builder, ts_program **program, ts_error *error) {
  return program_publish(finish, builder, program, error);
}
