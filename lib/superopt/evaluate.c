/* Runs a program over the fields, stage by stage, as the interpreter does over its own types. */
#include "superopt/evaluate.h"

typedef struct run {
  arena *arena;
  field *field;
  const program *program;
  element **elements;
} run;

static element value_of(const run *r, const expr *e, const element *variables);

static element load(const run *r, const expr *e, const element *variables) {
  const tensor *t = &r->program->tensors[e->id];
  int64_t offset = 0;
  for (int d = 0; d < e->count; d++) {
    element index = value_of(r, e->args[d], variables);
    if (!index.is_known || index.known.integer < 0 || index.known.integer >= t->shape.extents[d])
      arena_fail(r->arena, TS_ERROR_UNSUPPORTED, "an input decides where \"%s\" is read", t->name);
    offset = offset * t->shape.extents[d] + index.known.integer;
  }
  return t->role == ROLE_CONSTANT ? element_known(scalar_load(t->type, t->data, offset))
                                  : r->elements[e->id][offset];
}

static element value_of(const run *r, const expr *e, const element *variables) {
  if (e->op == OP_VARIABLE)
    return variables[e->id];
  if (e->op == OP_CONSTANT)
    return element_known(scalar_of(e));
  if (e->op == OP_LOAD)
    return load(r, e, variables);
  element operands[3] = {value_of(r, e->args[0], variables)};
  if (e->op == OP_SELECT && operands[0].is_known)
    return value_of(r, e->args[operands[0].known.integer ? 1 : 2], variables);
  for (int i = 1; i < e->count; i++)
    operands[i] = value_of(r, e->args[i], variables);
  return field_apply(r->field, e, operands);
}

/* The point at a row-major offset. */
static void locate(const shape *s, int64_t offset, element *axes) {
  for (int d = s->rank - 1; d >= 0; offset /= s->extents[d--])
    axes[d] = element_known((scalar){offset % s->extents[d]});
}

static void fold(const run *r, const stage *s, element *axes, element *results) {
  element sides[2 * MAX_TUPLE];
  for (int i = 0; i < s->width; i++)
    results[i] = element_known(scalar_of(s->combiner->identity[i]));
  for (int64_t term = 0, count = shape_elements(&s->reduction); term < count; term++) {
    locate(&s->reduction, term, axes + s->space.rank);
    for (int i = 0; i < s->width; i++) {
      sides[i] = results[i];
      sides[s->width + i] = value_of(r, s->values[i], axes);
    }
    for (int i = 0; i < s->width; i++)
      results[i] = value_of(r, s->combiner->merge[i], sides);
  }
}

void field_evaluate(arena *a, field *f, const program *p, element **elements) {
  const run r = {a, f, p, elements};
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    int64_t count = shape_elements(&s->space);
    for (int i = 0; i < s->width; i++)
      elements[s->results[i]] = NEW_ARRAY(a, element, count);
    for (int64_t offset = 0; offset < count; offset++) {
      element axes[MAX_AXES], results[MAX_TUPLE];
      locate(&s->space, offset, axes);
      if (s->combiner)
        fold(&r, s, axes, results);
      for (int i = 0; i < s->width; i++)
        elements[s->results[i]][offset] =
            s->combiner ? results[i] : value_of(&r, s->values[0], axes);
    }
  }
}
