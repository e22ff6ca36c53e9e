/* Runs plans through the interpreter, and builds the layers that their tests share. */
#include "plans.h"

#include "ir/interpret.h"
#include "support/buffers.h"

#include <string.h>

/* A kernel sees only what the caller or an earlier kernel has exported. */
static void run_kernel(arena *a, const plan *planned, const planned_kernel *k, void **whole) {
  void **buffers = NEW_ARRAY(a, void *, k->program->tensor_count);
  for (int t = 0; t < k->program->tensor_count; t++) {
    const tensor *part = &k->program->tensors[t], *origin = &planned->whole->tensors[k->tensors[t]];
    void **shared = &whole[k->tensors[t]];
    if (part->role != ROLE_INPUT && part->role != ROLE_OUTPUT)
      continue;
    if (part->type != origin->type || !shape_equal(&part->shape, &origin->shape))
      arena_fail(a, TS_ERROR_INTERNAL, "%s differs from its tensor in the whole", part->name);
    if (part->role == ROLE_INPUT && !*shared)
      arena_fail(a, TS_ERROR_INTERNAL, "%s is read before it is written", part->name);
    if (part->role == ROLE_OUTPUT && !*shared)
      *shared = arena_alloc(a, (size_t)tensor_bytes(part), 1);
    buffers[t] = *shared;
  }
  interpret(a, k->program, buffers);
}

/* The whole's buffers: the program's own for the inputs and outputs, and null for the rest. */
static void **bind_buffers(arena *a, const program *whole, const program *p, void **buffers) {
  void **bound = NEW_ARRAY(a, void *, whole->tensor_count);
  for (int t = 0, input = 0; t < whole->tensor_count; t++)
    if (whole->tensors[t].role == ROLE_INPUT) {
      while (p->tensors[input].role != ROLE_INPUT)
        input++;
      bound[t] = buffers[input++];
    }
  for (int i = 0; i < p->output_count; i++)
    bound[whole->outputs[i]] = buffers[p->outputs[i]];
  return bound;
}

void check_plan(arena *a, const program *p, const plan *planned, uint64_t seed) {
  void **buffers = random_buffers(a, p, &(random_state){seed});
  void **expected = expected_buffers(a, p, buffers);
  void **whole = bind_buffers(a, planned->whole, p, buffers);
  for (int k = 0; k < planned->kernel_count; k++)
    run_kernel(a, planned, &planned->kernels[k], whole);
  const char *difference = output_difference(a, p, buffers, expected);
  if (difference) {
    writer w = {.arena = a};
    program_print(&w, p);
    arena_fail(a, TS_ERROR_INTERNAL, "seed %ju: %s\n%s", (uintmax_t)seed, difference, w.data);
  }
}

const plan *checked_plan(arena *a, const program *p, uint64_t seed) {
  const plan *planned = plan_program(a, p);
  check_plan(a, p, planned, seed);
  return planned;
}

const plan *checked_plan_of(arena *a, ts_builder *b, ts_tensor result) {
  ts_output(b, "result", result);
  return checked_plan(a, finish_in(a, b)->program, 1);
}

ts_tensor random_weights(arena *a, ts_builder *b, uint32_t rank, const int64_t *extents) {
  shape s = {(int)rank};
  memcpy(s.extents, extents, rank * sizeof *extents);
  random_state random = {(uint64_t)ts_axis(b, 1)}; /* each axis has a new number */
  int64_t count = shape_elements(&s);
  return ts_constant(b, "w", TS_F32, rank, extents, random_elements(a, TS_F32, count, &random));
}

static uint32_t axes_of(ts_builder *b, ts_tensor x, ts_expr *axes) {
  const shape *s = &builder_tensor(b, x)->shape;
  for (int d = 0; d < s->rank; d++)
    axes[d] = ts_axis(b, s->extents[d]);
  return (uint32_t)s->rank;
}

ts_tensor combine(ts_builder *b, ts_op op, ts_tensor x, ts_tensor y) {
  ts_expr axes[MAX_RANK] = {0};
  uint32_t rank = axes_of(b, x, axes);
  bool per_channel = builder_tensor(b, y)->shape.rank == 1;
  ts_expr right = per_channel ? TS_AT(b, y, axes[1]) : ts_load(b, y, rank, axes);
  return ts_compute(b, ts_binary(b, op, ts_load(b, x, rank, axes), right), rank, axes);
}

ts_tensor apply(ts_builder *b, ts_op op, ts_tensor x) {
  ts_expr axes[MAX_RANK];
  uint32_t rank = axes_of(b, x, axes);
  return ts_compute(b, ts_unary(b, op, ts_load(b, x, rank, axes)), rank, axes);
}
