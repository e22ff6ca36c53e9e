/* The public calls on a finished program. Threads share it, so each has an arena of its own. */
#include "ir/builder.h"
#include "ir/interpret.h"

#include <stdlib.h>
#include <string.h>

void ts_free(void *memory) { free(memory); }

uint32_t ts_program_input_count(const ts_program *program) { return program->input_count; }
uint32_t ts_program_output_count(const ts_program *program) { return program->output_count; }

const ts_tensor_info *ts_program_input(const ts_program *program, uint32_t index) {
  return index < program->input_count ? &program->inputs[index] : NULL;
}

const ts_tensor_info *ts_program_output(const ts_program *program, uint32_t index) {
  return index < program->output_count ? &program->outputs[index] : NULL;
}

uint64_t ts_program_hash(const ts_program *program) { return program_hash(program->program); }

static ts_status refuse_null(const char *call, ts_error *error) {
  return error_set(error, TS_ERROR_INVALID, "%s: an argument is null", call);
}

/* ---- Text and bytes ---- */

typedef struct rendering {
  const program *program;
  void (*write)(writer *w, const program *p);
  void *bytes; /* the caller's to free, with a NUL after them */
  size_t size;
} rendering;

static void render(arena *a, void *data) {
  rendering *r = data;
  writer w = {.arena = a};
  r->write(&w, r->program);
  r->bytes = malloc(w.size + 1);
  if (!r->bytes)
    arena_fail(a, TS_ERROR_MEMORY, "out of memory for %zu bytes", w.size);
  memcpy(r->bytes, w.data, w.size + 1);
  r->size = w.size;
}

ts_status ts_program_print(const ts_program *program, char **text, ts_error *error) {
  if (text)
    *text = NULL;
  if (!program || !text)
    return refuse_null(__func__, error);
  rendering r = {program->program, program_print};
  ts_status status = arena_try_apart(render, &r, error);
  *text = r.bytes;
  return status;
}

static void write_with_data(writer *w, const program *p) { program_write(w, p, true); }

ts_status ts_program_serialize(const ts_program *program, void **bytes, size_t *size,
                               ts_error *error) {
  if (bytes)
    *bytes = NULL;
  if (!program || !bytes || !size)
    return refuse_null(__func__, error);
  if (program->family)
    return error_set(error, TS_ERROR_UNSUPPORTED,
                     "a program with ranges cannot be serialised; keep its ONNX file");
  rendering r = {program->program, write_with_data};
  ts_status status = arena_try_apart(render, &r, error);
  *bytes = r.bytes;
  *size = r.size;
  return status;
}

static const program *read_whole(arena *a, void *data) {
  reader *r = data;
  r->arena = a;
  const program *p = program_read(r);
  if (r->position != r->size)
    arena_fail(a, TS_ERROR_FORMAT, "the program has %zu bytes after its end",
               r->size - r->position);
  for (int i = 0; i < p->tensor_count; i++)
    if (p->tensors[i].role == ROLE_CONSTANT && !p->tensors[i].data)
      arena_fail(a, TS_ERROR_FORMAT, "the program lacks the data of \"%s\"", p->tensors[i].name);
  for (int i = 0; i < p->stage_count; i++)
    if (p->stages[i].hints)
      arena_fail(a, TS_ERROR_FORMAT, "the program has hints, as only a tuner's kernel may");
  return p;
}

ts_status ts_program_deserialize(const void *bytes, size_t size, ts_program **program,
                                 ts_error *error) {
  if (program)
    *program = NULL;
  if (!bytes && size)
    return refuse_null(__func__, error);
  reader r = {.what = "program", .data = bytes, .size = size};
  return program_publish(read_whole, &r, program, error);
}

/* ---- The interpreter ---- */

typedef struct interpretation {
  const program *program;
  const void *const *inputs;
  void *const *outputs;
} interpretation;

static void interpret_call(arena *a, void *data) {
  const interpretation *call = data;
  const program *p = call->program;
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count);
  for (int i = 0, input = 0; call->inputs && i < p->tensor_count; i++)
    if (p->tensors[i].role == ROLE_INPUT)
      buffers[i] = (void *)call->inputs[input++];
  for (int i = 0; i < p->output_count; i++) {
    const tensor *t = &p->tensors[p->outputs[i]];
    if (!call->outputs[i] && tensor_bytes(t))
      arena_fail(a, TS_ERROR_INVALID, "\"%s\" has no buffer to be written to", t->name);
    buffers[p->outputs[i]] = call->outputs[i];
  }
  interpret(a, p, buffers);
}

ts_status ts_program_interpret(const ts_program *program, const void *const *inputs,
                               void *const *outputs, ts_error *error) {
  if (!program || !outputs)
    return refuse_null(__func__, error);
  return arena_try_apart(interpret_call, &(interpretation){program->program, inputs, outputs},
                         error);
}
