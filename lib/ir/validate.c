/* Checks all that program.h states of a program. */
#include "ir/validate.h"

#include "ir/scalar.h"
#include "ir/simplify.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct checker {
  arena *arena;
  const program *program;
  bool *defined; /* for each tensor, whether a stage may read it by now */
  const stage *stage;
  const char *name; /* of the stage's first result */
  int variable_count;
  ts_type variable_types[MAX_AXES];
} checker;

PRINTF_LIKE(2) static _Noreturn void reject(const checker *c, const char *format, ...) {
  ts_error error;
  va_list arguments;
  va_start(arguments, format);
  error_set_list(&error, TS_ERROR_INVALID, format, arguments);
  va_end(arguments);
  error_prefix(&error, "the formula of \"%s\"", c->name);
  arena_raise(c->arena, &error);
}

/* ---- Tensors ---- */

static void validate_shape(arena *a, const char *what, const char *name, const shape *s) {
  if (s->rank < 0 || s->rank > MAX_RANK)
    arena_fail(a, TS_ERROR_LIMIT, "the %s of \"%s\" has rank %d, and the limit is %d", what, name,
               s->rank, MAX_RANK);
  for (int d = 0; d < s->rank; d++)
    if (s->extents[d] < 0)
      arena_fail(a, TS_ERROR_INVALID, "the %s %s of \"%s\" has a negative extent", what,
                 shape_text(a, s), name);
  if (shape_elements(s) < 0)
    arena_fail(a, TS_ERROR_LIMIT, "the %s %s of \"%s\" has over %" PRId64 " elements", what,
               shape_text(a, s), name, MAX_ELEMENTS);
}

void validate_tensor(arena *a, const tensor *t) {
  if (!ts_type_name(t->type))
    arena_fail(a, TS_ERROR_INVALID, "\"%s\" has the unknown type %d", t->name, t->type);
  validate_shape(a, "shape", t->name, &t->shape);
}

static int compare_names(const void *x, const void *y) {
  return strcmp(*(const char *const *)x, *(const char *const *)y);
}

static void check_distinct_names(arena *a, const program *p, tensor_role role, const char *plural) {
  const char **names = NEW_ARRAY(a, const char *, p->tensor_count);
  size_t count = 0;
  for (int i = 0; i < p->tensor_count; i++)
    if (p->tensors[i].role == role)
      names[count++] = p->tensors[i].name;
  qsort(names, count, sizeof *names, compare_names);
  for (size_t i = 1; i < count; i++)
    if (!strcmp(names[i - 1], names[i]))
      arena_fail(a, TS_ERROR_INVALID, "two %s are named \"%s\"; rename one", plural, names[i]);
}

static void check_tensors(arena *a, const program *p) {
  if (p->tensor_count > MAX_TENSORS)
    arena_fail(a, TS_ERROR_LIMIT, "a program has at most %d tensors", MAX_TENSORS);
  for (int i = 0; i < p->tensor_count; i++) {
    if (!p->tensors[i].name || p->tensors[i].role > ROLE_OUTPUT)
      arena_fail(a, TS_ERROR_INVALID, "tensor %d has no name, or an unknown role", i);
    validate_tensor(a, &p->tensors[i]);
  }
  check_distinct_names(a, p, ROLE_INPUT, "inputs");
  check_distinct_names(a, p, ROLE_OUTPUT, "outputs");
}

static bool is_tensor(const program *p, int64_t id) { return id >= 0 && id < p->tensor_count; }

static void check_outputs(arena *a, const program *p) {
  if (!p->output_count)
    arena_fail(a, TS_ERROR_INVALID, "the program has no output; name one with ts_output");
  int *mentions = NEW_ARRAY(a, int, p->tensor_count);
  for (int i = 0; i < p->output_count; i++) {
    if (!is_tensor(p, p->outputs[i]))
      arena_fail(a, TS_ERROR_INVALID, "output %d is not a tensor", i);
    mentions[p->outputs[i]]++;
  }
  for (int i = 0; i < p->tensor_count; i++)
    if (mentions[i] != (p->tensors[i].role == ROLE_OUTPUT))
      arena_fail(a, TS_ERROR_INVALID, "\"%s\" is listed as an output %d times, against its role",
                 p->tensors[i].name, mentions[i]);
}

/* ---- Types ---- */

static int class_of(ts_type type) {
  return type_is_float(type) ? ON_FLOATS : type_is_integer(type) ? ON_INTEGERS : ON_BOOLS;
}

const char *operand_fault(arena *a, const expr *e) {
  const char *name = operations[e->op].name;
  if (e->op == OP_SELECT && e->args[0]->type != TS_BOOL)
    return arena_format(a, "the condition of a select is %s, not bool; write a comparison",
                        ts_type_name(e->args[0]->type));
  ts_type first = e->args[e->op == OP_SELECT]->type, last = e->args[e->count - 1]->type;
  if (first != last)
    return arena_format(a, "the operands of \"%s\" are %s and %s; convert one with ts_cast", name,
                        ts_type_name(first), ts_type_name(last));
  bool on_words = op_is_dot(e->op) || e->op == OP_BF16_PAIR || e->op == OP_TF32;
  if (!(operations[e->op].types & class_of(first)) ||
      (on_words && first != TS_I32 && first != TS_F32))
    return arena_format(a, "\"%s\" does not take %s; convert it with ts_cast", name,
                        ts_type_name(first));
  bool fits = e->op == OP_REINTERPRET
                  ? e->type != TS_BOOL && ts_type_size(e->type) == ts_type_size(first)
                  : e->op == OP_CAST || e->type == (op_is_comparison(e->op) ? TS_BOOL : first);
  if (!fits)
    return arena_format(a, "\"%s\" of %s does not give %s", name, ts_type_name(first),
                        ts_type_name(e->type));
  return NULL;
}

static void check_constant(const checker *c, const expr *e) {
  bool is_nan = type_is_float(e->type) && isnan(e->real);
  if (!is_nan && scalar_cast(e->type, e->type, scalar_of(e)).integer != e->integer)
    reject(c, "a constant is not a value of its type, %s", ts_type_name(e->type));
}

static void check_variable(const checker *c, const expr *e) {
  if (e->id < 0 || e->id >= c->variable_count)
    reject(c, "variable %" PRId64 " is unbound", e->id);
  if (e->type != c->variable_types[e->id])
    reject(c, "variable %" PRId64 " is %s, not %s", e->id, ts_type_name(c->variable_types[e->id]),
           ts_type_name(e->type));
}

static void check_load(const checker *c, const expr *e) {
  if (!is_tensor(c->program, e->id))
    reject(c, "it reads tensor %" PRId64 ", which does not exist", e->id);
  const tensor *t = &c->program->tensors[e->id];
  if (!c->defined[e->id])
    reject(c, "it reads \"%s\" before that is computed", t->name);
  if (e->type != t->type || e->count != t->shape.rank)
    reject(c, "it reads \"%s\" as %s of rank %d, but that is %s%s", t->name, ts_type_name(e->type),
           e->count, ts_type_name(t->type), shape_text(c->arena, &t->shape));
  for (int d = 0; d < e->count; d++)
    if (e->args[d]->type != TS_I64)
      reject(c, "index %d of \"%s\" is not an i64", d, t->name);
}

static void check_operation(const checker *c, const expr *e) {
  const char *fault = e->id ? "an operation has a stray id" : operand_fault(c->arena, e);
  if (fault)
    reject(c, "%s", fault);
}

static void check_node(const expr *e, void *data) {
  const checker *c = data;
  if ((unsigned)e->op >= PROGRAM_OP_COUNT || e->lanes != 1 || !ts_type_name(e->type))
    reject(c, "it has a vector, or an unknown operation or type");
  if (e->op != OP_LOAD && e->count != operations[e->op].arity)
    reject(c, "\"%s\" has %d operands", operations[e->op].name, e->count);
  switch (e->op) {
  case OP_CONSTANT: check_constant(c, e); break;
  case OP_VARIABLE: check_variable(c, e); break;
  case OP_LOAD: check_load(c, e); break;
  default: check_operation(c, e); break;
  }
}

static void check_expr(checker *c, const expr *e, ts_type type) {
  expr_visit(e, check_node, c);
  if (e->type != type)
    reject(c, "it gives %s where %s is needed", ts_type_name(e->type), ts_type_name(type));
}

/* ---- Ranges ---- */

static void check_index(const checker *c, const facts *known, const expr *load, int dimension) {
  const tensor *t = &c->program->tensors[load->id];
  interval range = bounds(c->arena, known, load->args[dimension]);
  if (range.low < 0 || range.high >= t->shape.extents[dimension])
    reject(c,
           "index %d of \"%s\" may run from %" PRId64 " to %" PRId64 ", out of range of its shape "
           "%s; guard the load with a select inside any reduction, or clamp the index",
           dimension, t->name, range.low, range.high, shape_text(c->arena, &t->shape));
}

static void check_ranges(const checker *c, const facts *known, const expr *e);

static void check_side(const checker *c, const facts *known, const expr *select, bool truth) {
  arena *a = c->arena;
  const expr *condition = select->args[0], *side = select->args[truth ? 1 : 2];
  if (side->reads && !prove(a, known, truth ? expr_unary(a, OP_NOT, condition) : condition))
    check_ranges(c, assume(a, known, condition, truth), side);
}

static void check_ranges(const checker *c, const facts *known, const expr *e) {
  if (e->op == OP_SELECT) {
    check_ranges(c, known, e->args[0]);
    check_side(c, known, e, true);
    check_side(c, known, e, false);
    return;
  }
  for (int i = 0; e->reads && i < e->count; i++) {
    check_ranges(c, known, e->args[i]);
    if (e->op == OP_LOAD)
      check_index(c, known, e, i);
  }
}

/* ---- Stages ---- */

static ts_type result_type(const checker *c, int item) {
  return c->program->tensors[c->stage->results[item]].type;
}

static void check_values(checker *c) {
  const stage *s = c->stage;
  c->variable_count = stage_axis_count(s);
  for (int i = 0; i < c->variable_count; i++)
    c->variable_types[i] = TS_I64;
  for (int i = 0; i < s->width; i++)
    check_expr(c, s->values[i], result_type(c, i));
  if (stage_is_empty(s))
    return;
  const facts *known = assume_stage_axes(c->arena, s);
  for (int i = 0; i < s->width; i++)
    check_ranges(c, known, s->values[i]);
}

static void check_combiner(checker *c) {
  const stage *s = c->stage;
  c->variable_count = 2 * s->width;
  for (int i = 0; i < c->variable_count; i++)
    c->variable_types[i] = result_type(c, i % s->width);
  for (int i = 0; i < s->width; i++) {
    if (s->combiner->identity[i]->op != OP_CONSTANT)
      reject(c, "the identity of its combiner is not constant");
    if (s->combiner->merge[i]->reads)
      reject(c, "its combiner reads a tensor");
    check_expr(c, s->combiner->identity[i], result_type(c, i));
    check_expr(c, s->combiner->merge[i], result_type(c, i));
  }
}

static void define_result(checker *c, int id) {
  const tensor *t = &c->program->tensors[id];
  if (c->defined[id])
    reject(c, "\"%s\" is already defined", t->name);
  if (!shape_equal(&t->shape, &c->stage->space))
    reject(c, "it runs over %s, but \"%s\" is %s", shape_text(c->arena, &c->stage->space), t->name,
           shape_text(c->arena, &t->shape));
  c->defined[id] = true;
}

static void check_stage(checker *c, int number) {
  const stage *s = c->stage = &c->program->stages[number];
  if (s->width < 1 || s->width > (s->combiner ? MAX_TUPLE : 1))
    arena_fail(c->arena, TS_ERROR_INVALID, "stage %d cannot have %d results", number, s->width);
  for (int i = 0; i < s->width; i++)
    if (!is_tensor(c->program, s->results[i]))
      arena_fail(c->arena, TS_ERROR_INVALID, "result %d of stage %d is not a tensor", i, number);
  c->name = c->program->tensors[s->results[0]].name;
  validate_shape(c->arena, "space", c->name, &s->space);
  validate_shape(c->arena, "reduction", c->name, &s->reduction);
  if (!s->combiner != !s->reduction.rank)
    reject(c, "it needs a combiner exactly if it has axes to reduce over");
  check_values(c);
  if (s->combiner)
    check_combiner(c);
  for (int i = 0; i < s->width; i++)
    define_result(c, s->results[i]);
}

void program_validate(arena *a, const program *p) {
  check_tensors(a, p);
  check_outputs(a, p);
  checker c = {a, p, NEW_ARRAY(a, bool, p->tensor_count)};
  for (int i = 0; i < p->tensor_count; i++)
    c.defined[i] = !tensor_is_computed(&p->tensors[i]);
  for (int i = 0; i < p->stage_count; i++)
    check_stage(&c, i);
  for (int i = 0; i < p->tensor_count; i++)
    if (!c.defined[i])
      arena_fail(a, TS_ERROR_INVALID, "no stage computes \"%s\"", p->tensors[i].name);
}
