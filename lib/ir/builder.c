/* A builder's life, its latched error, its ids and its tensors. */
#include "ir/builder_state.h"
#include "ir/validate.h"

#include <stdlib.h>

/* Tensors' ids lie below those of expressions, so that neither can pass for the other. */
enum { FIRST_EXPR_ID = MAX_TENSORS + 1, MAX_EXPRS = 1 << 28 };

ts_builder *ts_builder_create(void) { return calloc(1, sizeof(ts_builder)); }

void ts_builder_destroy(ts_builder *builder) {
  if (builder)
    arena_release(&builder->arena);
  free(builder);
}

int64_t builder_bytes(const ts_builder *b) { return b ? (int64_t)b->arena.taken : 0; }

/* ---- Errors ---- */

const ts_error *builder_error(const ts_builder *b) {
  static const ts_error no_builder = {TS_ERROR_SIZE, TS_ERROR_MEMORY,
                                      "out of memory for a builder"};
  if (!b)
    return &no_builder;
  return b->error.status == TS_OK ? NULL : &b->error;
}

void builder_forgive(ts_builder *b) {
  if (b)
    b->error.status = TS_OK;
}

typedef struct running {
  ts_builder *builder;
  builder_step step;
  const void *arguments;
  int32_t result;
} running;

static void run_step(arena *a, void *data) {
  (void)a;
  running *r = data;
  r->result = r->step(r->builder, r->arguments);
}

int32_t builder_run(ts_builder *b, const char *call, builder_step step, const void *arguments) {
  if (builder_error(b))
    return 0;
  running r = {b, step, arguments, 0};
  ts_error error;
  /* A call that the step makes may latch an error, which is then the first. */
  if (arena_try(&b->arena, run_step, &r, &error) != TS_OK && !builder_error(b))
    error_set(&b->error, error.status, "%s: %s", call, error.message);
  return builder_error(b) ? 0 : r.result;
}

void builder_check_list(ts_builder *b, const char *items, uint32_t count, const void *list) {
  if (count > MAX_RANK)
    arena_fail(&b->arena, TS_ERROR_LIMIT, "there are %u %s, and the limit is %d", count, items,
               MAX_RANK);
  if (count && !list)
    REFUSE(b, "the list of %s is null", items);
}

void builder_check_type(ts_builder *b, ts_type type) {
  if (!ts_type_name(type))
    REFUSE(b, "%d is not a type", type);
}

/* ---- Ids ---- */

static bool names_expr(const ts_builder *b, int32_t id) {
  return id >= FIRST_EXPR_ID && id - FIRST_EXPR_ID < b->expr_count;
}

static bool names_tensor(const ts_builder *b, int32_t id) {
  return id > 0 && id <= b->tensor_count;
}

const expr *builder_expr(ts_builder *b, ts_expr id) {
  if (names_tensor(b, id))
    REFUSE(b, "the tensor \"%s\" stands where an expression belongs; read it with ts_load",
           b->tensors[id - 1].name);
  if (!names_expr(b, id))
    REFUSE(b, "%d is not an expression of this builder", id);
  return b->exprs[id - FIRST_EXPR_ID];
}

ts_expr builder_expr_id(ts_builder *b, const expr *e) {
  if (b->expr_count == MAX_EXPRS)
    arena_fail(&b->arena, TS_ERROR_LIMIT, "a builder holds at most %d expressions", MAX_EXPRS);
  PUSH(&b->arena, b->exprs, b->expr_count, e);
  return FIRST_EXPR_ID + b->expr_count - 1;
}

int builder_tensor_place(ts_builder *b, ts_tensor id) {
  if (names_expr(b, id))
    REFUSE(b, "an expression stands where a tensor belongs; make it one with ts_compute");
  if (!names_tensor(b, id))
    REFUSE(b, "%d is not a tensor of this builder", id);
  return id - 1;
}

/* ---- Tensors ---- */

/* Returns its place. A null name is made up. */
static int builder_add_tensor(ts_builder *b, tensor t) {
  arena *a = &b->arena;
  if (b->tensor_count == MAX_TENSORS)
    arena_fail(a, TS_ERROR_LIMIT, "a program has at most %d tensors", MAX_TENSORS);
  t.name = t.name ? arena_format(a, "%s", t.name) : arena_format(a, "t%d", b->tensor_count);
  validate_tensor(a, &t);
  PUSH(a, b->tensors, b->tensor_count, t);
  return b->tensor_count - 1;
}

int builder_add_stage(ts_builder *b, stage s) {
  for (int i = 0; i < s.width; i++)
    s.results[i] = builder_add_tensor(
        b, (tensor){b->name, ROLE_TEMPORARY, s.values[i]->type, s.space, .source = b->source});
  PUSH(&b->arena, b->stages, b->stage_count, s);
  return s.results[0];
}

typedef struct declaration {
  tensor tensor; /* but for its shape */
  uint32_t rank;
  const int64_t *extents;
  bool lasts; /* whether its data outlives a builder that borrows */
} declaration;

static int32_t declare(ts_builder *b, const void *arguments) {
  const declaration *d = arguments;
  tensor t = d->tensor;
  if (t.role == ROLE_INPUT && !t.name)
    REFUSE(b, "an input needs a name");
  builder_check_list(b, "dimensions", d->rank, d->extents);
  for (uint32_t i = 0; i < d->rank; i++)
    t.shape.extents[t.shape.rank++] = d->extents[i];
  int place = builder_add_tensor(b, t);
  if (t.role == ROLE_CONSTANT) {
    if (!t.data && tensor_bytes(&t))
      REFUSE(b, "the data of \"%s\" is null", b->tensors[place].name);
    if (!d->lasts || !b->borrows)
      b->tensors[place].data = arena_copy(&b->arena, t.data, (size_t)tensor_bytes(&t), 1);
  }
  return builder_tensor_id(place);
}

ts_tensor ts_input(ts_builder *b, const char *name, ts_type type, uint32_t rank,
                   const int64_t *shape) {
  return builder_run(b, __func__, declare, &(declaration){{name, ROLE_INPUT, type}, rank, shape});
}

ts_tensor ts_constant(ts_builder *b, const char *name, ts_type type, uint32_t rank,
                      const int64_t *shape, const void *data) {
  declaration d = {{name, ROLE_CONSTANT, type, .data = data}, rank, shape};
  return builder_run(b, __func__, declare, &d);
}

ts_tensor builder_lasting_constant(ts_builder *b, const char *name, ts_type type, const shape *s,
                                   const void *data) {
  declaration d = {{name, ROLE_CONSTANT, type, .data = data}, (uint32_t)s->rank, s->extents, true};
  return builder_run(b, "ts_constant", declare, &d);
}

void builder_start_borrowing(ts_builder *b) {
  if (b)
    b->borrows = true;
}

static int32_t set_label(ts_builder *b, const void *arguments) {
  const tensor *label = arguments;
  b->name = arena_format(&b->arena, "%s", label->name);
  b->source = arena_format(&b->arena, "%s", label->source);
  return 0;
}

void builder_label(ts_builder *b, const char *name, const char *source) {
  builder_run(b, __func__, set_label, &(tensor){name, .source = source});
}

static int add_copy(ts_builder *b, int place) {
  const tensor *t = &b->tensors[place];
  const expr *element = expr_element(&b->arena, t->type, place, t->shape.rank);
  return builder_add_stage(b, (stage){.width = 1, .values = {element}, .space = t->shape});
}

typedef struct naming {
  ts_tensor tensor;
  const char *name;
} naming;

static int32_t add_output(ts_builder *b, const void *arguments) {
  const naming *n = arguments;
  if (!n->name)
    REFUSE(b, "an output needs a name");
  int place = builder_tensor_place(b, n->tensor);
  if (b->tensors[place].role != ROLE_TEMPORARY)
    place = add_copy(b, place);
  b->tensors[place].name = arena_format(&b->arena, "%s", n->name);
  b->tensors[place].role = ROLE_OUTPUT;
  PUSH(&b->arena, b->outputs, b->output_count, place);
  return 0;
}

void ts_output(ts_builder *b, const char *name, ts_tensor tensor) {
  builder_run(b, __func__, add_output, &(naming){tensor, name});
}

static int32_t find_tensor(ts_builder *b, const void *id) {
  return builder_tensor_place(b, *(const ts_tensor *)id);
}

const tensor *builder_tensor(ts_builder *b, ts_tensor id) {
  int place = builder_run(b, __func__, find_tensor, &id);
  return builder_error(b) ? NULL : &b->tensors[place];
}
