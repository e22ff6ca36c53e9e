/* Copies a program for editing, and cuts parts out of it. */
#include "graph/draft.h"

#include "ir/interpret.h"

draft *draft_create(arena *a, const program *p) {
  draft *d = NEW(a, draft);
  *d = (draft){a, *p, .stages = COPY_ARRAY(a, stage, p->stages, p->stage_count)};
  d->program.stages = d->stages;
  d->program.tensor_count = 0;
  for (int t = 0; t < p->tensor_count; t++)
    draft_add_tensor(d, p->tensors[t]);
  return d;
}

int draft_add_tensor(draft *d, tensor t) {
  int number = d->program.tensor_count;
  d->local = arena_grow(d->arena, d->local, (size_t)number, sizeof *d->local);
  PUSH(d->arena, d->tensors, d->program.tensor_count, t);
  d->program.tensors = d->tensors;
  return number;
}

draft *draft_without_stages(arena *a, const program *p) {
  program bare = *p;
  bare.stage_count = 0;
  draft *d = draft_create(a, &bare);
  d->stages = NULL;
  return d;
}

void draft_add_stage(draft *d, stage s) {
  PUSH(d->arena, d->stages, d->program.stage_count, s);
  d->program.stages = d->stages;
}

int draft_add_step(draft *d, int model, stage s) {
  const tensor *like = &d->tensors[model];
  s.results[0] = draft_add_tensor(
      d, (tensor){like->name, ROLE_TEMPORARY, s.values[0]->type, s.space, .source = like->source});
  draft_add_stage(d, s);
  return s.results[0];
}

typedef struct excerpt {
  draft *from;
  tensor *tensors;
  int *origins, *outputs;
  int tensor_count, output_count;
} excerpt;

/* The number keeps the names of inputs and of outputs distinct, which temporaries' need not be. */
static int add_to_excerpt(excerpt *x, int origin, tensor t) {
  arena *a = x->from->arena;
  int number = x->tensor_count;
  if (t.role == ROLE_INPUT || t.role == ROLE_OUTPUT)
    t.name = arena_format(a, "%s#%d", t.name, number);
  x->origins = arena_grow(a, x->origins, (size_t)number, sizeof *x->origins);
  x->origins[number] = origin;
  PUSH(a, x->tensors, x->tensor_count, t);
  return x->from->local[origin] = number;
}

/* `local` is never cleared, so that an excerpt costs only its own size. An entry counts if the
 * excerpt's tensor of that number points back to it. */
static const expr *renumber_load(arena *a, const expr *e, void *data) {
  if (e->op != OP_LOAD)
    return e;
  excerpt *x = data;
  int origin = (int)e->id, number = x->from->local[origin];
  if (number >= x->tensor_count || x->origins[number] != origin) {
    tensor t = x->from->tensors[origin];
    t.role = t.role == ROLE_CONSTANT ? ROLE_CONSTANT : ROLE_INPUT;
    number = add_to_excerpt(x, origin, t);
  }
  return expr_load(a, e->type, number, e->count, e->args);
}

static void renumber_stage(excerpt *x, stage *s, const bool *exported) {
  arena *a = x->from->arena;
  for (int i = 0; i < s->width; i++)
    s->values[i] = expr_rewrite(a, s->values[i], renumber_load, x);
  for (int i = 0; i < s->width; i++) {
    int origin = s->results[i];
    tensor_role role = !exported || exported[origin] ? ROLE_OUTPUT : ROLE_TEMPORARY;
    tensor result = {x->from->tensors[origin].name, role, s->values[i]->type, s->space};
    s->results[i] = add_to_excerpt(x, origin, result);
    if (role == ROLE_OUTPUT)
      PUSH(a, x->outputs, x->output_count, s->results[i]);
  }
}

planned_kernel draft_excerpt(draft *d, const stage *stages, int count, const bool *exported) {
  excerpt x = {.from = d};
  stage *copies = COPY_ARRAY(d->arena, stage, stages, count);
  for (int s = 0; s < count; s++)
    renumber_stage(&x, &copies[s], exported);
  program *p = NEW(d->arena, program);
  *p = (program){x.tensors, x.tensor_count, copies, count, x.outputs, x.output_count};
  return (planned_kernel){.program = p, .tensors = x.origins};
}

void draft_evaluate(draft *d, const stage *s, void **results) {
  const program *p = draft_excerpt(d, s, 1, NULL).program;
  void **buffers = NEW_ARRAY(d->arena, void *, p->tensor_count);
  for (int i = 0; i < p->output_count; i++) {
    size_t bytes = (size_t)tensor_bytes(&p->tensors[p->outputs[i]]);
    results[i] = buffers[p->outputs[i]] = arena_alloc(d->arena, bytes, 1);
  }
  interpret(d->arena, p, buffers);
}

typedef struct attempt {
  draft *draft;
  stage *stage;
  expr_mapper map;
  void *data;
} attempt;

static void rewrite_and_validate(arena *a, void *data) {
  const attempt *t = data;
  stage rewritten = *t->stage;
  bool changed = false;
  for (int i = 0; i < rewritten.width; i++) {
    rewritten.values[i] = t->map(a, rewritten.values[i], t->data);
    changed |= !expr_equal(rewritten.values[i], t->stage->values[i]);
  }
  if (changed) {
    program_validate(a, draft_excerpt(t->draft, &rewritten, 1, NULL).program);
    *t->stage = rewritten;
  }
}

void draft_try_rewrite(draft *d, stage *s, expr_mapper map, void *data) {
  ts_error error = {0};
  ts_status status = arena_try(d->arena, rewrite_and_validate, &(attempt){d, s, map, data}, &error);
  if (status != TS_OK && status != TS_ERROR_INVALID && status != TS_ERROR_LIMIT)
    arena_raise(d->arena, &error);
}
