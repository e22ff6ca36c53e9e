/* Wraps a program in the ts_program that callers hold. */
#include "ir/builder.h"

typedef struct publication {
  const program *(*make)(arena *a, void *data);
  void *data;
  ts_program **result;
} publication;

ts_tensor_info tensor_info_of(const tensor *t) {
  return (ts_tensor_info){.struct_size = TS_TENSOR_INFO_SIZE,
                          .type = t->type,
                          .name = t->name,
                          .shape = t->shape.extents,
                          .bytes = (uint64_t)tensor_bytes(t),
                          .rank = (uint32_t)t->shape.rank};
}

static void publish(arena *a, void *data) {
  const publication *job = data;
  const program *p = job->make(a, job->data);
  if (!job->result)
    arena_fail(a, TS_ERROR_INVALID, "the place for the program is null");
  ts_program *handle = NEW(a, ts_program);
  handle->program = p;
  for (int i = 0; i < p->tensor_count; i++)
    if (p->tensors[i].role == ROLE_INPUT)
      PUSH(a, handle->inputs, handle->input_count, tensor_info_of(&p->tensors[i]));
  for (int i = 0; i < p->output_count; i++)
    PUSH(a, handle->outputs, handle->output_count, tensor_info_of(&p->tensors[p->outputs[i]]));
  *job->result = handle;
}

ts_status program_publish(const program *(*make)(arena *a, void *data), void *data,
                          ts_program **result, ts_error *error) {
  arena a = {0};
  if (result)
    *result = NULL;
  ts_status status = arena_try(&a, publish, &(publication){make, data, result}, error);
  if (result && *result)
    (*result)->arena = a;
  else
    arena_release(&a);
  return status;
}

void ts_program_destroy(ts_program *program) {
  if (!program)
    return;
  arena owner = program->arena; /* the program itself lives in it */
  arena_release(&owner);
}

static void destroy_program(void *program) { ts_program_destroy(program); }

void program_defer(arena *a, ts_program *program) { arena_defer(a, destroy_program, program); }
