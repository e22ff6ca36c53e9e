/* Checks, stores and matches the descriptions of tensor intrinsics. */
#include "schedule/intrinsic.h"

#include <string.h>

enum { MAX_NAME = 64, MAX_INTRINSICS = 256 };

typedef struct checker {
  arena *arena;
  intrinsic *intrinsic;
} checker;

static void require(const checker *c, bool holds, const char *rule) {
  if (!holds)
    arena_fail(c->arena, TS_ERROR_INVALID, "the intrinsic \"%.*s\" must %s", MAX_NAME,
               c->intrinsic->name, rule);
}

static int input_number(const program *p, int64_t tensor) {
  int number = 0;
  for (int t = 0; t < tensor; t++)
    number += p->tensors[t].role == ROLE_INPUT;
  return number;
}

static void check_load(const checker *c, const expr *load) {
  const program *p = c->intrinsic->description;
  const expr **known = &c->intrinsic->loads[input_number(p, load->id)];
  require(c, !*known || expr_equal(*known, load), "read each input at one place");
  *known = load;
  for (int d = 0; d < load->count; d++) {
    const expr *axis = load->args[d];
    bool plain = axis->op == OP_VARIABLE && stage_axis_extent(p->stages, (int)axis->id) ==
                                                p->tensors[load->id].shape.extents[d];
    for (int before = 0; plain && before < d; before++)
      plain = load->args[before]->id != axis->id;
    require(c, plain, "read all of each input, at distinct plain axes");
  }
}

static void check_formula(const checker *c, const expr *e) {
  require(c, e->op != OP_VARIABLE, "use its axes only as indices");
  if (e->op == OP_LOAD)
    check_load(c, e);
  for (int i = 0; e->op != OP_LOAD && i < e->count; i++)
    check_formula(c, e->args[i]);
}

static void check_description(const checker *c) {
  const program *p = c->intrinsic->description;
  const stage *s = p->stages;
  require(c,
          p->stage_count == 1 && s->width == 1 && stage_axis_count(s) > 0 &&
              (!s->combiner || stage_fold_operation(s) != OP_COUNT),
          "have one stage with axes, which folds by a plain operation if at all");
  for (int axis = 0; axis < stage_axis_count(s); axis++)
    require(c, stage_axis_extent(s, axis) > 1, "have no axis of under two values");
  for (const tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++) {
    int64_t elements = shape_elements(&t->shape);
    require(c, t->role != ROLE_CONSTANT, "have no constant tensor");
    require(c, elements <= MAX_INTRINSIC_ELEMENTS && !(elements & (elements - 1)),
            "have a power of two of elements, at most 256, in each tensor");
  }
  c->intrinsic->input_count = input_number(p, p->tensor_count);
  require(c, c->intrinsic->input_count <= MAX_INTRINSIC_INPUTS, "have at most 8 inputs");
  check_formula(c, s->values[0]);
  for (int i = 0; i < c->intrinsic->input_count; i++)
    require(c, c->intrinsic->loads[i], "read each of its inputs");
}

const intrinsic *intrinsic_add(arena *a, const intrinsic *list, const char *name,
                               const program *description, const char *implementation) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  writer bytes = {.arena = a};
  program_write(&bytes, description, false);
  intrinsic *added = NEW(a, intrinsic);
  *added = (intrinsic){
      arena_format(a, "%s", name), list ? list->number + 1 : 0,
      program_read(&(reader){a, "description", (const uint8_t *)bytes.data, bytes.size}),
      arena_format(a, "%s", implementation), .next = list};
  checker c = {a, added};
  require(&c, *name && strlen(name) <= MAX_NAME && !name[strspn(name, letters)],
          "have a name of 1 to 64 letters, digits and underscores");
  require(&c, added->number < MAX_INTRINSICS, "be among the first 256");
  for (const intrinsic *other = list; other; other = other->next)
    require(&c, strcmp(other->name, name) != 0, "have a name of its own");
  check_description(&c);
  return added;
}

const intrinsic *intrinsic_numbered(const intrinsic *list, int64_t number) {
  while (list->number != number)
    list = list->next;
  return list;
}

void intrinsics_write(writer *w, const intrinsic *list) {
  int count = list ? list->number + 1 : 0;
  write_u32(w, (uint32_t)count);
  for (int number = 0; number < count; number++) {
    const intrinsic *i = intrinsic_numbered(list, number);
    write_string(w, i->name);
    program_write(w, i->description, false);
    write_string(w, i->implementation);
  }
}

const intrinsic *intrinsics_read(reader *r) {
  const intrinsic *list = NULL;
  for (int count = read_count(r, 1); count > 0; count--) {
    const char *name = read_string(r);
    const program *description = program_read(r);
    list = intrinsic_add(r->arena, list, name, description, read_string(r));
  }
  return list;
}

/* ---- Matching ---- */

typedef struct match {
  const intrinsic *intrinsic;
  const int *variables;
  const expr *operands[MAX_INTRINSIC_INPUTS];
} match;

static bool bind(match *m, const expr *load, const expr *e) {
  const program *p = m->intrinsic->description;
  for (int axis = 0; m->variables && axis < stage_axis_count(p->stages); axis++)
    if (!expr_uses(load, axis) && expr_uses(e, m->variables[axis]))
      return false;
  const expr **bound = &m->operands[input_number(p, load->id)];
  if (!*bound)
    *bound = e;
  return expr_equal(*bound, e);
}

static bool match_node(match *m, const expr *pattern, const expr *e) {
  if (pattern->type != e->type)
    return false;
  if (pattern->op == OP_LOAD)
    return bind(m, pattern, e);
  if (pattern->op != e->op || pattern->id != e->id)
    return false;
  int orders = e->op == OP_ADD || e->op == OP_MUL ? 2 : 1;
  for (int swapped = 0; swapped < orders; swapped++) {
    match attempt = *m;
    int i = 0;
    while (i < e->count && match_node(&attempt, pattern->args[i], e->args[i ^ swapped]))
      i++;
    if (i == e->count) {
      *m = attempt;
      return true;
    }
  }
  return false;
}

bool intrinsic_matches(const intrinsic *i, const expr *value, const int *variables,
                       const expr *operands[MAX_INTRINSIC_INPUTS]) {
  match m = {i, variables};
  bool found = match_node(&m, i->description->stages->values[0], value);
  memcpy(operands, m.operands, sizeof m.operands);
  return found;
}
